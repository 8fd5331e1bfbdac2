//! `proxy`, and the listeners with which `serve` calls onward: each request becomes a sealed call.

mod documents;
mod exchange;
mod failures;
mod guard;
mod identity_files;
mod local_user;
mod route;

use std::sync::Arc;

use arc_swap::ArcSwap;
use ca2a_response_tokio::Body;
use ca2a_response_tokio::callee::Callee;
use futures_util::future::BoxFuture;
use http::{Request, Response};
use hyper::body::Incoming;

pub(crate) use self::route::{Proxy, Route};
use crate::command_line::Command;
use crate::failure::{Failure, Result};
use crate::output::Output;
use crate::settings::CommandLine;
use crate::sidecar::server::{Peer, Site};
use crate::sidecar::{OperatingOptions, Process, Servers, Sidecar, refuse_changes};

/// Let an HTTP client in any language make sealed calls to one agent.
///
/// It prints its own URL, to use in place of the agent's, and serves until it is interrupted. Only
/// your own user's programs may call through it.
///
/// It refuses requests for other hosts, from web pages of other origins, and for a WebSocket. It
/// reads its key and chain again when they change, and keeps the old ones while the new ones are
/// bad. It logs each failed call, but never a path, a header or a body. A --header goes on the
/// outer requests, and is not sealed.
///
/// Its root stands for the agent's URL, and it points these URLs at itself. An A2A card keeps its
/// JSON-RPC and HTTP+JSON interfaces, and loses the others and its signatures. A card that has no
/// such interface, or is not a JSON object of at most 1 MiB, gives a 424. A redirect that leaves
/// the agent's URL has its Location renamed to ca2a-refused-location, so that the client does not
/// follow it. The proxy cannot see that a request follows a redirect. If that one fails, a repeat
/// of the first is stopped only if it says that it is a retry.
///
/// It also rewrites MCP's endpoint event and OAuth's discovery: `resource_metadata` in
/// WWW-Authenticate, and the `resource` and the agent's own URLs in that metadata. An issuer whose
/// metadata the agent serves counts as the agent, and the redirect that ends its login is passed
/// on. The client reaches any other issuer directly.
///
/// A receipt is saved before the client gets the end of its response, whose ca2a-request-sha256
/// header names the file. If a client leaves a stream, there is a receipt only if the call ends
/// within 2 seconds. --save-http-records adds DIGEST.request and DIGEST.response. No body is saved,
/// and a card that was rewritten no longer matches its receipt.
#[derive(clap::Args)]
#[command(mut_arg("key", |key| key.required(true)), mut_arg("chain", |chain| chain.required(true)))]
pub(crate) struct Arguments {
    #[command(flatten)]
    route: Route,
    #[command(flatten)]
    operating: OperatingOptions,
}

struct Standalone {
    proxy: Arc<Proxy>,
    operating: OperatingOptions,
}

/// Finds the current proxy for each request.
pub(crate) struct ProxySite<F>(pub F);

pub(crate) fn run(arguments: Arguments, command_line: CommandLine, output: Output) -> Result<u8> {
    let Arguments { route, operating } = arguments;
    let process = Process::new(&operating, output)?;
    let shared = Arc::clone(&process.shared);
    let proxy = Arc::new(Proxy::new(String::new(), route, None, &shared)?);
    let listener = proxy.listen()?;
    let announcement = vec![("url", listener.url("http").into())];
    process.run(
        Standalone { proxy, operating },
        command_line,
        announcement,
        |current: &Arc<ArcSwap<_>>| {
            let current = Arc::clone(current);
            let site = ProxySite(move || Arc::clone(&current.load().proxy));
            Ok(Servers {
                main: listener.serve(site, &shared)?,
                onward: Vec::new(),
            })
        },
    )
}

impl Sidecar for Standalone {
    fn reloaded(&self, command_line: &CommandLine) -> Result<Self> {
        let Command::Proxy(arguments) = command_line.parse()?.command else {
            return Err(Failure::invalid("the subcommand has changed"));
        };
        let Arguments { route, operating } = *arguments;
        refuse_changes(self.operating.changes(&operating))?;
        Ok(Self {
            proxy: Arc::new(self.proxy.reloaded(route)?),
            operating,
        })
    }

    async fn is_ready(&self) -> bool {
        self.proxy.has_current_chain()
    }

    fn callee(&self) -> Option<&Callee> {
        None
    }
}

impl<F: Fn() -> Arc<Proxy> + Send + Sync + 'static> Site for ProxySite<F> {
    fn respond(
        &self,
        peer: &Arc<Peer>,
        request: Request<Incoming>,
    ) -> BoxFuture<'static, Response<Body>> {
        Box::pin(exchange::serve(self.0(), Arc::clone(peer), request))
    }
}
