//! The options of `serve`, and the combinations that cannot work.

use std::path::PathBuf;
use std::time::Duration;

use ca2a_response::bridge::settings::callee_constants;
use ca2a_response_tokio::callee::{Rate, Rule};

use crate::attest_options::AttestOptions;
use crate::client_options::timeout;
use crate::failure::{Failure, Result};
use crate::proxy::Route;
use crate::sidecar::{OperatingOptions, refuse_changes};
use crate::times;

const WORK: &str = "In place of a handler";
const SERVER: &str = "The server";
const CALLERS: &str = "Whom to serve (repeat an option to give several)";
const LIMITS: &str = "Limits";
const UPSTREAM: &str = "With --upstream, which needs one of the first two";
const SECRETS: &str = "Secrets and the record of requests";

/// Run an agent that answers with authenticated replies, and runs each task once.
///
/// It prints its URL, its channel key and its signer, and serves until it is interrupted. Give it a
/// handler, or --echo to try things out. With --upstream it passes sealed HTTP requests on to a server
/// of yours, and tells that server who is calling in ca2a-* headers.
///
/// Each option may also come from the environment, as --store from CA2A_SERVE_STORE, or from the file
/// that --config names.
///
/// In a variable, separate repeated values with commas, and write a switch as 1 or 0. With --rate
/// 600/m, each user may make 600 calls at once, and gets them back in the course of a minute. With
/// --receipts, each copy is saved as DIGEST.callee.json. A failed save is logged, and breaks no
/// call. In the log, a caller's text is escaped, and cut at 200 characters. A handler's own codes
/// are left out of the metrics.
///
/// With --upstream, exactly one --capability covers the whole app. Every request goes to that one
/// server, below its base path, never through a proxy and never twice. Its Host header is the
/// server's own, and a request to a public path names no caller. A redirect to the server
/// itself becomes a relative one, and an MCP endpoint event loses the base path.
///
/// If the server takes no connection, the call is denied with `UPSTREAM_FAILED` 502, and has not
/// started. If it breaks midway, or its response has neither a length nor chunks, the code is the
/// same, but the task may have run. When a caller leaves, its connection to the server is closed
/// and another task may start. So a server that keeps working on abandoned requests needs a limit
/// of its own.
///
/// On SIGTERM or Ctrl-C it stops listening, and waits a quarter of a second for requests that are
/// on their way in. Then it denies waiting tasks with `CALLEE_BUSY`, and lets running ones end. It
/// logs any that is left after --drain-timeout as lost, and then exits with 1.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The Python function that runs each task
    #[arg(value_name = "MODULE:FUNCTION")]
    pub(super) handler: Option<String>,
    /// Seal each payload back to its caller, and accept a base call
    #[arg(long, help_heading = WORK)]
    pub(super) echo: bool,
    /// An HTTP server or unix:PATH, which nothing else may be able to reach
    #[arg(long, value_name = "URL", help_heading = WORK)]
    pub(super) upstream: Option<String>,

    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1", help_heading = SERVER)]
    pub(super) host: String,
    /// 0 picks a free one
    #[arg(long, default_value_t = 8000, help_heading = SERVER)]
    pub(super) port: u32,
    /// Serve HTTPS with this PEM certificate and its chain
    #[arg(long, value_name = "FILE", help_heading = SERVER)]
    pub(super) tls_cert: Option<PathBuf>,
    /// Its PEM key, unless that is in the same file
    #[arg(long, value_name = "FILE", help_heading = SERVER)]
    pub(super) tls_key: Option<PathBuf>,
    /// Answers 200 while the agent is ready, and 503 otherwise
    #[arg(long, value_name = "PATH", default_value = "/healthz", help_heading = SERVER)]
    pub(super) health_path: String,
    /// Give receipts, and save a copy without salts here
    #[arg(long, value_name = "DIR", help_heading = SERVER)]
    pub(super) receipts: Option<PathBuf>,

    /// A root, or its file
    #[arg(long, value_name = "KEY", required = true, help_heading = CALLERS)]
    pub(super) trusted_issuer: Vec<String>,
    /// What is served
    #[arg(long, value_name = "NAME", required = true, help_heading = CALLERS)]
    pub(super) capability: Vec<String>,
    /// A user to refuse, with every key that it has delegated to
    #[arg(long, value_name = "KEY", help_heading = CALLERS)]
    pub(super) refuse_user: Vec<String>,
    /// A snapshot from `revoke`, which is read again when it changes
    #[arg(long, value_name = "FILE", help_heading = CALLERS)]
    pub(super) revocations: Option<PathBuf>,
    /// How old that may be [default: any age]
    #[arg(long, value_name = "SPAN", value_parser = times::span, help_heading = CALLERS)]
    pub(super) max_revocation_staleness: Option<Duration>,
    /// [default: hardware with --caller-policy, and otherwise none]
    #[arg(long, value_name = "LEVEL", value_parser = ["none", "any", "hardware"], help_heading = CALLERS)]
    pub(super) require_caller_attestation: Option<String>,
    /// A trust policy for callers' hardware evidence
    #[arg(long, value_name = "FILE", help_heading = CALLERS)]
    pub(super) caller_policy: Option<PathBuf>,
    /// An origin whose web pages may call
    #[arg(long, value_name = "ORIGIN", help_heading = CALLERS)]
    pub(super) cors_origin: Vec<String>,
    /// Serve the legacy path, whose replies can be forged
    #[arg(long, help_heading = CALLERS)]
    pub(super) legacy: bool,
    /// Serve no sealed calls, both kinds (allow, the default), or sealed calls alone
    #[arg(long, value_name = "MODE", value_parser = ["off", "allow", "require"], help_heading = CALLERS)]
    #[arg(num_args = 0..=1, default_missing_value = "allow")]
    pub(super) sealed: Option<String>,

    /// How often each user may call, such as 100/m or 20/10s [default: without limit]
    #[arg(long, value_name = "CALLS/SPAN", value_parser = rate, help_heading = LIMITS)]
    pub(super) rate: Option<Rate>,
    /// How many credentials lead from the root to a user. Keys below a user share its rate [default: 1]
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    pub(super) rate_depth: Option<usize>,
    /// [default: 160 for a sync handler, and otherwise no limit]
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    pub(super) max_concurrent_tasks: Option<u64>,
    /// How long a task may wait for a turn [default: 25s]
    #[arg(long, value_name = "SPAN", value_parser = timeout, allow_negative_numbers = true, help_heading = LIMITS)]
    pub(super) queue_timeout: Option<Duration>,
    /// For all tasks [default: 256 MiB]
    #[arg(long, value_name = "BYTES", help_heading = LIMITS)]
    pub(super) payload_budget: Option<u64>,
    /// For a sealed task [default: 64 MiB]
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    pub(super) max_payload_bytes: Option<u64>,
    /// How long a caller may leave its reply unread
    #[arg(long, value_name = "SPAN", default_value = "60s", help_heading = LIMITS)]
    #[arg(value_parser = timeout, allow_negative_numbers = true)]
    pub(super) write_timeout: Duration,

    #[command(flatten)]
    pub(super) gateway: UpstreamOptions,

    /// From `keygen --channel` [default: a fresh one]
    #[arg(long, value_name = "FILE", help_heading = SECRETS)]
    pub(super) channel_key: Option<PathBuf>,
    /// One that other workers may still offer; may be repeated
    #[arg(long, value_name = "FILE", help_heading = SECRETS)]
    pub(super) previous_channel_key: Vec<PathBuf>,
    /// Another file from `keygen --channel`, for workers to share
    #[arg(long, value_name = "FILE", help_heading = SECRETS)]
    pub(super) challenge_secret: Option<PathBuf>,
    /// memory, or a redis:// URL; needed with a key
    #[arg(long, value_name = "memory|URL", help_heading = SECRETS)]
    pub(super) store: Option<String>,
    /// Tells apart agents that share a Redis server
    #[arg(long, value_name = "NAME", default_value_t = callee_constants().default_namespace, help_heading = SECRETS)]
    pub(super) namespace: String,

    #[command(flatten)]
    pub(super) attest: AttestOptions,
    #[command(flatten)]
    pub(super) operating: OperatingOptions,
    #[arg(skip)]
    pub tables: Tables,
}

#[derive(clap::Args)]
pub(super) struct UpstreamOptions {
    /// Serve this user alone: its public key, or its file
    #[arg(long, value_name = "KEY", help_heading = UPSTREAM)]
    pub user: Option<String>,
    /// The server tells users apart by ca2a-user, or keeps nothing
    #[arg(long, help_heading = UPSTREAM)]
    pub many_users: bool,
    /// Pass on responses with no length or chunks, where a cut cannot be seen
    #[arg(long, help_heading = UPSTREAM)]
    pub allow_unframed_responses: bool,
    /// PEM roots to trust instead of the system's
    #[arg(long, value_name = "FILE", help_heading = UPSTREAM)]
    pub upstream_ca_file: Option<PathBuf>,
    /// How long an idle connection is kept. The server must keep it for longer [default: 1.5s]
    #[arg(long, value_name = "SPAN", value_parser = times::span, help_heading = UPSTREAM)]
    pub upstream_idle_timeout: Option<Duration>,
    /// An exact path that anyone may reach; may be repeated
    #[arg(long, value_name = "PATH", help_heading = UPSTREAM)]
    pub public_path: Vec<String>,
    /// An A2A agent card, to publish with our binding
    #[arg(long, value_name = "FILE", help_heading = UPSTREAM)]
    pub public_card: Option<PathBuf>,
    /// Let callers set up A2A's, which leave in the clear
    #[arg(long, help_heading = UPSTREAM)]
    pub allow_push_notifications: bool,
    /// The one that callers use, for the x-forwarded-* headers
    #[arg(long, help_heading = UPSTREAM)]
    pub origin: Option<String>,
}

/// What only the settings file can say.
#[derive(Default)]
pub(crate) struct Tables {
    pub rules: Vec<Rule>,
    /// With their names, in alphabetical order.
    pub onward: Vec<(String, Route)>,
}

impl Arguments {
    pub(super) fn check(&self) -> Result<()> {
        let (is_gateway, sealed) = (self.upstream.is_some(), self.sealed.as_deref());
        let kinds_of_work = [self.handler.is_some(), self.echo, is_gateway];
        if let Some(option) = self.gateway_option().filter(|_| !is_gateway) {
            return Err(Failure::invalid(format_args!("{option} needs --upstream")));
        }
        let mistakes = [
            (
                kinds_of_work
                    .into_iter()
                    .filter(|is_given| *is_given)
                    .count()
                    != 1,
                "give exactly one of a handler (MODULE:FUNCTION), --upstream URL and --echo",
            ),
            (
                self.tls_key.is_some() && self.tls_cert.is_none(),
                "--tls-key needs --tls-cert",
            ),
            (
                self.rate_depth.is_some() && self.rate.is_none(),
                "--rate-depth needs --rate",
            ),
            (
                self.max_revocation_staleness.is_some() && self.revocations.is_none(),
                "--max-revocation-staleness needs revocations: give --revocations FILE",
            ),
            (
                self.receipts.is_some() && sealed == Some("off"),
                "only sealed calls have receipts: leave out --receipts or --sealed off",
            ),
            (
                is_gateway && (self.legacy || matches!(sealed, Some("off" | "allow"))),
                "--upstream serves sealed calls alone: leave out --legacy and --sealed",
            ),
            (
                is_gateway && self.capability.len() > 1,
                "with --upstream, exactly one --capability covers the whole app",
            ),
            (
                is_gateway && self.gateway.user.is_some() == self.gateway.many_users,
                "--upstream needs exactly one of --user KEY, to serve that user alone, and \
                 --many-users, if the server tells users apart by the header ca2a-user or keeps \
                 nothing; otherwise users could read each other's data",
            ),
        ];
        match mistakes.into_iter().find(|(is_made, _)| *is_made) {
            Some((_, sentence)) => Err(Failure::invalid(sentence)),
            None => Ok(()),
        }
    }

    /// The core refuses some more changes itself.
    pub(super) fn check_reload(&self, new: &Self) -> Result<()> {
        let onward_names =
            |all: &Self| Vec::from_iter(all.tables.onward.iter().map(|(name, _)| name.clone()));
        refuse_changes(self.operating.changes(&new.operating))?;
        refuse_changes([
            (
                "the handler",
                (&self.handler, self.echo) != (&new.handler, new.echo),
            ),
            ("--host", self.host != new.host),
            ("--port", self.port != new.port),
            (
                "whether TLS is used",
                self.tls_cert.is_some() != new.tls_cert.is_some(),
            ),
            (
                "whether there is a --channel-key",
                self.channel_key.is_some() != new.channel_key.is_some(),
            ),
            (
                "whether there is a --challenge-secret",
                self.challenge_secret.is_some() != new.challenge_secret.is_some(),
            ),
            ("--store", self.store != new.store),
            ("--namespace", self.namespace != new.namespace),
            (
                "the list of onward agents",
                onward_names(self) != onward_names(new),
            ),
        ])
    }

    fn gateway_option(&self) -> Option<&'static str> {
        let gateway = &self.gateway;
        let options = [
            ("--user", gateway.user.is_some()),
            ("--many-users", gateway.many_users),
            (
                "--allow-unframed-responses",
                gateway.allow_unframed_responses,
            ),
            ("--upstream-ca-file", gateway.upstream_ca_file.is_some()),
            (
                "--upstream-idle-timeout",
                gateway.upstream_idle_timeout.is_some(),
            ),
            ("--public-path", !gateway.public_path.is_empty()),
            ("--public-card", gateway.public_card.is_some()),
            (
                "--allow-push-notifications",
                gateway.allow_push_notifications,
            ),
            ("--origin", gateway.origin.is_some()),
            ("a [[rule]]", !self.tables.rules.is_empty()),
            ("an [onward] table", !self.tables.onward.is_empty()),
        ];
        options
            .into_iter()
            .find(|(_, is_given)| *is_given)
            .map(|(name, _)| name)
    }
}

fn rate(text: &str) -> Result<Rate, &'static str> {
    let read = || {
        let (calls, period) = text.split_once('/')?;
        let period =
            times::span(period.trim()).or_else(|_| times::span(&format!("1{}", period.trim())));
        Some(Rate::new(
            calls.trim().parse().ok()?,
            period.ok().filter(|_| !text.ends_with('/'))?,
        ))
    };
    read().ok_or("give a number of calls and a span, such as 100/m or 20/10s")
}
