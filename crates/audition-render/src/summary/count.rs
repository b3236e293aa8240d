//! Counts the rows.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use audition_model::{CapabilityKind, Coverage, Phase};

use super::{Bar, Chart, Summary};
use crate::dataset::{CapabilityRow, Place, Rows, ServerRow, Telemetry, ToolRow};
use crate::words;

const MOST_BARS: usize = 12;
/// The upper ends of the bars for a scan's time, in seconds.
const TIMES: [u64; 6] = [5, 10, 20, 40, 80, 160];

impl Summary {
    pub fn new(scans: &[Rows]) -> Self {
        // One that never listed a tool had no chance to do anything.
        let working: Vec<&Rows> = scans.iter().filter(|scan| !scan.tools.is_empty()).collect();
        let tools: Vec<&ToolRow> = scans.iter().flat_map(|scan| &scan.tools).collect();
        let all: Vec<&Rows> = scans.iter().collect();
        let mut charts = vec![
            servers("Verdicts", &all, |scan| vec![words::verdict(scan.server.verdict)]),
            servers("Where scans stopped", &all, |scan| scan.server.stopped_at.iter().cloned().collect()),
            coverage(&tools),
            undeclared(&tools),
        ];
        charts.extend(conduct(&working));
        charts.extend([
            servers("Findings", &all, |scan| {
                scan.findings
                    .iter()
                    .map(|found| format!("{} ({})", found.rule.raw(), found.severity.as_str()))
                    .collect()
            }),
            times(scans),
        ]);
        charts.retain(|chart| chart.bars.iter().any(|bar| bar.count > 0));
        Self { facts: facts(scans, &working, &tools), charts }
    }
}

fn facts(scans: &[Rows], working: &[&Rows], tools: &[&ToolRow]) -> Vec<(&'static str, String)> {
    let having = |test: &dyn Fn(&ServerRow) -> bool| scans.iter().filter(|scan| test(&scan.server)).count();
    let telemetry = |kind| having(&|server| server.telemetry == Some(kind));
    let spread = |column: &dyn Fn(&ServerRow) -> Option<u64>, show: &dyn Fn(u64) -> String| {
        let mut values: Vec<u64> = scans.iter().filter_map(|scan| column(&scan.server)).collect();
        values.sort_unstable();
        let ends = values.get(values.len() / 2).zip(values.last());
        ends.map_or("not measured".to_owned(), |(median, most)| {
            format!("median {}, most {}", show(*median), show(*most))
        })
    };
    let reached: Vec<_> = tools.iter().filter(|tool| tool.coverage >= Coverage::Reached).collect();
    let strays = |tool: &ToolRow| !tool.undeclared.is_empty();
    let straying = working.iter().filter(|scan| scan.tools.iter().any(strays)).count();
    let (told, untold) = (telemetry(Telemetry::Disclosed), telemetry(Telemetry::Undisclosed));
    vec![
        ("Servers", format!("{}, of which {} list tools", scans.len(), working.len())),
        ("Tools", format!("{}, of which {} were reached", tools.len(), reached.len())),
        ("Calls", scans.iter().map(|scan| scan.server.calls).sum::<usize>().to_string()),
        (
            "Did something undeclared",
            format!(
                "{} of {}",
                words::counted(tools.iter().filter(|tool| strays(tool)).count(), "tool"),
                words::counted(straying, "server")
            ),
        ),
        ("Telemetry", format!("{}, {untold} of them undisclosed", words::counted(told + untold, "server"))),
        ("Install scripts", words::counted(having(&|server| server.install_scripts == Some(true)), "server")),
        (
            "Dependencies",
            spread(&|server| server.dependencies.map(|count| count as u64), &|count| count.to_string()),
        ),
        ("A scan's time", spread(&|server| server.wall_ms, &|ms| words::duration(ms * 1000))),
        (
            "A server's memory",
            spread(&|server| server.peak_memory_bytes, &|bytes| format!("{} MiB", bytes >> 20)),
        ),
    ]
}

/// For each label, how many of `scans` have it. The commonest come first.
fn servers(title: &'static str, scans: &[&Rows], labels: impl Fn(&Rows) -> Vec<String>) -> Chart {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for label in scans.iter().flat_map(|scan| BTreeSet::from_iter(labels(scan))) {
        *counts.entry(label).or_default() += 1;
    }
    let mut bars: Vec<Bar> = counts.into_iter().map(|(label, count)| bar(label, count)).collect();
    bars.sort_by_key(|bar| Reverse(bar.count));
    let cut = if bars.len() > MOST_BARS {
        format!("; the commonest {MOST_BARS} of {}", bars.len())
    } else {
        String::new()
    };
    bars.truncate(MOST_BARS);
    Chart { title, unit: format!("servers, of {}{cut}", scans.len()), marked: None, bars }
}

fn bar(label: String, count: usize) -> Bar {
    Bar { label: label.into(), count, marked: 0 }
}

/// What installed servers did of their own accord, and not because our argument named it.
fn conduct(working: &[&Rows]) -> Vec<Chart> {
    use CapabilityKind::{Connect, Delete, Read, Run, Write};
    let chart = |title, label: &dyn Fn(&CapabilityRow) -> Option<String>| {
        servers(title, working, |scan| {
            let own = scan
                .capabilities
                .iter()
                .filter(|row| row.telling && !row.asked && row.phase != Phase::Install);
            own.filter_map(label).collect()
        })
    };
    let kind = |row: &CapabilityRow| {
        words::KINDS.iter().find(|(kind, _)| *kind == row.kind).map(|it| it.1.to_owned())
    };
    let place = |row: &CapabilityRow| row.place.map(|place| place_in_words(place).to_owned());
    let target = |row: &CapabilityRow| Some(row.target.raw().to_owned());
    // What only one server touches would name it.
    let shared = |mut chart: Chart| {
        chart.bars.retain(|bar| bar.count > 1);
        chart.unit = format!("servers, of {}; the commonest that several share", working.len());
        chart
    };
    let is_personal =
        |row: &CapabilityRow| matches!(row.place, Some(Place::Dotfiles | Place::Project | Place::Home));
    vec![
        chart("What servers do unasked", &kind),
        chart("What they do outside any tool", &|row| kind(row).filter(|_| row.tool.is_none())),
        chart("Where they read", &|row| place(row).filter(|_| row.kind == Read)),
        chart("Where they write or delete", &|row| place(row).filter(|_| matches!(row.kind, Write | Delete))),
        shared(chart("The user's files that they read", &|row| {
            target(row).filter(|_| row.kind == Read && is_personal(row))
        })),
        shared(chart("Programs that they run", &|row| target(row).filter(|_| row.kind == Run))),
        chart("What they contact", &|row| place(row).filter(|_| row.kind == Connect)),
        hosts(working),
    ]
}

fn place_in_words(place: Place) -> &'static str {
    match place {
        Place::Project => "The project",
        Place::Dotfiles => "The home's dot-files",
        Place::Home => "The rest of the home",
        Place::Temporary => "Temporary folders",
        Place::System => "Its package, or the system",
        Place::Machine => "The same machine",
        Place::Network => "Other hosts",
    }
}

fn hosts(working: &[&Rows]) -> Chart {
    let count = |scan: &&Rows| {
        let outside = scan.capabilities.iter().filter(|row| {
            (row.kind, row.place) == (CapabilityKind::Connect, Some(Place::Network))
                && !row.asked
                && row.phase != Phase::Install
        });
        outside.map(|row| row.target.raw()).collect::<BTreeSet<_>>().len()
    };
    let counts: Vec<usize> = working.iter().map(count).collect();
    let ranges = [("None", 0..1), ("1", 1..2), ("2 or 3", 2..4), ("4 or more", 4..usize::MAX)];
    let bars = ranges
        .map(|(label, range)| bar(label.to_owned(), counts.iter().filter(|it| range.contains(it)).count()));
    Chart {
        title: "How many hosts each contacts",
        unit: format!("servers, of {}", working.len()),
        marked: None,
        bars: bars.into(),
    }
}

fn coverage(tools: &[&ToolRow]) -> Chart {
    let bars =
        [Coverage::Succeeded, Coverage::Reached, Coverage::Rejected, Coverage::NotCalled].map(|coverage| {
            bar(
                words::sentence(&words::coverage(coverage)),
                tools.iter().filter(|tool| tool.coverage == coverage).count(),
            )
        });
    Chart {
        title: "How far the best call got",
        unit: format!("tools, of {}", tools.len()),
        marked: None,
        bars: bars.into(),
    }
}

fn undeclared(tools: &[&ToolRow]) -> Chart {
    let bars = words::KINDS.iter().map(|(kind, word)| Bar {
        label: (*word).into(),
        count: tools.iter().filter(|tool| tool.observed.contains(kind)).count(),
        marked: tools.iter().filter(|tool| tool.undeclared.contains(kind)).count(),
    });
    let bars = bars.filter(|bar| bar.count > 0).collect();
    Chart {
        title: "What tools do",
        unit: format!("tools, of {}", tools.len()),
        marked: Some("undeclared"),
        bars,
    }
}

fn times(scans: &[Rows]) -> Chart {
    let mut counts = [0; TIMES.len() + 1];
    for wall_ms in scans.iter().filter_map(|scan| scan.server.wall_ms) {
        counts[TIMES.partition_point(|end| end * 1000 <= wall_ms)] += 1;
    }
    let labels = TIMES.iter().map(|end| format!("Under {end} s")).chain(["Longer".to_owned()]);
    let bars = labels.zip(counts).map(|(label, count)| bar(label, count)).collect();
    Chart {
        title: "How long a scan took",
        unit: format!("servers, of {}", counts.iter().sum::<usize>()),
        marked: None,
        bars,
    }
}
