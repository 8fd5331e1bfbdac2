//! `inspect`.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ca2a_response::bridge::hardware::{self, Inspector};
use ca2a_response::evidence::Check;
use ca2a_response::{CallError, DEFAULT_TIMEOUT, Peer, Reason, Trust};
use ca2a_response_tokio::ClientBuilder;
use serde_json::Value;

use crate::client_options::ConnectionOptions;
use crate::failure::{Failure, Result};
use crate::files::{self, Readers};
use crate::output::text::escaped;
use crate::output::{Output, exit, show_aside};
use crate::{pins, times};

const HOST: &str = "What vouches for the host, unless its offer carries that";
const UNPROVEN: &str = "the agent is software-only, so nothing shows whose key this is";

/// Verify hardware evidence, from a file or from an agent, and print its claims
///
/// With --write-policy it also saves the strictest policy for `call --policy` that those claims
/// meet. It saves none that would trust a stranger, unless a flag asks for that.
///
/// A report or a quote may be in hex or base64, or in a larger buffer of zeros. --certificates also
/// takes the table that an SEV-SNP host supplies. The VCEK in Azure's evidence is used only if you
/// give none. An agent with a TPM needs --roots or --attestation-key.
///
/// If such a flag is needed, it prints the claims with the failed check, saves no policy and exits
/// with 1. So it does if a TDX host is genuine but not up to date, a TPM's quote leaves out part of
/// the boot, or an agent with a TPM does not name its attestation key.
///
/// An agent picks which PCRs to quote. So no policy is saved unless a TPM's quote covers 0 to 7,
/// or Azure's covers 0 to 9 and 11 to 15.
#[derive(clap::Args)]
#[command(mut_arg("timeout", |timeout| timeout.help("For the handshake (default: 30s)")))]
pub(crate) struct Arguments {
    /// A report, a quote or Azure's JSON; or an agent's URL
    #[arg(value_name = "FILE|URL")]
    evidence: PathBuf,
    /// Save the strictest policy that the claims meet
    #[arg(long, value_name = "FILE")]
    write_policy: Option<PathBuf>,
    /// Save it even if the evidence names no tenant
    #[arg(long)]
    any_tenant: bool,
    /// Save a pin for an agent with no evidence, whoever answers at that URL
    #[arg(long)]
    trust_on_first_use: bool,
    /// Roots to trust instead of AMD's or Intel's, or a TPM's
    #[arg(long, value_name = "FILE")]
    roots: Option<PathBuf>,
    /// The time of appraisal (default: now)
    #[arg(long, value_name = "TIME", value_parser = times::moment)]
    at: Option<u64>,
    #[command(flatten)]
    host: HostOptions,
    #[command(flatten)]
    connection: ConnectionOptions,
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct HostOptions {
    /// For SEV-SNP: the VCEK or VLEK, the ASK and the ARK, in PEM or DER
    #[arg(long, value_name = "FILE", num_args = 1.., help_heading = HOST)]
    certificates: Vec<PathBuf>,
    /// For TDX: Intel's collateral, in JSON
    #[arg(long, value_name = "FILE", help_heading = HOST)]
    collateral: Option<PathBuf>,
    /// For a TPM: its public key, in PEM
    #[arg(long, value_name = "FILE", help_heading = HOST)]
    attestation_key: Option<PathBuf>,
}

struct Findings {
    /// The agent, unless the evidence is a file's.
    peer: Option<Peer>,
    claims: Value,
    /// A policy in JSON, or else the check that genuine evidence fails and a sentence.
    policy: Result<String, (Check, String)>,
    /// About that policy.
    warnings: Vec<&'static str>,
}

pub(crate) fn run(arguments: Arguments, output: Output) -> Result<u8> {
    let findings = match arguments.url() {
        Some(url) => arguments.of_agent(url)?,
        None => arguments.of_file()?,
    };
    if let (Some(path), Ok(policy)) = (&arguments.write_policy, &findings.policy) {
        findings.save(policy, path)?;
    }
    output.deliver(&findings.fields())?;
    Ok(findings.policy.map_or(exit::FAILED, |_| exit::OK))
}

impl Arguments {
    fn url(&self) -> Option<&str> {
        let text = self.evidence.to_str()?;
        let scheme = text.split_once("://")?.0.to_ascii_lowercase();
        matches!(scheme.as_str(), "http" | "https").then_some(text)
    }

    fn of_file(&self) -> Result<Findings> {
        if self.host.certificates.is_empty() && self.host.collateral.is_none() {
            let sentence = "a file needs --certificates or --collateral";
            return Err(Failure::invalid(sentence));
        }
        let evidence = files::read(&self.evidence)?;
        let verified = self.inspector()?.file(&evidence)?;
        Ok(Findings::of_hardware(None, verified))
    }

    fn of_agent(&self, url: &str) -> Result<Findings> {
        let inspector = self.inspector()?;
        let (keep, kept) = mpsc::channel();
        let client = (self.connection.builder(url, Trust::verifier())?).verifier(move |offer| {
            let measurement = keep.send(offer).map(|()| "not appraised yet".into());
            std::future::ready(measurement.map_err(Into::into))
        });
        match self.handshake(client)? {
            Ok(peer) => {
                let offer = kept.try_recv().map_err(Failure::invalid)?;
                let verified = inspector.offer(&offer.binding, &offer.evidence)?;
                Ok(Findings::of_hardware(Some(peer), verified))
            }
            Err(error) if error.reason() != Some(Reason::UntrustedPeer) => Err(unreached(error)),
            // Whoever names endorsements expects hardware, and must not be handed a pin instead.
            Err(_) if !inspector.endorsements.is_empty() || inspector.roots.is_some() => {
                let sentence = "the agent is software-only, and has no evidence to verify";
                Err(Failure::new(Reason::UntrustedPeer, sentence))
            }
            Err(_) => self.of_software_agent(url),
        }
    }

    fn of_software_agent(&self, url: &str) -> Result<Findings> {
        let client = self.connection.builder(url, Trust::unattested())?;
        let peer = self.handshake(client)?.map_err(unreached)?;
        let policy = if self.write_policy.is_some() && !self.trust_on_first_use {
            let advice = "get the key from the agent's operator, or pin this one with";
            let sentence = format!("{UNPROVEN}; {advice} --trust-on-first-use");
            Err((Check::Identity, sentence))
        } else {
            note(UNPROVEN);
            Ok(pins::policy(peer.public_key(), peer.signer()))
        };
        Ok(Findings {
            peer: Some(peer),
            claims: serde_json::json!({"platform": "software-only"}),
            policy,
            warnings: Vec::new(),
        })
    }

    fn handshake(&self, client: ClientBuilder) -> Result<Result<Peer, CallError>> {
        let timeout = self.connection.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let runtime = (tokio::runtime::Builder::new_current_thread().enable_all()).build()?;
        let peer = runtime.block_on(client.build()?.connect(timeout));
        // Dropping it would wait for a name lookup that has timed out.
        runtime.shutdown_background();
        Ok(peer)
    }

    fn inspector(&self) -> Result<Inspector> {
        let host = &self.host;
        let paths = (host.certificates.iter().chain(&host.collateral)).chain(&host.attestation_key);
        Ok(Inspector {
            endorsements: paths.map(|path| files::read(path)).collect::<Result<_>>()?,
            roots: self.roots.as_deref().map(files::read).transpose()?,
            at: self.at.map_or_else(times::now, Ok)?,
            // It matters only to a policy that is saved.
            any_tenant: self.any_tenant || self.write_policy.is_none(),
        })
    }
}

impl Findings {
    fn of_hardware(peer: Option<Peer>, verified: hardware::Findings) -> Self {
        Self {
            peer,
            claims: verified.claims,
            policy: match verified.policy {
                Ok(policy) => Ok(format!("{policy:#}")),
                Err(error) => Err((error.check(), error.to_string())),
            },
            warnings: verified.warnings,
        }
    }

    fn save(&self, policy: &str, path: &Path) -> Result<()> {
        // A policy that cannot be read is not saved.
        Trust::from_policy(policy.as_bytes())?;
        files::create(path, &format!("{policy}\n"), Readers::Anyone)?;
        let source = match self.peer {
            Some(_) => "answered at that URL",
            None => "made that evidence",
        };
        let advice = "Check that this was your workload before you rely on it";
        let path = path.display();
        note(&format!(
            "wrote {path}: it trusts whatever {source}. {advice}"
        ));
        self.warnings.iter().copied().for_each(note);
        Ok(())
    }

    fn fields(&self) -> Vec<(&str, Value)> {
        let mut fields = Vec::new();
        if let Some(peer) = &self.peer {
            fields.push(("channel_key", peer.public_key().to_string().into()));
            fields.push(("signer", peer.signer().map(|key| key.to_string()).into()));
        }
        let claims = self.claims.as_object().into_iter().flatten();
        fields.extend(claims.map(|(name, value)| (name.as_str(), value.clone())));
        if let Err((check, sentence)) = &self.policy {
            fields.push(("check", check.as_str().into()));
            fields.push(("error", sentence.as_str().into()));
        }
        fields
    }
}

fn unreached(error: CallError) -> Failure {
    match error {
        CallError::NotSent(error) => error.into(),
        other => Failure::invalid(other),
    }
}

fn note(sentence: &str) {
    show_aside(&format!("ca2a-response: {}", escaped(sentence)));
}
