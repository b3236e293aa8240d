//! The grammar of package names and versions.

use std::sync::LazyLock;

use pep440_rs::VersionSpecifiers;
use regex::Regex;

use super::{Source, TargetError};

static NPM_NAME: LazyLock<Regex> =
    pattern!(r"^(@[A-Za-z0-9][A-Za-z0-9._~-]*/_*)?[A-Za-z0-9][A-Za-z0-9._~-]*$");
static NPM_VERSION: LazyLock<Regex> = pattern!(r"^[A-Za-z0-9^~<>=*][A-Za-z0-9^~<>=*.+|_ -]*$");
static REQUIREMENT: LazyLock<Regex> =
    pattern!(r"^([A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?) *(?:\[([A-Za-z0-9._, -]*)\])? *([ -~]*)$");

/// npm would take a name that ends like an archive for a file.
pub fn is_npm_name(name: &str) -> bool {
    name.len() <= 214 && NPM_NAME.is_match(name) && !crate::is_archive(name.as_ref())
}

/// A Python name in the one spelling that indexes use.
pub fn normalized(name: &str) -> String {
    let parts = name.split(['-', '_', '.']).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

/// Reads `NAME[@VERSION]`.
pub fn npm(text: &str) -> Result<Source, TargetError> {
    let (name, version) = match text.rsplit_once('@') {
        Some((name, version)) if !name.is_empty() => (name, Some(version)),
        _ => (text, None),
    };
    if !is_npm_name(name) {
        return Err(TargetError::invalid("npm package name", name));
    }
    if let Some(version) = version.filter(|v| !NPM_VERSION.is_match(v) || crate::is_archive(v.as_ref())) {
        return Err(TargetError::invalid("npm version", version));
    }
    Ok(Source::Npm { name: name.to_owned(), version: version.map(str::to_owned) })
}

/// Reads a requirement, such as `NAME[extra]==1.2`.
pub fn pypi(text: &str) -> Result<Source, TargetError> {
    let invalid = || TargetError::invalid("Python package name and version", text);
    let parts = REQUIREMENT.captures(text).ok_or_else(invalid)?;
    let part = |index| parts.get(index).map_or("", |found| found.as_str());
    let specifier = match part(3).strip_prefix('@') {
        Some("latest") => String::new(),
        Some(version) => format!("=={version}"),
        None => part(3).replace(' ', ""),
    };
    specifier.parse::<VersionSpecifiers>().map_err(|_| invalid())?;
    let extras = part(2).split([',', ' ']).map(normalized).filter(|extra| !extra.is_empty()).collect();
    Ok(Source::Pypi { name: normalized(part(1)), extras, specifier })
}

/// A name with no prefix. Its spelling may already rule out one registry.
pub(super) fn bare(text: &str) -> Result<Source, TargetError> {
    match (npm(text), pypi(text)) {
        (Ok(Source::Npm { name, version }), Ok(_)) => Ok(Source::Bare { name, version }),
        (Ok(source), _) | (_, Ok(source)) => Ok(source),
        _ => Err(TargetError::Unknown(text.to_owned())),
    }
}
