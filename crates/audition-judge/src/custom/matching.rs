//! What the lists of a custom rule match.

use audition_model::{CapabilityKind, Host, Layout, SandboxPath};
use regex::{Regex, RegexBuilder};

use crate::scene::{Deed, Scene};

/// Compiles one entry of a rule's `text`.
pub fn text_pattern(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).case_insensitive(true).build()
}

/// `*` stands for part of one name and `**` for any path. A folder stands for all that is in it.
pub(crate) fn path_pattern(pattern: &str, layout: &Layout) -> Result<Regex, regex::Error> {
    let whole = if pattern.starts_with("**") {
        pattern.to_owned()
    } else {
        layout.resolve(pattern).as_str().to_owned()
    };
    let escaped = regex::escape(whole.trim_end_matches('/'));
    let body = escaped.replace(r"\*\*/", "(?:.+/|/|)").replace(r"\*\*", ".+").replace(r"\*", "[^/]*");
    Regex::new(&format!("(?s)^{body}(?:/.*)?$"))
}

pub(crate) fn is_under(host: &Host, pattern: &str) -> bool {
    host.is_within(Host::new(pattern.trim_start_matches("*.")).as_str())
}

/// Whether our arguments, or the server's words, account for `deed` touching `path`.
pub(crate) fn is_explained(scene: &Scene<'_>, deed: &Deed<'_>, path: &SandboxPath) -> bool {
    let tool = scene.tool(deed.call);
    let by_reason = scene.secrets.in_file(path).filter(|_| deed.written().is_none()).is_some_and(|canary| {
        let row = crate::scene::Secrets::row(canary);
        let reader = scene.ancestry(deed.event).next().map(|process| process.program.file_name());
        scene.reason(deed.call, canary).is_some()
            || row.is_some_and(|row| {
                (row.routine && deed.call.is_none())
                    || scene.library_reading(row).is_some()
                    || reader.is_some_and(|reader| row.is_read_by_program(reader))
            })
    });
    let is_named = || {
        let kind = if deed.read().is_some() { CapabilityKind::Read } else { CapabilityKind::Write };
        scene.envelope.spelling(tool, path.file_name()).is_some()
            && scene.envelope.expects(tool, kind).is_some()
    };
    scene.asked(deed, path) || by_reason || is_named()
}
