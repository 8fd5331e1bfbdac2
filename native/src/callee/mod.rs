//! The side that answers calls, as tower services.
//!
//! A [`Callee`] gives each task to a function, and a [`Gateway`] gives each sealed HTTP request to
//! another service. Both serve every path of an agent, so mount one in axum with `fallback_service`,
//! or below a prefix with `nest_service`.
//!
//! ```
//! use std::sync::Arc;
//!
//! use axum::{Extension, Router, routing::get};
//! use ca2a_response::VerifyingKey;
//! use ca2a_response_tokio::BoxError;
//! use ca2a_response_tokio::callee::{Callee, Gateway, GatewayOptions, Reply, Settings, Task, Users};
//!
//! fn agents(root: VerifyingKey) -> Result<Router, BoxError> {
//!     let counter = Callee::new(Settings::new([root], ["count"]), async |task: Task| {
//!         let bytes = task.payload.map_or(0, |payload| payload.len());
//!         Ok(Reply::sealed(bytes.to_string()))
//!     })?;
//!
//!     let who = async |Extension(task): Extension<Arc<Task>>| task.request.user.to_string();
//!     let app = Router::new().route("/who", get(who));
//!     let options = GatewayOptions::new("agent", Users::Many);
//!     let gateway = Gateway::new(Settings::new([root], ["agent"]), options, app)?;
//!
//!     println!("pin {} and {}", counter.public_key(), gateway.callee().public_key());
//!     Ok(Router::new().nest_service("/counter", counter).nest_service("/app", gateway))
//! }
//! ```
//!
//! A stream, and a gateway's app, are dropped when the caller leaves. Your HTTP server must limit
//! the time for headers and for idle connections.

mod activity;
mod driver;
mod functions;
mod gateway;
mod handler;
mod redis;
mod settings;

use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use ca2a_response::callee::{self as core, RequestHead, Step};
pub use ca2a_response::callee::{GatewayOptions, InvalidConfiguration, Rate, Rule, Task, Users};
use ca2a_response::revocation::InvalidRevocation;
use ca2a_response::{ChannelKey, ChannelPublicKey, VerifyingKey};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::header::{CONTENT_LENGTH, ORIGIN};
use http::{Request, Response};
use percent_encoding::percent_decode_str;
use tower_service::Service;

use self::activity::Activity;
#[doc(hidden)]
pub use self::activity::Turn;
use self::driver::Driver;
use self::functions::Functions;
pub use self::gateway::{AppUnreachable, Gateway};
#[doc(hidden)]
pub use self::handler::{Answers, Runner};
pub use self::handler::{Denial, Reply};
pub use self::redis::{RedisError, RedisStore};
pub use self::settings::{Settings, Store};
use crate::outlet::{self, Outlet};
use crate::{Body, BoxError};

/// An agent's endpoints: a service that admits tasks, and gives each to its handler once. Clones
/// share everything.
#[derive(Clone)]
pub struct Callee(Arc<Host>);

struct Host {
    core: core::Callee,
    functions: Functions,
    runner: Arc<dyn Runner>,
    activity: Arc<Activity>,
}

impl Callee {
    /// `handler` runs in a tokio task of its own, and to its end even if the caller leaves. To deny
    /// a task, it fails with a [`Denial`]. Of any other error or a panic, the caller learns nothing.
    pub fn new<F>(
        settings: Settings,
        handler: impl Fn(Task) -> F + Send + Sync + 'static,
    ) -> Result<Self, InvalidConfiguration>
    where
        F: Future<Output = Result<Reply, BoxError>> + Send + 'static,
    {
        Self::with_runner(settings, Arc::new(handler::Function(Arc::new(handler))))
    }

    #[doc(hidden)]
    pub fn with_runner(
        settings: Settings,
        runner: Arc<dyn Runner>,
    ) -> Result<Self, InvalidConfiguration> {
        let Settings {
            options,
            functions,
            earlier,
        } = settings;
        let (core, activity) = match earlier {
            Some(Self(earlier)) => (
                earlier.core.reconfigured(options)?,
                Arc::clone(&earlier.activity),
            ),
            None => {
                let core = core::Callee::new(options)?;
                (core.clone(), Arc::new(Activity::new(core)))
            }
        };
        Ok(Self(Arc::new(Host {
            core,
            functions,
            runner,
            activity,
        })))
    }

    /// The key that handshakes offer now, for callers to pin.
    pub fn public_key(&self) -> ChannelPublicKey {
        self.0.core.public_key()
    }

    /// The key that signs receipts and gets grants. It changes with the channel key.
    pub fn signer(&self) -> VerifyingKey {
        self.0.core.signer()
    }

    /// Offers `key` from now on. Calls that began under the old key are still served.
    pub fn rotate_key(&self, key: ChannelKey) {
        self.0.core.rotate_key(key);
    }

    /// Adds the statements of a newer snapshot. Those that were known stay.
    pub fn update_revocations(&self, snapshot: &[u8]) -> Result<(), InvalidRevocation> {
        self.0.core.update_revocations(snapshot)
    }

    /// For a shutdown: denies each task that has no turn, so that it can go to another agent.
    pub fn stop_queueing(&self) {
        self.0.core.stop_queueing();
        self.0.activity.wake_due();
    }

    /// How many requests are being served, with those whose handler has outlived its caller.
    pub fn requests_in_progress(&self) -> usize {
        self.0.activity.requests.len()
    }

    /// Waits until there are none.
    pub async fn until_idle(&self) {
        self.0.activity.requests.wait().await;
    }

    /// Gives the request back if it is for one of a gateway's public paths.
    async fn serve(self, request: Request<Body>) -> Result<Response<Body>, Request<Body>> {
        self.0.activity.pace(&request).await;
        let (delivery, step) = self.receive(&request);
        if matches!(step, Step::Public) {
            return Err(request);
        }
        // A task of its own, since a server drops this future as soon as the caller leaves.
        let (outlet, response) = Outlet::new();
        tokio::spawn(Driver::new(self.0, delivery, request.into_body(), outlet).drive(step));
        Ok(response.await)
    }

    fn receive(&self, request: &Request<Body>) -> (core::Delivery, Step) {
        let header = |name| {
            Some(String::from_utf8_lossy(
                request.headers().get(name)?.as_bytes(),
            ))
        };
        self.0.core.receive(&RequestHead {
            method: request.method().as_str(),
            path: &percent_decode_str(request.uri().path()).decode_utf8_lossy(),
            query: request.uri().query().unwrap_or_default(),
            origin: header(ORIGIN).as_deref(),
            content_length: header(CONTENT_LENGTH).as_deref(),
        })
    }
}

impl<B> Service<Request<B>> for Callee
where
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let served = self.clone().serve(request.map(Body::new));
        served
            .map(|served| Ok(served.unwrap_or_else(|_| outlet::broken())))
            .boxed()
    }
}

impl fmt::Debug for Callee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.core.fmt(f)
    }
}
