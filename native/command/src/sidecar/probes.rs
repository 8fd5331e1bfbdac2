//! The port on which a supervisor watches the process.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use arc_swap::ArcSwap;
use ca2a_response_tokio::Body;
use futures_util::future::BoxFuture;
use http::{Request, Response};
use hyper::body::Incoming;

use super::server::{Listener, Peer, Site};
use super::{Shared, Sidecar, messages, metrics};
use crate::failure::Result;

struct Probes<S> {
    current: Arc<ArcSwap<S>>,
    shared: Arc<Shared>,
}

/// It answers for as long as the process lives.
pub(super) fn start<S: Sidecar>(
    listener: Listener,
    current: &Arc<ArcSwap<S>>,
    shared: &Arc<Shared>,
) -> Result<()> {
    let probes = Probes {
        current: Arc::clone(current),
        shared: Arc::clone(shared),
    };
    listener.serve(probes, shared).map(drop)
}

impl<S: Sidecar> Site for Probes<S> {
    fn respond(
        &self,
        _: &Arc<Peer>,
        request: Request<Incoming>,
    ) -> BoxFuture<'static, Response<Body>> {
        let (sidecar, shared) = (self.current.load_full(), Arc::clone(&self.shared));
        Box::pin(async move {
            match request.uri().path() {
                "/metrics" => messages::whole(
                    200,
                    Vec::new(),
                    metrics::CONTENT_TYPE,
                    shared.metrics.text(),
                ),
                "/livez" => messages::status(200, "ok"),
                "/readyz" if shared.is_stopping.load(Ordering::Relaxed) => {
                    messages::status(503, "stopping")
                }
                "/readyz" if sidecar.is_ready().await => messages::status(200, "ok"),
                "/readyz" => messages::status(503, "not ready"),
                _ => messages::status(404, "not found"),
            }
        })
    }
}
