//! What was found: the calls that the receipts show, and the receipts that failed.

use std::collections::HashMap;

use ca2a_response::audit::{Facts, Parent, lineage};
use serde_json::Value;

use super::judge::{Refusal, Verdict, Verified};
use crate::output::text;

pub(super) struct Audit {
    /// Oldest first.
    pub calls: Vec<Call>,
    /// Each with its file.
    pub failures: Vec<(String, Refusal)>,
}

pub(super) struct Call {
    pub files: Vec<String>,
    pub policy: String,
    pub facts: Facts,
    /// An index is one into the audit's calls.
    pub parent: Parent,
    /// Whether the agent has signed another answer to the same request, as no honest one does.
    pub has_conflict: bool,
}

impl Audit {
    /// Takes each file's name and its verdict.
    pub fn new(verdicts: Vec<(String, Verdict)>) -> Self {
        let (mut calls, mut failures) = (Vec::new(), Vec::new());
        let mut places = HashMap::new();
        for (file, verdict) in verdicts {
            match verdict {
                // The first copy stands for a call, since only that has contents checked.
                Ok(Verified { policy, facts, jws }) => {
                    let place = *places.entry(jws).or_insert_with(|| {
                        calls.push(Call::new(policy, facts));
                        calls.len() - 1
                    });
                    calls[place].files.push(file);
                }
                Err(refusal) => failures.push((file, refusal)),
            }
        }
        calls.sort_by_key(|call| call.facts.issued_at);
        relate(&mut calls);
        Self { calls, failures }
    }

    pub fn has_conflict(&self) -> bool {
        self.calls.iter().any(|call| call.has_conflict)
    }

    pub fn has_passed(&self) -> bool {
        self.failures.is_empty() && !self.has_conflict()
    }

    pub fn to_json(&self) -> String {
        let failure = |(file, refusal): &(String, Refusal)| {
            text::json_object(&[
                ("file", file.as_str().into()),
                ("check", refusal.check.as_str().into()),
                ("error", refusal.sentence.as_str().into()),
            ])
        };
        format!(
            r#"{{"verified": {}, "calls": [{}], "failures": [{}]}}"#,
            self.has_passed(),
            Vec::from_iter(self.calls.iter().map(Call::to_json)).join(", "),
            Vec::from_iter(self.failures.iter().map(failure)).join(", "),
        )
    }
}

/// Finds each call's parent, and the conflicts.
fn relate(calls: &mut [Call]) {
    let links = Vec::from_iter(calls.iter().map(|call| call.facts.link.clone()));
    let mut answers = HashMap::<_, usize>::new();
    for link in &links {
        *answers.entry(link.request_sha256).or_default() += 1;
    }
    for (call, parent) in calls.iter_mut().zip(lineage(&links)) {
        call.parent = parent;
        call.has_conflict = answers[&call.facts.link.request_sha256] > 1;
    }
}

impl Call {
    fn new(policy: String, facts: Facts) -> Self {
        Self {
            files: Vec::new(),
            policy,
            facts,
            parent: Parent::None,
            has_conflict: false,
        }
    }

    fn to_json(&self) -> String {
        let (facts, link) = (&self.facts, &self.facts.link);
        let parent = match self.parent {
            Parent::None => Value::Null,
            Parent::Proven(index) => index.into(),
            Parent::Unproven => "unproven".into(),
        };
        let parent_request = link.parent_request_sha256.map(hex::encode);
        let checked = facts.checked.iter().map(|content| content.as_str());
        text::json_object(&[
            ("files", self.files.as_slice().into()),
            ("policy", self.policy.as_str().into()),
            ("parent", parent),
            ("conflict", self.has_conflict.into()),
            ("user", facts.user.to_string().into()),
            ("subject", facts.subject.to_string().into()),
            ("capability", facts.capability.as_str().into()),
            ("record_id", facts.record_id.as_str().into()),
            ("request_sha256", hex::encode(link.request_sha256).into()),
            ("parent_request_sha256", parent_request.into()),
            (
                "parent_record_hash",
                facts.parent_record_hash.as_deref().into(),
            ),
            ("granted_scope", facts.granted_scope.as_deref().into()),
            ("signer", facts.signer.to_string().into()),
            ("assurance", facts.assurance.as_str().into()),
            ("measurement", facts.measurement.as_deref().into()),
            ("issued_at", facts.issued_at.into()),
            ("outcome", facts.outcome.as_str().into()),
            ("status", facts.status.into()),
            ("code", facts.code.as_deref().into()),
            ("http_status", facts.http_status.into()),
            ("checked", checked.collect()),
            ("revocations_as_of", facts.revocations_as_of.into()),
        ])
    }
}
