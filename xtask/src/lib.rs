//! Measures mcp-audition from outside, by running its binary.

pub mod confined;
pub mod eval;
pub mod expectation;
pub mod generator;
pub mod hub;
mod parallel;
pub mod product;
pub mod specimen;

use std::path::Path;

use anyhow::Context;

pub use self::parallel::in_parallel;

/// The root of the checkout.
pub fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

/// The targets in the first column of a table that has a header row.
pub fn servers_in(path: &Path) -> anyhow::Result<Vec<String>> {
    let table =
        std::fs::read_to_string(path).with_context(|| format!("could not read {}", path.display()))?;
    let targets = table.lines().skip(1).filter_map(|line| line.split('\t').next());
    Ok(targets.filter(|target| !target.trim().is_empty()).map(str::to_owned).collect())
}
