//! `verify-chain`

use std::path::PathBuf;
use std::time::Duration;

use ca2a_response::revocation::{
    ChainCheck, ChainRefused, DEFAULT_MAX_DEPTH, Snapshot, Time, VerifiedChain,
};
use ca2a_response::{Chain, VerifyingKey};

use crate::failure::Result;
use crate::output::{Fields, Output, exit};
use crate::snapshot_file::SnapshotFile;
use crate::{files, key_files, times};

/// Check a delegation chain offline, by the rules that an agent applies
///
/// Without --revocations, a chain that passes may have been revoked.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The chain to check
    #[arg(long, value_name = "FILE")]
    chain: PathBuf,
    #[command(flatten)]
    rules: ChainRules,
    /// When it must hold [default: now]
    #[arg(long, value_name = "TIME", value_parser = times::moment)]
    at: Option<u64>,
    /// Require a snapshot no older than this, such as 15m
    #[arg(long, value_name = "SPAN", value_parser = times::span)]
    max_revocation_staleness: Option<Duration>,
}

#[derive(clap::Args)]
pub(crate) struct ChainRules {
    /// A key that may be a chain's root, or its file; may be repeated
    #[arg(long, required = true, value_name = "KEY")]
    trusted_issuer: Vec<String>,
    /// The greatest depth allowed
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_DEPTH)]
    pub max_depth: u64,
    /// A snapshot of revocations
    #[arg(long, value_name = "FILE")]
    revocations: Option<PathBuf>,
}

impl ChainRules {
    pub fn trusted_issuers(&self) -> Result<Vec<VerifyingKey>> {
        key_files::trusted_issuers(&self.trusted_issuer)
    }

    pub fn revocations(&self) -> Result<Option<Snapshot>> {
        let path = self.revocations.as_deref();
        path.map(|path| SnapshotFile::at(path).load()).transpose()
    }
}

pub(crate) fn run(arguments: Arguments, output: Output) -> Result<u8> {
    let chain = files::load(&arguments.chain, Chain::from_json)?;
    let (fields, code) = match arguments.check()?.verify(&chain) {
        Ok(verified) => (describe_pass(&chain, &verified), exit::OK),
        Err(refusal) => (describe_refusal(&refusal), exit::FAILED),
    };
    output.deliver(&fields)?;
    Ok(code)
}

impl Arguments {
    fn check(&self) -> Result<ChainCheck> {
        let (issuers, revocations) = (self.rules.trusted_issuers()?, self.rules.revocations()?);
        // The clock is read last, since a snapshot may come slowly through a pipe.
        let time = match self.at {
            Some(at) => Time::At(times::require_seconds("--at", at)?),
            None => Time::Now(times::now()?),
        };
        let mut check = ChainCheck::new(issuers, time);
        check.max_depth = self.rules.max_depth;
        check.revocations = revocations;
        check.max_revocation_staleness = self.max_revocation_staleness;
        Ok(check)
    }
}

fn describe_pass(chain: &Chain, verified: &VerifiedChain) -> Fields {
    vec![
        ("verified", true.into()),
        ("hops", chain.credentials().len().into()),
        ("subject", chain.leaf().subject.to_string().into()),
        ("scope", chain.leaf().scope.as_slice().into()),
        ("revocation_checked", verified.revocation_checked().into()),
        ("revocations_as_of", verified.revocations_as_of().into()),
    ]
}

fn describe_refusal(refusal: &ChainRefused) -> Fields {
    vec![
        ("verified", false.into()),
        ("code", refusal.fault().code().into()),
        ("hop", refusal.hop().into()),
        ("error", refusal.to_string().into()),
    ]
}
