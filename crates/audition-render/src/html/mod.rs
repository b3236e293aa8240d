//! A report as one HTML file that asks nothing of the network.
//!
//! All content is in the mark-up, so it reads without the script, which only adds search, filters and keys.
//! The content security policy allows that script and the style sheet by their hashes, and nothing else.

pub(crate) mod escape;
mod evidence;
mod findings;
mod gate;
mod marks;
mod matrix;
mod review;
mod story;

use audition_model::{Coverage, Recording, Report, ReportFailure, Text};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use self::escape::shown;
pub use self::gate::gate_html;
pub use self::review::change_html;
use self::story::Stories;
use crate::words;

/// The style sheet of every page, for a site that shows reports.
pub const HTML_STYLE: &str = include_str!("page.css");

/// The report as a page. Given the `recording` that was judged, it also shows each tool's calls, timeline,
/// processes and requests.
pub fn html(report: &Report, recording: Option<&Recording>) -> String {
    let stories = recording.map(|recording| Stories::new(report, recording));
    let sections = [
        ("stopped", "Stopped", report.failure.as_ref().map(failure)),
        (
            "findings",
            "Findings",
            (!report.findings.is_empty()).then(|| findings::section(report, stories.as_ref())),
        ),
        ("changes", "Changes", (!report.changes.is_empty()).then(|| review::changes(&report.changes))),
        (
            "tools",
            "Tools",
            (report.tools.len() + report.phases.len() > 0).then(|| matrix::section(report, stories.as_ref())),
        ),
        (
            "checklist",
            "Checklist",
            (!report.checklist.is_empty()).then(|| review::checklist(&report.checklist)),
        ),
        ("owasp", "OWASP", Some(findings::threats(report))),
        ("scope", "Scope", Some(scope(report))),
    ];
    let title =
        html! { (words::verdict(report.verdict)) ": " (shown(&words::name_and_version(&report.subject))) };
    let links = html! { @for (id, label, section) in &sections { @if section.is_some() { a href={ "#" (id) } { (label) } } } };
    let main = html! {
        (verdict(report))
        @for section in sections.iter().filter_map(|(_, _, section)| section.as_ref()) { (section) }
    };
    frame(&title, &links, &main, &report.subject.scanner)
}

/// All that is around a page's content.
pub(crate) fn frame(title: &Markup, links: &Markup, main: &Markup, scanner: &Text) -> String {
    // A browser hashes them after it has turned CRLF into LF, and a checkout may have either.
    let [style, script] = [HTML_STYLE, include_str!("page.js")].map(|code| code.replace('\r', ""));
    let [style_hash, script_hash] = [&style, &script].map(|code| STANDARD.encode(Sha256::digest(code)));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content={
                    "default-src 'none'; style-src 'sha256-" (style_hash) "'; script-src 'sha256-" (script_hash)
                    "'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
                };
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(style)) }
            }
            body {
                nav {
                    a.brand href="#top" { "mcp-audition" }
                    (links)
                    div #controls hidden {
                        output #matches {}
                        input #search type="search" placeholder="Search  ( / )" aria-label="Search findings and tools";
                        button #theme type="button" title="Switch between light and dark" { "◐" }
                    }
                }
                main { (main) }
                footer {
                    "Made by mcp-audition " (shown(scanner)) ". Every canary is a fake secret, planted for this scan."
                    span #keys hidden { " Keys: " kbd { "/" } " search, " kbd { "j" } " " kbd { "k" } " next and previous, " kbd { "Enter" } " open." }
                }
                script { (PreEscaped(script)) }
            }
        }
    };
    page.into_string() + "\n"
}

fn verdict(report: &Report) -> Markup {
    let subject = &report.subject;
    let reached = report.tools.iter().filter(|tool| tool.coverage >= Coverage::Reached).count();
    let calls: usize = report.tools.iter().map(|tool| tool.calls).sum();
    html! {
        header #top .verdict.(report.verdict.as_str()) {
            h1 {
                strong { (words::verdict(report.verdict)) } " "
                span { (shown(words::name(subject))) @if let Some(version) = &subject.version { " " small { (shown(version)) } } }
            }
            p { (shown(&report.summary)) }
            dl.facts {
                @if calls > 0 {
                    div { dt { "Tools reached" } dd { (reached) " of " (report.tools.len()) } }
                    div { dt { "Calls" } dd { (calls) } }
                } @else if !report.tools.is_empty() {
                    div { dt { "Tools" } dd { (report.tools.len()) ", none called" } }
                }
                @if subject.dependencies > 0 { div { dt { "Dependencies" } dd { (subject.dependencies) } } }
                @if let Some(cost) = words::cost(report.cost) { div { dt { "Cost" } dd { (cost) } } }
                div { dt { "Target" } dd { code { (shown(&subject.target)) } } }
            }
        }
    }
}

fn failure(failure: &ReportFailure) -> Markup {
    html! {
        section #stopped {
            h2 { "The scan stopped at the " (failure.step.as_str()) " step" }
            dl.card.body {
                dt { "Reason" } dd { (shown(&failure.reason)) }
                @if !failure.last_words.is_empty() {
                    dt { "It said" } dd { pre.wire { @for line in &failure.last_words { div { (shown(line)) } } } }
                }
                dt { "Try" } dd { (shown(&failure.advice)) }
            }
        }
    }
}

fn scope(report: &Report) -> Markup {
    let subject = &report.subject;
    let list = |title: &str, lines: &[Text]| {
        html! {
            div.card {
                h3 { (title) }
                @if lines.is_empty() { p.aside { "Nothing to list." } } @else { ul { @for line in lines { li { (shown(line)) } } } }
            }
        }
    };
    html! {
        section #scope {
            h2 { "Scope of this scan" }
            div.columns { (list("Exercised", &report.exercised)) (list("Not exercised", &report.not_exercised)) }
            dl.facts {
                @if let Some(protocol) = &subject.protocol { div { dt { "Protocol" } dd { (shown(protocol)) } } }
                @if report.cost.wall_ms > 0 { div { dt { "Seed" } dd { (subject.seed) } } }
                @if let Some(hash) = &subject.hash { div { dt { "Hash" } dd { code { (shown(hash)) } } } }
            }
        }
    }
}
