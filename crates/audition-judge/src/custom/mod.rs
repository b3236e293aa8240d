//! The user's own rules: reading their file, and drafting one from a finding.

mod matching;
mod read;
mod suggest;
#[cfg(test)]
mod tests;

pub use matching::text_pattern;
pub(crate) use matching::{is_explained, is_under, path_pattern};
pub use read::{RulesError, read_rules};
pub use suggest::{SuggestError, suggest_rule};

/// What the id of each of their findings starts with.
pub(crate) const PREFIX: &str = "custom-";
