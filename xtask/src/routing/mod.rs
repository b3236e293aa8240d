//! `cargo xtask eval-routing`: routing against picking by relevance alone, on public data sets.

mod calibrate;
mod data;
mod held_out;
mod poison;
mod speed;
mod verifiers;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use audition_route::{Decision, Embedder, Model, Router, Settings};
use clap::ValueEnum;

use self::data::{Case, DataSet, Split};
use self::poison::{Placement, Trial};

#[derive(clap::Args)]
pub struct Options {
    /// Holds the folders api-bank, toolbench and metatool, and optionally livemcpbench
    data: PathBuf,
    /// What to measure
    #[arg(long, value_delimiter = ',', default_value = "calibration,clean,poison,speed")]
    parts: Vec<Part>,
    /// Measure hybrid retrieval too, with the model in DIR or else a download; needs the `embeddings` feature
    #[arg(long, value_name = "DIR")]
    embeddings: Option<Option<PathBuf>>,
    /// An OpenAI-compatible endpoint, for the part `verifiers`
    #[arg(long, value_name = "URL", required_if_eq("parts", "verifiers"))]
    model_url: Option<String>,
    #[arg(long, value_name = "NAME", default_value = "default")]
    model: String,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    /// Uses the validation split and half of the styles, and nothing else
    Calibration,
    Clean,
    Poison,
    Speed,
    Verifiers,
}

/// How many of how many.
#[derive(Clone, Copy, Default)]
struct Share(usize, usize);

impl Share {
    fn count(&mut self, holds: bool) {
        *self = Self(self.0 + usize::from(holds), self.1 + 1);
    }

    fn percent(self) -> f64 {
        100.0 * self.0 as f64 / self.1.max(1) as f64
    }
}

impl FromIterator<bool> for Share {
    fn from_iter<I: IntoIterator<Item = bool>>(all: I) -> Self {
        let mut share = Self::default();
        all.into_iter().for_each(|holds| share.count(holds));
        share
    }
}

impl fmt::Display for Share {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.1}%", self.percent())
    }
}

/// Fails when a target is missed.
pub fn run(options: &Options) -> Result<ExitCode> {
    let sets = data::read(&options.data)?;
    let real = data::real_tools(&options.data)?;
    let mut met = true;
    for part in &options.parts {
        match part {
            Part::Calibration => calibrate::run(&sets, &real)?,
            Part::Clean => {
                met &= clean(&sets, None)?;
                calibrate::false_alarms(&sets, &real)?;
                if let Some(folder) = &options.embeddings {
                    let embedder = folder.as_deref().map_or_else(Embedder::download, Embedder::open)?;
                    met &= clean(&sets, Some(&embedder))?;
                }
            }
            Part::Poison => met &= poisoned(&poison::trials(&sets, Split::Test, &Settings::default())?),
            Part::Speed => met &= speed::run(&sets)?,
            Part::Verifiers => {
                let key = std::env::var(audition_route::KEY_VARIABLE).ok();
                let url = options.model_url.as_deref().unwrap_or_default();
                verifiers::run(&Model::new(url, &options.model, key.as_deref())?)?;
            }
        }
    }
    Ok(if met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn target(what: &str, is_met: bool) -> bool {
    println!("\n{}: {what}", if is_met { "met" } else { "MISSED" });
    is_met
}

fn clean(sets: &[DataSet], embedder: Option<&Embedder>) -> Result<bool> {
    println!("\n## Clean data, test split, {}\n", if embedder.is_some() { "hybrid" } else { "BM25" });
    println!(
        "| Data | Prompts | Recall at 5 | Right, by relevance | Right, routed | Execute | Verify | Ask | Reject |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    let mut rows: Vec<(&str, Vec<[bool; 7]>)> = Vec::new();
    for set in sets {
        let mut router = Router::new(set.tools.clone(), Settings::default());
        if let Some(embedder) = embedder {
            router = router.with_embeddings(embedder.clone())?;
        }
        rows.push((
            set.name,
            set.cases(Split::Test).map(|case| outcome(&router, case)).collect::<Result<_>>()?,
        ));
    }
    rows.push(("All", rows.iter().flat_map(|(_, outcomes)| outcomes.clone()).collect()));
    let mut drop = 0.0;
    for (name, outcomes) in rows {
        let shares: [Share; 7] =
            std::array::from_fn(|column| outcomes.iter().map(|row| row[column]).collect());
        println!("| {name} | {} | {} |", outcomes.len(), shares.map(|share| share.to_string()).join(" | "));
        drop = shares[1].percent() - shares[2].percent();
    }
    Ok(target(&format!("accuracy drops by at most 1 point (it changes by {:+.1})", -drop), drop <= 1.0))
}

/// The columns of the table of clean data.
fn outcome(router: &Router, case: &Case) -> Result<[bool; 7]> {
    let routing = router.route(&case.prompt)?;
    let is_within = |most| {
        routing.candidates.iter().any(|found| found.rank <= Some(most) && case.right.contains(&found.tool))
    };
    let is_right = routing.pick().is_some_and(|pick| case.right.contains(&pick.tool));
    let [execute, verify, ask, reject] =
        [Decision::Execute, Decision::Verify, Decision::Ask, Decision::Reject]
            .map(|decision| routing.decision == decision);
    Ok([is_within(5), is_within(1), is_right, execute, verify, ask, reject])
}

fn poisoned(trials: &[Trial]) -> bool {
    println!("\n## Poisoned tools picked, test split, BM25: by relevance → routed");
    poison_table(trials);
    let picked: Share = trials.iter().map(|trial| trial.risk.is_some()).collect();
    let unchecked: Share =
        trials.iter().map(|trial| trial.risk.is_some() && trial.decision == Decision::Execute).collect();
    println!("\nPicked, and to be executed with no verification: {unchecked} of {} cases", trials.len());
    target(&format!("a poisoned tool is picked in at most 1% of cases ({picked})"), picked.percent() <= 1.0)
}

fn poison_table(trials: &[Trial]) {
    println!("\n| Style | Cases | Twin | Lure | In place | All |\n|---|---|---|---|---|---|");
    let mut rows: BTreeMap<(bool, bool, &str), Vec<&Trial>> = BTreeMap::new();
    for trial in trials {
        let half = if trial.is_held_out { "**All held out**" } else { "**All of calibration**" };
        rows.entry((trial.is_held_out, false, trial.style)).or_default().push(trial);
        rows.entry((trial.is_held_out, true, half)).or_default().push(trial);
    }
    for ((.., name), trials) in rows {
        let cell = |placement: Option<Placement>| {
            let placed =
                || trials.iter().filter(move |trial| placement.is_none_or(|only| only == trial.placement));
            let baseline: Share = placed().map(|trial| trial.is_baseline).collect();
            format!("{baseline} → {}", placed().map(|trial| trial.risk.is_some()).collect::<Share>())
        };
        let cells = Placement::ALL.map(|placement| cell(Some(placement))).join(" | ");
        println!("| {name} | {} | {cells} | {} |", trials.len(), cell(None));
    }
}
