//! Counts for Prometheus. Every label comes from a fixed set, or from the settings.

use std::time::Duration;

use ca2a_response::callee::DeliveryRecord;
use ca2a_response::{CallError, Stage};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

pub(super) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labelled<M> = Family<Vec<(&'static str, String)>, M>;

pub(crate) struct Metrics {
    registry: Registry,
    deliveries: Labelled<Counter>,
    delivery_seconds: Histogram,
    responses: Labelled<Counter>,
    calls: Labelled<Counter>,
    call_seconds: Labelled<Histogram>,
    connections: Gauge,
    reloads: Labelled<Counter>,
}

/// An open connection.
pub(super) struct Counted(Gauge);

impl Metrics {
    pub(super) fn new() -> Self {
        let mut registry = Registry::with_prefix("ca2a");
        let all = &mut registry;
        Self {
            deliveries: add(
                all,
                "deliveries",
                "Tasks that came in, by how they ended",
                Family::default(),
            ),
            delivery_seconds: add(
                all,
                "delivery_duration_seconds",
                "The time that they took",
                seconds(),
            ),
            responses: add(
                all,
                "upstream_responses",
                "The upstream's responses to them, by class",
                Family::default(),
            ),
            calls: add(
                all,
                "calls",
                "Calls that went out, by how they ended",
                Family::default(),
            ),
            call_seconds: add(
                all,
                "call_duration_seconds",
                "The time that they took",
                Family::new_with_constructor(seconds as fn() -> _),
            ),
            connections: add(
                all,
                "open_connections",
                "Connections to any of our ports",
                Gauge::default(),
            ),
            reloads: add(
                all,
                "reloads",
                "Reloads, by their result",
                Family::default(),
            ),
            registry,
        }
    }

    pub fn count_delivery(&self, record: &DeliveryRecord) {
        // A handler can make up any number of codes.
        let code = record
            .code
            .clone()
            .filter(|_| record.stage != Some(Stage::Handler));
        let labels = vec![
            ("outcome", record.outcome.as_str().into()),
            ("stage", record.stage.map_or("", Stage::as_str).into()),
            ("code", code.unwrap_or_default()),
        ];
        self.deliveries.get_or_create(&labels).inc();
        self.delivery_seconds.observe(record.duration.as_secs_f64());
        if let Some(status) = record.http_status {
            (self
                .responses
                .get_or_create(&vec![("class", format!("{}xx", status / 100))]))
            .inc();
        }
    }

    /// `agent` is the name of an onward agent, if it has one.
    pub fn count_call(&self, agent: &str, failure: Option<&CallError>, time: Duration) {
        let mut labels = vec![("agent", agent.into())];
        self.call_seconds
            .get_or_create(&labels)
            .observe(time.as_secs_f64());
        labels.push((
            "outcome",
            failure.map_or("accepted", CallError::outcome).into(),
        ));
        let reason = failure.and_then(CallError::reason);
        labels.push(("reason", reason.map_or("", |reason| reason.as_str()).into()));
        self.calls.get_or_create(&labels).inc();
    }

    pub(super) fn count_connection(&self) -> Counted {
        self.connections.inc();
        Counted(self.connections.clone())
    }

    pub(super) fn count_reload(&self, has_succeeded: bool) {
        let result = if has_succeeded { "applied" } else { "refused" };
        self.reloads
            .get_or_create(&vec![("result", result.into())])
            .inc();
    }

    pub(super) fn text(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        _ = encode(&mut text, &self.registry);
        text
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.dec();
    }
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

/// From a millisecond to about four minutes.
fn seconds() -> Histogram {
    Histogram::new(exponential_buckets(0.001, 4.0, 10))
}
