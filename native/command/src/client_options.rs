//! The options of the subcommands that call an agent: who calls whom, over what connection.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use ca2a_response::bridge::shapes::SettingNames;
use ca2a_response::{ChannelPublicKey, Trust};
use ca2a_response_tokio::{Client, ClientBuilder, Roots};

use crate::failure::{Failure, Result};
use crate::{files, key_files, times};

const TRUST: &str = "Whom to trust (choose one)";
const CONNECTION: &str = "The connection";

#[derive(Clone, clap::Args)]
#[group(required = true, multiple = false)]
pub(crate) struct TrustOptions {
    /// The agent's key, or its file; may be repeated
    #[arg(long, value_name = "KEY", help_heading = TRUST)]
    pub pin: Vec<String>,
    /// A trust policy, such as one for SEV-SNP or TDX
    #[arg(long, value_name = "FILE", help_heading = TRUST)]
    pub policy: Option<PathBuf>,
    /// Any key, an active attacker's included
    #[arg(long, help_heading = TRUST)]
    pub unattested: bool,
}

impl TrustOptions {
    pub fn trust(&self) -> Result<Trust> {
        if self.unattested {
            return Ok(Trust::unattested());
        }
        if let Some(path) = &self.policy {
            return files::load(path, |policy| ca2a_response::bridge::trust(policy, false));
        }
        let read = |key: &String| key_files::public("--pin", key, ChannelPublicKey::parse);
        let keys: Result<Vec<_>> = self.pin.iter().map(read).collect();
        Ok(Trust::pinned_keys(keys?)?)
    }
}

#[derive(Clone, Default, clap::Args)]
pub(crate) struct ConnectionOptions {
    /// For a whole call [default: 30s, or 10m for a sealed one]
    #[arg(long, value_name = "SPAN", value_parser = timeout, allow_negative_numbers = true, help_heading = CONNECTION)]
    pub timeout: Option<Duration>,
    /// A header for every request to the agent; may be repeated
    #[arg(long, value_name = "NAME: VALUE", help_heading = CONNECTION)]
    pub header: Vec<String>,
    /// PEM roots to trust instead of the system's
    #[arg(long, value_name = "FILE", help_heading = CONNECTION)]
    pub ca_file: Option<PathBuf>,
    /// An HTTP proxy
    #[arg(long, value_name = "URL", help_heading = CONNECTION)]
    pub proxy: Option<String>,
}

impl ConnectionOptions {
    /// With every option but the timeout, which is each task's.
    pub fn builder(&self, url: &str, trust: Trust) -> Result<ClientBuilder> {
        let mut builder = Client::builder(url, trust).setting_names(SettingNames {
            ca_roots: "--ca-file".into(),
            proxy: "--proxy".into(),
        });
        let mut names = HashSet::new();
        for line in &self.header {
            let (name, value) = (line.split_once(':'))
                .filter(|(name, _)| names.insert(name.to_ascii_lowercase()))
                .ok_or_else(|| {
                    Failure::invalid("each --header is 'NAME: VALUE', with a new name")
                })?;
            builder = builder.header(name, value.trim());
        }
        if let Some(path) = &self.ca_file {
            builder = builder.roots(files::load(path, Roots::from_pem)?);
        }
        if let Some(url) = &self.proxy {
            builder = builder.proxy(url);
        }
        Ok(builder)
    }
}

/// A span. A number that is none, such as -1, is left for the call to refuse as out of range.
pub(crate) fn timeout(text: &str) -> Result<Duration, &'static str> {
    times::span(text).or_else(|advice| text.parse::<f64>().map(|_| Duration::MAX).or(Err(advice)))
}
