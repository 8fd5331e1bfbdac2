//! The way to one agent: its options, and all that they make.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ca2a_response::bridge::relay::Logins;
use ca2a_response::bridge::{base_url, constants};
use ca2a_response::{CallError, Reason, Task};
use ca2a_response_tokio::{Attester, Client};

use super::identity_files::IdentityFiles;
use super::local_user;
use crate::attest_options::CallerAttestOptions;
use crate::client_options::{self, ConnectionOptions, TrustOptions};
use crate::failure::{Failure, Result};
use crate::grants::{self, Grants};
use crate::receipt_folder::ReceiptFolder;
use crate::receipt_options::ReceiptOptions;
use crate::sidecar::server::Listener;
use crate::sidecar::{Shared, refuse_changes};

const PROXY: &str = "The proxy";

#[derive(Clone, clap::Args)]
pub(crate) struct Route {
    /// The agent's base URL
    url: String,
    /// What each request asks for
    capability: String,
    /// Your secret key
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Your delegation chain, which is read again when it changes
    #[arg(long, value_name = "FILE")]
    chain: Option<PathBuf>,
    #[command(flatten)]
    trust: TrustOptions,

    /// A loopback address
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1", help_heading = PROXY)]
    host: String,
    /// 0 picks a free one
    #[arg(long, default_value_t = 8001, help_heading = PROXY)]
    port: u32,
    /// Let every user of this machine call as you
    #[arg(long, help_heading = PROXY)]
    pub(super) allow_any_user: bool,
    /// For each chunk [default: 60s]
    #[arg(long, value_name = "SPAN", help_heading = PROXY)]
    #[arg(value_parser = client_options::timeout, allow_negative_numbers = true)]
    idle_timeout: Option<Duration>,
    /// For a request's body [default: 64 MiB]
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = PROXY)]
    max_request_bytes: Option<i64>,
    /// With each receipt, save what an auditor needs to check targets and headers, secret ones included
    #[arg(long, help_heading = PROXY)]
    save_http_records: bool,

    #[command(flatten)]
    receipts: ReceiptOptions,
    #[command(flatten)]
    connection: ConnectionOptions,
    #[command(flatten)]
    attest: CallerAttestOptions,
}

pub(crate) struct Proxy {
    /// An onward agent's, and otherwise empty.
    pub name: String,
    pub(super) route: Route,
    pub(super) client: Client,
    pub(super) agent_url: String,
    /// What all of its calls have in common.
    pub(super) task: Task,
    pub(super) max_request_bytes: u64,
    pub(super) own_identity: Option<IdentityFiles>,
    /// Those of the tasks that `serve` has passed on.
    pub(super) grants: Option<Arc<Grants>>,
    pub(super) folder: Option<Arc<ReceiptFolder>>,
    pub(super) logins: Arc<Logins>,
    pub(super) shared: Arc<Shared>,
    attester: Option<Arc<dyn Attester>>,
}

impl Proxy {
    pub fn new(
        name: String,
        route: Route,
        grants: Option<Arc<Grants>>,
        shared: &Arc<Shared>,
    ) -> Result<Self> {
        Self::build(name, route, grants, shared, None)
    }

    pub fn reloaded(&self, route: Route) -> Result<Self> {
        refuse_changes([
            ("--host", route.host != self.route.host),
            ("--port", route.port != self.route.port),
        ])?;
        Self::build(
            self.name.clone(),
            route,
            self.grants.clone(),
            &self.shared,
            Some(self),
        )
    }

    pub fn listen(&self) -> Result<Listener> {
        Listener::bind(&self.route.host, self.route.port)
    }

    pub(super) fn has_current_chain(&self) -> bool {
        (self.own_identity.as_ref()).is_none_or(|files| !grants::has_ended(&files.current()))
    }

    fn build(
        name: String,
        route: Route,
        grants: Option<Arc<Grants>>,
        shared: &Arc<Shared>,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let earlier_identity = earlier.and_then(|earlier| earlier.own_identity.as_ref());
        let own_identity = route.own_identity(earlier_identity)?;
        let (trust, task) = (route.trust.trust()?, route.task());
        let max_request_bytes = (route.max_request_bytes)
            .map_or(Ok(constants().max_request_bytes), u64::try_from)
            .map_err(|_| Failure::invalid("--max-request-bytes must be 0 or more bytes"))?;
        let attester = match earlier {
            Some(earlier) if route.attest.can_keep(&earlier.route.attest) => {
                earlier.attester.clone()
            }
            _ => route.attest.attester()?,
        };
        let mut builder = route.connection.builder(&route.url, trust)?;
        if let Some(attester) = &attester {
            builder = builder.attester(Arc::clone(attester));
        }
        if let Some(earlier) = earlier {
            builder = builder.replacing(&earlier.client);
        }
        let client = builder.build()?;
        check_task(&client, task.clone())?;
        Ok(Self {
            client,
            agent_url: base_url("the URL", &route.url)?,
            folder: route
                .receipts
                .folder(route.save_http_records)?
                .map(Arc::new),
            logins: earlier.map_or_else(Arc::default, |earlier| Arc::clone(&earlier.logins)),
            shared: Arc::clone(shared),
            name,
            route,
            task,
            max_request_bytes,
            own_identity,
            grants,
            attester,
        })
    }
}

impl Route {
    fn task(&self) -> Task {
        let mut task = Task::new(&self.capability);
        (task.timeout, task.idle_timeout) = (self.connection.timeout, self.idle_timeout);
        self.receipts.apply(&mut task);
        task
    }

    /// It also checks that only those who could read the key can use it.
    fn own_identity(&self, earlier: Option<&IdentityFiles>) -> Result<Option<IdentityFiles>> {
        let Some(host) = self.host.parse().ok().filter(IpAddr::is_loopback) else {
            let sentence =
                "the proxy holds your key, so --host is a loopback address: 127.0.0.1 or ::1";
            return Err(Failure::invalid(sentence));
        };
        match (&self.key, &self.chain) {
            (None, None) => Ok(None),
            (Some(_), Some(_)) if !self.allow_any_user && !local_user::is_known(host) => {
                Err(Failure::invalid(
                    "this system does not say which user connects to the proxy; if every user of this \
                 machine may call as you, add --allow-any-user",
                ))
            }
            (Some(key), Some(chain)) => IdentityFiles::read(key, chain, earlier).map(Some),
            _ => Err(Failure::invalid("give both a key and a chain, or neither")),
        }
    }
}

/// Has the core judge the options now, and not at the first request. Nothing is sent.
fn check_task(client: &Client, task: Task) -> Result<()> {
    match client.stream_sealed_task(task).cancel() {
        CallError::NotSent(refusal) if refusal.reason() != Reason::Cancelled => Err(refusal.into()),
        _ => Ok(()),
    }
}
