//! The tracer at its worst: a program that does nothing but open and stat.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use anyhow::{Context, Result};
use audition_model::SandboxPath;
use audition_sandbox::{Entry, Sandbox, Spec, Tracing};

use super::{OUR_CALLS, in_turns, strace};

const PROGRAM: &str = "/tmp/loop";

pub(super) fn run(rounds: u32) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let binary = folder.path().join("loop");
    xtask::specimen::compile(&xtask::repository().join("xtask/src/bench/loop.c"), &binary)?;
    let content = std::fs::read(binary)?;
    let turn = |wrapper: &[&str], tracing| -> Result<Duration> {
        let mut spec = Spec { tracing, ..Spec::new(wrapper.iter().copied().chain([PROGRAM])) };
        spec.entries.push(Entry::File {
            path: SandboxPath::new(PROGRAM),
            content: content.clone(),
            mode: 0o755,
        });
        let (_sandbox, pipes) = Sandbox::start(spec)?;
        let line = BufReader::new(pipes.stdout).lines().next().context("the loop printed nothing")??;
        Ok(Duration::from_nanos(line.parse()?))
    };
    let [untraced, ours, files, same] = in_turns(rounds, |way| match way {
        0 => turn(&[], Tracing::Off),
        1 => turn(&[], Tracing::Full),
        2 => turn(&strace("-etrace=%file"), Tracing::Off),
        _ => turn(&strace(OUR_CALLS), Tracing::Off),
    })?
    .map(|seconds| seconds * 1e6);
    println!("One open, close and stat. Medians of {rounds} rounds.\n");
    println!("| untraced | ours | strace on file calls | strace on our calls alone |\n|---|---|---|---|");
    let against = |time: f64| format!("{time:.1} µs (ours is {:.2}×)", ours / time);
    println!("| {untraced:.1} µs | {ours:.1} µs | {} | {} |", against(files), against(same));
    Ok(())
}
