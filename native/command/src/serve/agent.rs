//! All that one reading of `serve`'s settings makes.

use std::sync::Arc;

use bytes::Bytes;
use ca2a_response::VerifyingKey;
use ca2a_response_tokio::callee::{
    Callee, Gateway, GatewayOptions, RedisStore, Reply, Settings, Task, Users,
};
use ca2a_response_tokio::{Attester, Body, BoxError};
use http::{Request, Response, StatusCode};
use percent_encoding::percent_decode_str;
use tokio_rustls::TlsAcceptor;
use tower_service::Service;

use super::upstream::Upstream;
use super::{Arguments, Handler, callee_settings, tls};
use crate::command_line::Command;
use crate::failure::{Failure, Naming, Result};
use crate::grants::Grants;
use crate::proxy::Proxy;
use crate::settings::CommandLine;
use crate::sidecar::{Shared, Sidecar, messages};
use crate::{files, key_files};

/// What a reload keeps.
pub(super) struct Lasting {
    pub handler: Option<Handler>,
    pub redis: Option<Arc<RedisStore>>,
    pub grants: Arc<Grants>,
    pub shared: Arc<Shared>,
}

pub(super) struct Agent {
    pub arguments: Arguments,
    pub endpoints: Endpoints,
    pub tls: Option<TlsAcceptor>,
    pub onward: Vec<Arc<Proxy>>,
    attester: Option<Arc<dyn Attester>>,
    lasting: Arc<Lasting>,
}

pub(super) enum Endpoints {
    Handler(Callee),
    Gateway(Gateway, Upstream),
}

impl Agent {
    pub(super) fn new(
        arguments: Arguments,
        lasting: Arc<Lasting>,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let key = arguments.tls_key.as_deref();
        let tls = (arguments.tls_cert.as_deref())
            .map(|chain| tls::acceptor(chain, key.unwrap_or(chain)))
            .transpose()?;
        let onward = onward_proxies(&arguments, &lasting, earlier)?;
        let mut settings = callee_settings::read(&arguments, &lasting)?;
        let attester = match earlier {
            Some(earlier) if arguments.attest.can_keep(&earlier.arguments.attest) => {
                earlier.attester.clone()
            }
            _ => arguments.attest.attester()?,
        };
        if let Some(attester) = &attester {
            settings = settings.attester(Arc::clone(attester));
        }
        if let Some(earlier) = earlier {
            settings = settings.replacing(earlier.endpoints.callee());
        }
        // Last, since a callee that replaces another has changed their keys once it is made.
        let endpoints = Endpoints::new(settings, &arguments, &lasting)?;
        Ok(Self {
            arguments,
            endpoints,
            tls,
            onward,
            attester,
            lasting,
        })
    }

    pub(super) async fn respond<B>(&self, request: Request<B>) -> Response<Body>
    where
        B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
    {
        let is_probe =
            percent_decode_str(request.uri().path()).eq(self.arguments.health_path.bytes());
        let Ok(response) = match &self.endpoints {
            Endpoints::Handler(callee) => callee.clone().call(request).await,
            Endpoints::Gateway(gateway, _) => gateway.clone().call(request).await,
        };
        match &self.endpoints {
            Endpoints::Gateway(_, upstream)
                if is_probe && response.status() == StatusCode::OK && !upstream.is_up().await =>
            {
                messages::status(503, "the upstream cannot be reached")
            }
            _ => response,
        }
    }
}

impl Sidecar for Agent {
    fn reloaded(&self, command_line: &CommandLine) -> Result<Self> {
        let Command::Serve(arguments) = command_line.parse()?.command else {
            return Err(Failure::invalid("the subcommand has changed"));
        };
        arguments.check()?;
        self.arguments.check_reload(&arguments)?;
        Self::new(*arguments, Arc::clone(&self.lasting), Some(self))
    }

    async fn is_ready(&self) -> bool {
        match Request::get(&self.arguments.health_path).body(Body::default()) {
            Ok(probe) => self.respond(probe).await.status() == StatusCode::OK,
            Err(_) => false,
        }
    }

    fn callee(&self) -> Option<&Callee> {
        Some(self.endpoints.callee())
    }
}

impl Endpoints {
    fn new(mut settings: Settings, arguments: &Arguments, lasting: &Lasting) -> Result<Self> {
        if let Some(url) = &arguments.upstream {
            let grants = (!arguments.tables.onward.is_empty()).then(|| Arc::clone(&lasting.grants));
            let upstream = Upstream::new(url, &arguments.gateway, grants, &lasting.shared)?;
            let gateway = Gateway::new(settings, gateway_options(arguments)?, upstream.clone())?;
            return Ok(Self::Gateway(gateway, upstream));
        }
        let Some(Handler { runner, threads }) = &lasting.handler else {
            return Ok(Self::Handler(Callee::new(settings, echo)?));
        };
        if let Some(threads) = threads.filter(|_| arguments.max_concurrent_tasks.is_none()) {
            settings.options.fit_threads(threads);
        }
        Ok(Self::Handler(Callee::with_runner(
            settings,
            Arc::clone(runner),
        )?))
    }

    pub(super) fn callee(&self) -> &Callee {
        match self {
            Self::Handler(callee) => callee,
            Self::Gateway(gateway, _) => gateway.callee(),
        }
    }
}

async fn echo(task: Task) -> Result<Reply, BoxError> {
    // Anyone on the path could read the reply to a base call.
    Ok(match task.sealed {
        true => Reply::sealed(std::mem::take(&mut *task.payload.unwrap_or_default())),
        false => Reply::accepted(),
    })
}

fn gateway_options(arguments: &Arguments) -> Result<GatewayOptions> {
    let given = &arguments.gateway;
    let user =
        (given.user.as_deref()).map(|user| key_files::public("--user", user, VerifyingKey::parse));
    let users = user.transpose()?.map_or(Users::Many, Users::One);
    let mut options = GatewayOptions::new(arguments.capability.concat(), users);
    options.rules = arguments.tables.rules.clone();
    options.public_paths = given.public_path.clone();
    options.public_card = given.public_card.as_deref().map(files::read).transpose()?;
    options.allow_push_notifications = given.allow_push_notifications;
    Ok(options)
}

fn onward_proxies(
    arguments: &Arguments,
    lasting: &Lasting,
    earlier: Option<&Agent>,
) -> Result<Vec<Arc<Proxy>>> {
    let mut earlier = earlier.into_iter().flat_map(|agent| &agent.onward);
    let proxies = arguments
        .tables
        .onward
        .iter()
        .cloned()
        .map(|(name, route)| {
            let table = format!("[onward.{name}]");
            let proxy = match earlier.next() {
                Some(earlier) => earlier.reloaded(route),
                None => Proxy::new(
                    name,
                    route,
                    Some(Arc::clone(&lasting.grants)),
                    &lasting.shared,
                ),
            };
            proxy.map(Arc::new).naming(table)
        });
    proxies.collect()
}
