//! An audit as a person reads it: a tree of calls, the failures, and what was not checked.

use ca2a_response::audit::{Facts, Outcome, Parent};

use super::audit::{Audit, Call};
use crate::output::text::{escaped, shortened, word};
use crate::times;

pub(super) fn lines(audit: &Audit) -> Vec<String> {
    let mut lines = trees(&audit.calls);
    for (file, refusal) in &audit.failures {
        let (file, sentence) = (word(file), escaped(&refusal.sentence));
        lines.push(format!("FAILED {file}: {sentence}"));
    }
    lines.push(verdict(audit));
    lines.extend(limits(&audit.calls));
    lines
}

fn trees(calls: &[Call]) -> Vec<String> {
    let (mut roots, mut children) = (Vec::new(), vec![Vec::new(); calls.len()]);
    for (index, call) in calls.iter().enumerate() {
        match call.parent {
            Parent::Proven(parent) => children[parent].push(index),
            Parent::None | Parent::Unproven => roots.push(index),
        }
    }
    let (forest, mut lines) = (Forest { calls, children }, Vec::new());
    for root in roots {
        forest.draw(root, "", "", &mut lines);
        lines.push(String::new());
    }
    lines
}

struct Forest<'a> {
    calls: &'a [Call],
    children: Vec<Vec<usize>>,
}

impl Forest<'_> {
    /// `branch` starts the call's first line, and `indent` all that is below it.
    fn draw(&self, index: usize, branch: &str, indent: &str, lines: &mut Vec<String>) {
        let (call, below) = (&self.calls[index], &self.children[index]);
        lines.push(format!("{branch}{}", headline(&call.facts)));
        let rail = if below.is_empty() { ' ' } else { '|' };
        for (name, value) in details(call) {
            lines.push(format!("{indent}{rail}   {:10}{value}", format!("{name}:")));
        }
        for child in below {
            let marks = match below.last() == Some(child) {
                true => ["`-- ", "    "],
                false => ["|-- ", "|   "],
            };
            let [branch, indent] = marks.map(|mark| format!("{indent}{mark}"));
            self.draw(*child, &branch, &indent, lines);
        }
    }
}

fn headline(facts: &Facts) -> String {
    let mut ending = facts.outcome.as_str().to_owned();
    if facts.outcome == Outcome::Denied {
        let code = facts.code.as_deref().filter(|code| !code.is_empty());
        ending += &format!(
            " with {} {}",
            theirs(code.unwrap_or("no code")),
            facts.status
        );
    }
    if let Some(status) = facts.http_status {
        ending += &format!(", HTTP {status}");
    }
    let (capability, started) = (theirs(&facts.capability), times::written(facts.issued_at));
    format!("{capability}: {ending}, started {started}")
}

fn details(call: &Call) -> Vec<(&'static str, String)> {
    let (facts, mut rows) = (&call.facts, Vec::new());
    if call.has_conflict {
        let sentence = "the agent has signed another answer to this request";
        rows.push(("CONFLICT", sentence.into()));
    }
    let request = hex::encode(facts.link.request_sha256);
    if !call.files.iter().any(|file| file.contains(&request)) {
        rows.push(("request", request));
    }
    if let (Parent::Unproven, Some(parent)) = (call.parent, facts.link.parent_request_sha256) {
        rows.push(("parent", format!("{} (UNPROVEN)", hex::encode(parent))));
    }
    // Below a parent, the user is the parent's, and the parent's agent sent the call.
    if !matches!(call.parent, Parent::Proven(_)) {
        rows.push(("user", facts.user.to_string()));
        if facts.subject != facts.user {
            rows.push(("sent by", facts.subject.to_string()));
        }
    }
    let assurance = facts.assurance.as_str();
    rows.push(("agent", format!("{} ({assurance})", facts.signer)));
    if let Some(measurement) = &facts.measurement {
        rows.push(("measured", theirs(measurement)));
    }
    if let Some(scope) = &facts.granted_scope {
        let scope = Vec::from_iter(scope.iter().map(|capability| theirs(capability)));
        rows.push(("granted", scope.join(" ")));
    }
    if !facts.checked.is_empty() {
        let checked = Vec::from_iter(facts.checked.iter().map(|content| content.as_str()));
        rows.push(("checked", checked.join(" ")));
    }
    rows.extend(call.files.iter().map(|file| ("file", word(file))));
    rows
}

fn verdict(audit: &Audit) -> String {
    let passed: usize = audit.calls.iter().map(|call| call.files.len()).sum();
    let all = passed + audit.failures.len();
    let but = match audit.has_conflict() {
        true => ", but some CONFLICT",
        false => "",
    };
    format!("{passed} of {all} receipt(s) verified{but}.")
}

fn limits(calls: &[Call]) -> Vec<String> {
    let Some(first) = calls.first() else {
        return Vec::new();
    };
    let except = match calls.iter().any(|call| !call.facts.checked.is_empty()) {
        true => ", except as listed",
        false => "",
    };
    let mut lines = vec![format!("Not checked: what was asked or answered{except}.")];
    match first.facts.revocations_as_of {
        None => lines.push("Not checked: revocation, since no snapshot was given.".into()),
        Some(as_of) => {
            let is_later = |call: &&Call| call.facts.issued_at > as_of;
            if let later @ 1.. = calls.iter().filter(is_later).count() {
                let as_of = times::written(as_of);
                lines.push(format!(
                    "Not checked: revocation after {as_of}, for {later} later call(s)."
                ));
            }
        }
    }
    lines
        .push("Receipts do not show that work was done, or that there were no other calls.".into());
    lines
}

/// Text that the caller or the agent chose.
fn theirs(text: &str) -> String {
    word(&shortened(text))
}
