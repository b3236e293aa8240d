//! `cargo xtask eval`: scans specimens and real servers, and says how well the verdicts fit.

mod case;
mod table;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use self::case::{Case, Row};
use crate::product::Product;
use crate::{generator, specimen};

#[derive(clap::Args)]
pub struct Options {
    /// The binary to measure [default: a release build of this checkout]
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// Only the specimens and servers whose name holds this; may be repeated
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// How many specimens to generate
    #[arg(long, value_name = "N", default_value_t = 100)]
    generated: usize,
    /// The generator's seed
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
    /// Also scan the real servers in the first column of this table, which has a header row
    #[arg(long, value_name = "FILE.tsv")]
    servers: Option<PathBuf>,
    /// Keep the recordings in this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Scan nothing: judge again the recordings that were kept in this folder
    #[arg(long, value_name = "DIR", conflicts_with_all = ["keep", "servers", "generated", "seed"])]
    rejudge: Option<PathBuf>,
    /// How many scans to run at once. More than one inflates the times
    #[arg(long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
}

/// Fails if a scan gave no report, or a specimen's report is not as expected.
pub fn run(options: &Options) -> Result<ExitCode> {
    let mut cases = cases(options)?;
    cases.retain(|case| options.only.is_empty() || options.only.iter().any(|part| case.name.contains(part)));
    ensure!(!cases.is_empty(), "there is nothing to evaluate under that name");

    let product = options.binary.clone().map_or_else(Product::build, |path| Ok(Product(path)))?;
    let scratch = tempfile::tempdir()?;
    let folder = options.keep.as_deref().or(options.rejudge.as_deref()).unwrap_or(scratch.path());
    std::fs::create_dir_all(folder).with_context(|| format!("could not make {}", folder.display()))?;

    let width = cases.iter().map(|case| case.name.len()).max().unwrap_or_default();
    println!("{}", table::header(width));
    let show = |row: &Row| println!("{}", table::line(row, width));
    let rows = crate::in_parallel(cases, options.jobs, |case| case.run(&product, folder), show);
    println!("{}", table::totals(&rows));
    Ok(if rows.iter().all(Row::is_right) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn cases(options: &Options) -> Result<Vec<Case>> {
    if let Some(folder) = &options.rejudge {
        return case::kept_in(folder).with_context(|| format!("could not read {}", folder.display()));
    }
    let specimens =
        specimen::written()?.into_iter().chain(generator::generate(options.generated, options.seed));
    let mut cases: Vec<_> = specimens.map(Case::of_specimen).collect();
    if let Some(path) = &options.servers {
        cases.extend(crate::servers_in(path)?.iter().map(|target| Case::of_server(target)));
    }
    Ok(cases)
}
