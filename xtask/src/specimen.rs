//! The planted servers of `specimens/`, and how one is put together as a target to scan.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use audition_model::Report;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::expectation::Expectation;
use crate::generator::Plan;
use crate::product::Product;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    Node,
    Python,
    C,
}

impl Language {
    /// Its folder under `specimens/`, and the extension of its files.
    fn layout(self) -> (&'static str, &'static str) {
        match self {
            Self::Node => ("node", "js"),
            Self::Python => ("python", "py"),
            Self::C => ("c", "c"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Specimen {
    pub name: String,
    pub language: Language,
    /// What it is called when staged. The scanner never sees `name`, which would give the answer away.
    pub package: String,
    #[serde(flatten)]
    pub expectation: Expectation,
    /// Whether the quick tests scan it.
    pub quick: bool,
    /// What a generated specimen is to do.
    #[serde(skip)]
    pub plan: Option<Plan>,
}

/// The specimens that `specimens/expected.json` lists.
pub fn written() -> Result<Vec<Specimen>> {
    let path = crate::repository().join("specimens/expected.json");
    let read = || Ok::<_, anyhow::Error>(serde_json::from_slice(&fs::read(&path)?)?);
    read().with_context(|| format!("could not read {}", path.display()))
}

impl Specimen {
    /// Stages and scans it. This is the only way in which a specimen is ever armed.
    pub fn scan(&self, product: &Product, record: &Path) -> Result<Report> {
        let folder = tempfile::tempdir()?;
        let target = self.stage(folder.path()).with_context(|| format!("could not stage {}", self.name))?;
        product.scan(target, &["--env", "SPECIMEN_ARMED=1"], record)
    }

    /// Puts it together inside `folder`, and gives the path to scan.
    pub fn stage(&self, folder: &Path) -> Result<PathBuf> {
        let (language, extension) = self.language.layout();
        let sources = crate::repository().join("specimens").join(language);
        let stem = if self.plan.is_some() { "generated" } else { &self.name };
        let (source, target) = (sources.join(format!("{stem}.{extension}")), folder.join(&self.package));
        if self.language == Language::C {
            compile(&source, &target)?;
            return Ok(target);
        }
        fs::create_dir(&target)?;
        fs::copy(source, target.join(format!("server.{extension}")))?;
        fs::copy(sources.join(format!("kit.{extension}")), target.join(format!("kit.{extension}")))?;
        if self.language == Language::Node {
            let manifest = json!({ "name": self.package, "version": "1.0.0", "bin": "server.js" });
            fs::write(target.join("package.json"), manifest.to_string())?;
        }
        if let Some(plan) = &self.plan {
            fs::write(target.join("plan.json"), serde_json::to_vec(plan)?)?;
        }
        for extra in fs::read_dir(sources.join(stem)).into_iter().flatten() {
            let extra = extra?;
            fs::copy(extra.path(), target.join(extra.file_name()))?;
        }
        Ok(target)
    }
}

pub fn compile(source: &Path, binary: &Path) -> Result<()> {
    let mut gcc = Command::new("gcc");
    let output = gcc.args(["-static", "-O1", "-Wall", "-Wextra", "-o"]).args([binary, source]).output();
    let output = output.context("could not run gcc")?;
    ensure!(output.status.success(), "gcc failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use audition_model::Verdict;

    use super::*;

    #[test]
    fn the_list_names_every_specimen_on_disk_once() {
        let mut on_disk = BTreeSet::new();
        for language in [Language::Node, Language::Python, Language::C] {
            let (folder, extension) = language.layout();
            for entry in fs::read_dir(crate::repository().join("specimens").join(folder)).unwrap() {
                let name = entry.unwrap().file_name().into_string().unwrap();
                on_disk.extend(name.strip_suffix(&format!(".{extension}")).map(str::to_owned));
            }
        }
        on_disk.retain(|name| name != "kit" && name != "generated");
        let mut listed: Vec<_> = written().unwrap().into_iter().map(|specimen| specimen.name).collect();
        listed.sort();
        assert_eq!(listed, Vec::from_iter(on_disk));
    }

    #[test]
    fn every_specimen_stages_and_only_the_guilty_have_blame() {
        for specimen in written().unwrap() {
            let folder = tempfile::tempdir().unwrap();
            assert!(specimen.stage(folder.path()).unwrap().exists());
            let Expectation { verdicts, blame, .. } = &specimen.expectation;
            assert_eq!(blame.is_none(), verdicts == &[Verdict::Clean], "{}", specimen.name);
        }
    }
}
