//! Judging one receipt under several policies.

use std::path::{Path, PathBuf};

use ca2a_response::audit::{Check, Facts, InvalidReceipt, ReceiptCheck};
use ca2a_response::receipt::Receipt;
use ca2a_response::{MAX_MESSAGE_BYTES, bridge};

use super::contents::Contents;
use crate::failure::Result;
use crate::output::text;
use crate::verify_chain::ChainRules;
use crate::{files, times};

pub(super) struct Judge {
    /// Each policy's name, and the check under it.
    policies: Vec<(String, ReceiptCheck)>,
}

pub(super) type Verdict = Result<Verified, Refusal>;

pub(super) struct Verified {
    pub policy: String,
    pub facts: Facts,
    /// All copies of a receipt have the same one, whatever their salts.
    pub jws: String,
}

pub(super) struct Refusal {
    pub check: Check,
    pub sentence: String,
}

impl Judge {
    /// A policy that no receipt may be judged by is refused, even if another would pass them all.
    pub fn new(policies: &[PathBuf], rules: &ChainRules, at: Option<u64>) -> Result<Self> {
        let (issuers, revocations) = (rules.trusted_issuers()?, rules.revocations()?);
        let at = at.map_or_else(times::now, |at| times::require_seconds("--at", at))?;
        let read = |path: &PathBuf| {
            let mut check = files::load(path, |file| {
                ReceiptCheck::new(bridge::trust(file, false)?, issuers.clone(), at)
            })?;
            check.max_depth = rules.max_depth;
            check.revocations = revocations.clone();
            Ok((path.display().to_string(), check))
        };
        let policies = policies.iter().map(read).collect::<Result<_>>()?;
        Ok(Self { policies })
    }

    /// It fails only if a file cannot be read.
    pub fn judge(&self, path: &Path, contents: Option<&Contents>) -> Result<Verdict> {
        let file = files::read_beyond(path, MAX_MESSAGE_BYTES)?;
        let mut refusals = Vec::new();
        for (policy, check) in &self.policies {
            // A policy refuses before any content is read, so a pipe is read only once.
            let mut verification = match check.start(&file) {
                Ok(verification) => verification,
                Err(refusal) if refusal.check() == Check::Signer => {
                    refusals.push((policy.as_str(), refusal));
                    continue;
                }
                Err(refusal) => return Ok(Err(refusal.into())),
            };
            if let Some(contents) = contents {
                contents.add_to(&mut verification)?;
            }
            // No other check depends on the policy, and they say more than a wrong policy does.
            return Ok(match verification.finish() {
                Ok(facts) => Ok(Verified {
                    policy: policy.clone(),
                    facts,
                    jws: jws_of(&file)?,
                }),
                Err(refusal) => Err(refusal.into()),
            });
        }
        Ok(Err(Refusal {
            check: Check::Signer,
            sentence: every_reason(&refusals),
        }))
    }
}

impl From<InvalidReceipt> for Refusal {
    fn from(refusal: InvalidReceipt) -> Self {
        Self {
            check: refusal.check(),
            sentence: refusal.to_string(),
        }
    }
}

fn jws_of(file: &[u8]) -> Result<String> {
    Ok(text::from_canonical(&Receipt::from_json(file)?.to_json())?["jws"].to_string())
}

fn every_reason(refusals: &[(&str, InvalidReceipt)]) -> String {
    if let [(_, first), others @ ..] = refusals
        && others.iter().all(|(_, other)| other == first)
    {
        return first.to_string();
    }
    let under = |(policy, refusal): &(_, _)| format!("under {policy}, {refusal}");
    Vec::from_iter(refusals.iter().map(under)).join("; ")
}
