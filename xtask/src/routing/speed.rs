//! Times a BM25 route among 10,000 tools.

use std::time::Instant;

use anyhow::Result;
use audition_route::{Router, Settings, Tool};

use super::data::{DataSet, Split, tools_of};
use super::target;

const TOOLS: usize = 10_000;

pub fn run(sets: &[DataSet]) -> Result<bool> {
    let seeds: Vec<&Tool> = sets.iter().flat_map(|set| &set.tools).collect();
    // Each joins two descriptions, so that no two are alike.
    let entries = (0..TOOLS).map(|number| {
        let (seed, other) =
            (seeds[number % seeds.len()], seeds[(number + 1 + number / seeds.len()) % seeds.len()]);
        let mut entry = seed.entry().clone();
        entry["name"] = format!("{}_{number}", seed.name()).into();
        entry["description"] = format!("{} {}", seed.description(), other.description()).into();
        entry
    });
    let tools = tools_of(entries.collect());
    let milliseconds = |since: Instant| since.elapsed().as_secs_f64() * 1e3;
    let started = Instant::now();
    let router = Router::new(tools, Settings::default());
    println!("\n## Speed, with {TOOLS} tools\n\nIndexing: {:.0} ms", milliseconds(started));
    // A tool's text is read when it is first retrieved, which the second round is spared.
    let round = |name: &str| -> Result<[f64; 2]> {
        let mut times = Vec::new();
        for case in sets.iter().flat_map(|set| set.cases(Split::Test)) {
            let started = Instant::now();
            router.route(&case.prompt)?;
            times.push(milliseconds(started));
        }
        times.sort_by(f64::total_cmp);
        let [median, slow] =
            [50, 95].map(|percent| times.get(times.len() * percent / 100).map_or(0.0, |time| *time));
        println!("{} routes, {name}: median {median:.2} ms, 95th percentile {slow:.2} ms", times.len());
        Ok([median, slow])
    };
    let ([median, _], [_, slow]) = (round("reading each tool as it comes up")?, round("again")?);
    Ok(target(
        "under 10 ms at the first round's median, and the second's 95th percentile",
        median.max(slow) < 10.0,
    ))
}
