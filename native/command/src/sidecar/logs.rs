//! What a sidecar writes to standard error: one line for each event, as text or as JSON.

use std::fmt;

use ca2a_response::callee::DeliveryRecord;
use ca2a_response_tokio::Seldom;
use jiff::Timestamp;
use serde_json::Value;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, SubscriberExt};

use crate::output::text::{self, shortened, word};
use crate::output::{Fields, show_aside};

const RECORDS_OF_STRANGERS: u32 = 60;
const TOO_MANY_STRANGERS: &str = "only 60 requests a minute from unknown senders are logged";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

impl LogFormat {
    /// From now on, `tracing` writes in this format.
    pub fn install(self) {
        // Other crates' events may quote a peer.
        let ours = Targets::new().with_target("ca2a_response", Level::INFO);
        // A program that runs the command within itself may have a subscriber of its own.
        _ = tracing::subscriber::set_global_default(
            tracing_subscriber::registry().with(ours).with(self),
        );
    }
}

pub(crate) struct Log {
    format: LogFormat,
    records_of_strangers: Seldom,
    warnings: Seldom,
}

impl Log {
    /// From now on, `tracing` writes in this format.
    pub fn install(format: LogFormat) -> Self {
        format.install();
        Self {
            format,
            records_of_strangers: Seldom::new(RECORDS_OF_STRANGERS),
            warnings: Seldom::default(),
        }
    }

    /// For what anyone can provoke.
    pub fn warn_seldom(&self, sentence: &'static str) {
        if self.allows(sentence) {
            tracing::warn!("{sentence}");
        }
    }

    pub fn allows(&self, topic: &'static str) -> bool {
        self.warnings.allows(topic)
    }

    pub fn write_record(&self, record: &DeliveryRecord) {
        if record.subject.is_none() && !self.records_of_strangers.allows("") {
            return self.warn_seldom(TOO_MANY_STRANGERS);
        }
        let fields = fields_of(record);
        if self.format == LogFormat::Json {
            return write_json(fields);
        }
        let mut line = now();
        for (name, value) in fields {
            match value {
                Value::Null => {}
                Value::String(text) => line.extend([" ", name, "=", &word(&text)]),
                number => line.extend([" ", name, "=", &number.to_string()]),
            }
        }
        show_aside(&line);
    }
}

impl<S: Subscriber> Layer<S> for LogFormat {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut message = String::new();
        event.record(&mut |_: &Field, value: &dyn fmt::Debug| message += &format!("{value:?}"));
        let level = match *event.metadata().level() {
            Level::ERROR => "error",
            Level::WARN => "warning",
            _ => "info",
        };
        match self {
            Self::Json => write_json(vec![("level", level.into()), ("message", message.into())]),
            // A Python handler's traceback has several lines.
            Self::Text => {
                let message =
                    text::escaped_unless(&message, |c| c == '\n' || text::is_printable(c));
                show_aside(&format!("ca2a-response: {message}"));
            }
        }
    }
}

fn fields_of(record: &DeliveryRecord) -> Fields {
    let text = |text: &Option<String>| text.as_deref().map(shortened).into();
    vec![
        ("outcome", record.outcome.as_str().into()),
        ("stage", record.stage.map(|stage| stage.as_str()).into()),
        ("code", text(&record.code)),
        ("user", record.user.map(|key| key.to_string()).into()),
        ("subject", record.subject.map(|key| key.to_string()).into()),
        ("credential_id", text(&record.credential_id)),
        ("capability", text(&record.capability)),
        ("record_id", text(&record.record_id)),
        (
            "request_sha256",
            record.request_sha256.map(hex::encode).into(),
        ),
        (
            "parent_request_sha256",
            record.parent_request_sha256.map(hex::encode).into(),
        ),
        ("http_method", text(&record.http_method)),
        ("http_status", record.http_status.into()),
        (
            "duration",
            (record.duration.as_micros() as f64 / 1e6).into(),
        ),
    ]
}

fn write_json(mut fields: Fields) {
    fields.insert(0, ("time", now().into()));
    show_aside(&text::json_object(&fields));
}

fn now() -> String {
    format!("{:.3}", Timestamp::now())
}
