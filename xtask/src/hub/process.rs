//! A running `serve` or `worker`.

use std::process::{Child, Command, ExitStatus, Stdio};

use anyhow::{Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use super::wait_for;

/// It is stopped when dropped.
pub struct Process {
    child: Child,
    log: NamedTempFile,
    /// Of `serve`, as `http://ADDRESS:PORT`.
    pub url: String,
}

impl Process {
    /// Returns once it is ready.
    pub fn start(command: &mut Command) -> Result<Self> {
        let log = NamedTempFile::new()?;
        let child = command.stdin(Stdio::null()).stderr(log.reopen()?).spawn()?;
        let mut process = Self { child, log, url: String::new() };
        process.url = wait_for("the hub to start", || {
            ensure!(process.child.try_wait()?.is_none(), "it did not start: {}", process.log());
            let log = process.log();
            let url = log
                .split_inclusive('\n')
                .find_map(|line| line.strip_prefix("listening on ")?.strip_suffix('\n'));
            Ok(url.or(log.contains("waiting for scans").then_some("")).map(str::to_owned))
        })?;
        Ok(process)
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap_or_default()
    }

    /// The scans that its log says it has begun and not ended.
    pub fn running(&self) -> Vec<String> {
        let mut running = Vec::new();
        for (id, event) in self.log().lines().filter_map(|line| line.strip_prefix("scan ")?.split_once(' ')) {
            running.retain(|other| other != id);
            running.extend(event.starts_with("began").then(|| id.to_owned()));
        }
        running
    }

    /// With SIGKILL.
    pub fn kill(&mut self) -> Result<()> {
        self.child.kill()?;
        Ok(self.child.wait().map(drop)?)
    }

    /// With SIGTERM.
    pub fn stop(&mut self) -> Result<ExitStatus> {
        if self.child.try_wait()?.is_none() {
            kill_process(Pid::from_child(&self.child), Signal::TERM)?;
        }
        Ok(self.child.wait()?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.log());
        }
        let _ = self.stop();
    }
}
