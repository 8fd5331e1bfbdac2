//! `verify-receipt`

mod audit;
mod contents;
mod judge;
mod tree;

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use self::audit::Audit;
use self::contents::Contents;
use self::judge::Judge;
use crate::failure::{Failure, Naming, Result};
use crate::output::{Output, deliver, exit};
use crate::verify_chain::ChainRules;
use crate::{files, times};

/// Check receipts offline, and print the calls that they show as a tree
///
/// It exits with 1 unless every receipt passes. A receipt does not show that work was done, and
/// nothing shows that a tree is complete.
///
/// A call below another was made by that one's agent, for the same user and under that call's
/// grant. Any other claim of a parent is marked UNPROVEN, which is no failure. The caller's and the
/// agent's copies of a receipt are one call. Two different answers to one request are marked
/// CONFLICT, and fail. Calls are in the order of their times, which are whole seconds. Text from a
/// receipt is escaped, and cut at 200 characters.
///
/// With --json it prints `verified`, `calls` and `failures`. Each failure has its `file`, `check`
/// and `error`. Each call has its receipt's facts, its `files`, the `policy` that passed it,
/// `conflict`, and `parent`: an index into `calls`, "unproven" or null.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A file, or a folder of *.json files
    #[arg(required = true, value_name = "RECEIPT")]
    receipts: Vec<PathBuf>,
    /// Pins keys and signers, or appraises hardware; of several, any one may pass a receipt
    #[arg(long, required = true, value_name = "FILE")]
    policy: Vec<PathBuf>,
    #[command(flatten)]
    rules: ChainRules,
    /// When to judge hardware [default: now]
    #[arg(long, value_name = "TIME", value_parser = times::moment)]
    at: Option<u64>,
    #[command(flatten)]
    contents: Contents,
}

pub(crate) fn run(arguments: Arguments, output: Output) -> Result<u8> {
    arguments.check_files()?;
    let judge = Judge::new(&arguments.policy, &arguments.rules, arguments.at)?;
    let mut verdicts = Vec::new();
    let mut contents = Some(&arguments.contents);
    let mut seen = HashSet::new();
    for path in arguments.receipt_files()? {
        let name = name_of(&path);
        if seen.insert(name.clone()) {
            let verdict = judge.judge(&path, contents.take())?;
            verdicts.push((name.display().to_string(), verdict));
        }
    }
    let audit = Audit::new(verdicts);
    deliver(&match output.json {
        true => audit.to_json(),
        false => tree::lines(&audit).join("\n"),
    })?;
    Ok(match audit.has_passed() {
        true => exit::OK,
        false => exit::FAILED,
    })
}

impl Arguments {
    fn check_files(&self) -> Result<()> {
        let contents = Vec::from_iter(self.contents.given().map(|(_, path)| path));
        if !contents.is_empty() && self.receipts.first().is_some_and(|path| is_folder(path)) {
            return Err(Failure::invalid(
                "contents are checked against the first RECEIPT, so name its file first",
            ));
        }
        let all = self.receipts.iter().chain(&self.policy).chain(contents);
        if all.filter(|path| files::is_standard_input(path)).count() > 1 {
            return Err(Failure::invalid("only one file can be standard input"));
        }
        Ok(())
    }

    fn receipt_files(&self) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for path in &self.receipts {
            match is_folder(path) {
                true => paths.extend(receipts_in(path).naming(path.display())?),
                false => paths.push(path.clone()),
            }
        }
        Ok(paths)
    }
}

fn is_folder(path: &Path) -> bool {
    !files::is_standard_input(path) && path.is_dir()
}

fn receipts_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        // macOS leaves a hidden file beside each one that it copies.
        if name.ends_with(".json") && !name.starts_with('.') {
            paths.push(entry.path());
        }
    }
    if paths.is_empty() {
        return Err(Failure::invalid("the folder has no *.json file"));
    }
    paths.sort();
    Ok(paths)
}

/// The same for `./a/b` and `a//b`.
fn name_of(path: &Path) -> PathBuf {
    let parts = path.components();
    parts.filter(|part| *part != Component::CurDir).collect()
}
