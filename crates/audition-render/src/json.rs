//! A report as JSON that is also safe to print on a terminal.

use std::fmt::Write;

use audition_model::{Report, Text};

/// The report as indented JSON, with a final newline.
pub fn json(report: &Report) -> String {
    // A report has only string keys and whole numbers, so serialising it cannot fail.
    printable(&serde_json::to_string_pretty(report).unwrap_or_default())
}

/// Any other document, written in the same way.
pub fn json_value(value: &serde_json::Value) -> String {
    printable(&format!("{value:#}"))
}

pub(crate) fn printable(document: &str) -> String {
    let mut safe = String::with_capacity(document.len() + 1);
    for c in document.chars() {
        // JSON itself escapes only the controls below the space. The others occur in strings alone.
        if (c > ' ' && c.is_control()) || Text::is_invisible(c) {
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(safe, "\\u{unit:04x}");
            }
        } else {
            safe.push(c);
        }
    }
    safe.push('\n');
    safe
}
