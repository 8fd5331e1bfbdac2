//! `serve`: an agent's endpoints, in front of a handler or of an HTTP server.

mod agent;
mod arguments;
mod callee_settings;
mod revocations_file;
mod tls;
mod upstream;

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use ca2a_response_tokio::Body;
use ca2a_response_tokio::callee::{RedisError, RedisStore, Runner};
use futures_util::future::BoxFuture;
use http::{Request, Response};
use hyper::body::Incoming;
use serde_json::{Map, Value};
use tokio_rustls::TlsAcceptor;

use self::agent::{Agent, Lasting};
pub(crate) use self::arguments::{Arguments, Tables};
use crate::failure::{Failure, Naming, Result};
use crate::grants::Grants;
use crate::output::Output;
use crate::proxy::ProxySite;
use crate::settings::CommandLine;
use crate::sidecar::server::{Listener, Peer, Site};
use crate::sidecar::{Process, Servers};

/// What runs a `MODULE:FUNCTION`. The Python package has one.
pub trait Interpreter {
    /// Imports the handler of this name.
    fn load(&self, name: &str, max_concurrent_tasks: Option<u64>) -> Result<Handler>;
}

/// A handler in another language.
#[allow(missing_debug_implementations, reason = "it has nothing to show")]
pub struct Handler {
    /// It starts each task.
    pub runner: Arc<dyn Runner>,
    /// How many threads it has, if each task needs one and the operator has set no limit.
    pub threads: Option<u64>,
}

struct AgentSite(Arc<ArcSwap<Agent>>);

pub(crate) fn run(
    arguments: Arguments,
    command_line: CommandLine,
    output: Output,
    interpreter: Option<&dyn Interpreter>,
) -> Result<u8> {
    arguments.check()?;
    let process = Process::new(&arguments.operating, output)?;
    let shared = Arc::clone(&process.shared);
    let lasting = Lasting {
        handler: load_handler(&arguments, interpreter)?,
        redis: process.runtime.block_on(open_redis(&arguments))?,
        grants: Arc::default(),
        shared: Arc::clone(&shared),
    };
    (process.runtime).spawn(Grants::sweep_regularly(Arc::downgrade(&lasting.grants)));
    let agent = Agent::new(arguments, Arc::new(lasting), None)?;

    let listener = Listener::bind(&agent.arguments.host, agent.arguments.port)?;
    let (mut onward, mut onward_urls) = (Vec::new(), Map::new());
    for proxy in &agent.onward {
        let listener = proxy
            .listen()
            .naming(format_args!("[onward.{}]", proxy.name))?;
        onward_urls.insert(proxy.name.clone(), listener.url("http").into());
        onward.push(listener);
    }
    let mut announcement = vec![
        (
            "url",
            listener
                .url(if agent.tls.is_some() { "https" } else { "http" })
                .into(),
        ),
        (
            "channel_key",
            agent.endpoints.callee().public_key().to_string().into(),
        ),
        (
            "signer",
            agent.endpoints.callee().signer().to_string().into(),
        ),
    ];
    announcement.extend((!onward.is_empty()).then_some(("onward", Value::Object(onward_urls))));

    process.run(agent, command_line, announcement, |current| {
        // A reload keeps the onward agents in their order.
        let serve_onward = |(index, listener): (usize, Listener)| {
            let current = Arc::clone(current);
            listener.serve(
                ProxySite(move || Arc::clone(&current.load().onward[index])),
                &shared,
            )
        };
        Ok(Servers {
            onward: onward
                .into_iter()
                .enumerate()
                .map(serve_onward)
                .collect::<Result<_>>()?,
            main: listener.serve(AgentSite(Arc::clone(current)), &shared)?,
        })
    })
}

fn load_handler(
    arguments: &Arguments,
    interpreter: Option<&dyn Interpreter>,
) -> Result<Option<Handler>> {
    match (&arguments.handler, interpreter) {
        (None, _) => Ok(None),
        (Some(name), Some(python)) => python.load(name, arguments.max_concurrent_tasks).map(Some),
        (Some(_), None) => Err(Failure::invalid(
            "a handler (MODULE:FUNCTION) needs Python, and this binary has none: use the ca2a-response \
             that comes with the Python package, or put your server behind --upstream",
        )),
    }
}

async fn open_redis(arguments: &Arguments) -> Result<Option<Arc<RedisStore>>> {
    let Some(url) = arguments
        .store
        .as_deref()
        .filter(|store| *store != "memory")
    else {
        return Ok(None);
    };
    let store = RedisStore::new(url, &arguments.namespace)
        .map_err(|error| Failure::invalid(format_args!("the store is memory or Redis; {error}")))?;
    match store.check().await {
        Ok(()) => {}
        Err(error @ RedisError::Permission(_)) => return Err(Failure::invalid(error)),
        // It may come up later. Until then readiness says so.
        Err(error) => tracing::warn!("{error}, so calls fail until the store answers"),
    }
    Ok(Some(Arc::new(store)))
}

impl Site for AgentSite {
    fn respond(
        &self,
        _: &Arc<Peer>,
        request: Request<Incoming>,
    ) -> BoxFuture<'static, Response<Body>> {
        let agent = self.0.load_full();
        Box::pin(async move { agent.respond(request).await })
    }

    fn tls(&self) -> Option<TlsAcceptor> {
        self.0.load().tls.clone()
    }

    fn write_timeout(&self) -> Duration {
        self.0.load().arguments.write_timeout
    }
}
