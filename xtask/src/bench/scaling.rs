//! Whether ten times the tools, or the events, costs ten times the time. `--thorough`, so that no budget hides it.

use std::time::Instant;

use anyhow::Result;
use xtask::product::{Product, read_recording};

use super::resources::scan;

pub(super) fn run(product: &Product) -> Result<()> {
    let (server, folder) = (xtask::repository().join("xtask/src/bench/wide.py"), tempfile::tempdir()?);
    let record = folder.path().join("recording.json");
    let measure = |(tools, files): (u32, u32)| -> Result<(f64, String)> {
        let flags = [
            "--thorough",
            "--record",
            &record.to_string_lossy(),
            "--",
            &tools.to_string(),
            &files.to_string(),
        ];
        let started = Instant::now();
        scan(product, &server.to_string_lossy(), &flags)?;
        let (seconds, recording) = (started.elapsed().as_secs_f64(), read_recording(&record)?);
        let (calls, events) = (recording.calls.len(), recording.events.len());
        Ok((seconds, format!("{tools} tools, {calls} calls, {events} events: {seconds:.1} s")))
    };
    println!("| ten times the | small | large | time |\n|---|---|---|---|");
    for (what, small, large) in [("tools", (50, 0), (500, 0)), ("events", (1, 2000), (1, 20_000))] {
        let (small, large) = (measure(small)?, measure(large)?);
        println!("| {what} | {} | {} | {:.1}× |", small.1, large.1, large.0 / small.0);
    }
    Ok(())
}
