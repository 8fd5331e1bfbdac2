//! The callee's state machine, in terms of shapes.

use std::sync::{Arc, Mutex};

use super::shapes::{
    AdmittedTaskFields, CalleeFields, DeliveryAnswer, DeliveryStep, GatewayFields, HeadFields,
    HeaderFields, InnerRequestFields, RecordFields, RedisConstants, ReportFields,
    TaskRequestFields,
};
use super::values::{StoreWords, Timespan};
use crate::callee::{
    ATTESTER_TIMEOUT, Answer, Callee, CalleeOptions, DeliveryRecord, GatewayOptions,
    InvalidConfiguration, Notice, Policy, REDIS_SCRIPT, Request, RequestHead, STORE_TIMEOUT,
    SealedOptions, Step, StreamingAnswer, StreamingDelivery, StreamingStep, Task, Users,
};
use crate::clock::Clock;
use crate::process::lock;
use crate::sealed::{InnerRequest, InnerResponse, http};

pub fn redis_constants() -> RedisConstants {
    RedisConstants {
        script: REDIS_SCRIPT.into(),
        default_namespace: "default".into(),
    }
}

pub fn new_callee(
    given: CalleeFields,
    clock: Arc<dyn Clock>,
) -> Result<Callee, InvalidConfiguration> {
    let issuers = given.trusted_issuers.iter().map(|key| key.parse());
    let policy = (given.capabilities).map_or(Policy::Host, Policy::Capabilities);
    let mut defaults = CalleeOptions::new(issuers.collect::<Result<_, _>>()?, policy, clock);
    let time = |given: Option<Timespan>, default| given.map_or(default, |time| time.0);
    if given.has_little_memory {
        defaults.fit_small_host();
    }
    let sealed = &defaults.sealed;
    Callee::new(CalleeOptions {
        max_depth: given.max_depth.unwrap_or(defaults.max_depth),
        attest: given.attest,
        require_caller_attestation: (given.require_caller_attestation)
            .map(|name| name.parse())
            .transpose()?,
        caller_trust: given.caller_trust,
        channel_key: given.channel_key,
        previous_channel_keys: given.previous_channel_keys,
        challenge_secret: given.challenge_secret,
        challenge_lifetime: time(given.challenge_lifetime, defaults.challenge_lifetime),
        store: given.store,
        store_capacity: given.store_capacity.unwrap_or(defaults.store_capacity),
        duplicate_wait: time(given.duplicate_wait, defaults.duplicate_wait),
        read_timeout: time(given.read_timeout, defaults.read_timeout),
        max_concurrent_tasks: given.max_concurrent_tasks,
        queue_timeout: time(given.queue_timeout, defaults.queue_timeout),
        payload_budget: given.payload_budget.unwrap_or(defaults.payload_budget),
        ask_for_revocations: given.ask_for_revocations,
        max_revocation_staleness: given.max_revocation_staleness.map(|time| time.0),
        health_path: given.health_path,
        legacy: given.legacy,
        cors_origins: given.cors_origins,
        sealed: SealedOptions {
            calls: given.sealed.map_or(Ok(sealed.calls), |name| name.parse())?,
            max_payload_bytes: given.max_payload_bytes.unwrap_or(sealed.max_payload_bytes),
            upload_timeout: time(given.upload_timeout, sealed.upload_timeout),
            write_timeout: time(given.write_timeout, sealed.write_timeout),
        },
        gateway: given.gateway.map(TryInto::try_into).transpose()?,
        ..defaults
    })
}

impl TryFrom<GatewayFields> for GatewayOptions {
    type Error = InvalidConfiguration;

    fn try_from(given: GatewayFields) -> Result<Self, InvalidConfiguration> {
        Ok(Self {
            capability: given.capability,
            users: Users::choose(given.user.as_deref(), given.many_users)?,
            screen: given.screen,
            public_paths: given.public_paths,
            public_card: given.public_card,
            allow_push_notifications: given.allow_push_notifications,
        })
    }
}

/// Whether a response from an upstream server shows where its body ends. If not, the body of a
/// server that died looks whole.
pub fn shows_its_end(method: &str, status: u16, headers: &[HeaderFields]) -> bool {
    let frames = |HeaderFields { name, value }: &HeaderFields| match name.as_str() {
        "transfer-encoding" => value.trim().to_ascii_lowercase().ends_with("chunked"),
        name => name == "content-length",
    };
    method == "HEAD" || matches!(status, 204 | 304) || headers.iter().any(frames)
}

/// The part of a request's `path` below the agent's base URL.
///
/// Most servers put `mount` in front of the path, and some leave it out. A mount such as `/ca2a`
/// is also how the protocol's own paths begin.
pub fn path_below<'a>(mount: &str, path: &'a str) -> &'a str {
    (path.strip_prefix(mount.trim_end_matches('/')))
        .filter(|rest| rest.starts_with('/') && !crate::callee::is_protocol_path(path))
        .unwrap_or(path)
}

/// What a relay passes on of a message's headers, whose names are lowercase: none that belongs to
/// one connection, or says who is calling or through what. `None` if one is malformed.
pub fn relayed_headers(headers: Vec<HeaderFields>) -> Option<Vec<HeaderFields>> {
    let headers = http::end_to_end(headers.into_iter().map(Into::into).collect()).ok()?;
    let is_relayed = |name: &str| !http::is_identity_header(name) && !http::is_route_header(name);
    let relayed = headers.into_iter().filter(|(name, _)| is_relayed(name));
    Some(relayed.map(Into::into).collect())
}

/// A [`StreamingDelivery`] that a host's threads can share.
pub struct HostDelivery(Mutex<Option<StreamingDelivery>>);

impl HostDelivery {
    pub fn start(callee: &Callee, head: &HeadFields) -> (Self, DeliveryStep) {
        let (delivery, step) = callee.receive_streaming(&RequestHead {
            method: &head.method,
            path: &head.path,
            query: &head.query,
            origin: head.origin.as_deref(),
            content_length: head.content_length.as_deref(),
        });
        (Self(Mutex::new(Some(delivery))), step.into())
    }

    pub fn advance(&self, answer: DeliveryAnswer) -> DeliveryStep {
        let stream = |answer: StreamingAnswer<'_>| {
            let step = self.with(|delivery| delivery.advance(answer));
            step.unwrap_or(StreamingStep::Abort).into()
        };
        let advance = |answer: Answer<'_>| stream(answer.into());
        match answer {
            DeliveryAnswer::Body { body } => advance(Answer::Body(&body)),
            DeliveryAnswer::Stored { reply } => advance(Answer::Stored(reply.0)),
            DeliveryAnswer::Slept {} => advance(Answer::Slept),
            DeliveryAnswer::Evidence { evidence } => advance(Answer::Evidence(evidence.into())),
            DeliveryAnswer::Measurement { measurement } => {
                advance(Answer::Measurement(measurement))
            }
            DeliveryAnswer::Capabilities { allowed } => advance(Answer::Capabilities(allowed)),
            DeliveryAnswer::Handled { readable_data } => advance(Answer::Handled {
                readable_data: readable_data.as_deref(),
            }),
            DeliveryAnswer::Denied {
                status,
                code,
                message,
                detail,
            } => advance(Answer::ReadableDenial {
                status: status.0,
                code,
                message,
                detail: Some(&detail),
            }),
            DeliveryAnswer::Failed {} => advance(Answer::Failed),
            DeliveryAnswer::BodyBytes { bytes } => stream(StreamingAnswer::Bytes(&bytes.0)),
            DeliveryAnswer::BodyEnd {} => stream(StreamingAnswer::End),
            DeliveryAnswer::Done {} => stream(StreamingAnswer::Done),
            DeliveryAnswer::Response { status, headers } => {
                let (status, headers) = (status.0, headers.into_iter().map(Into::into).collect());
                stream(StreamingAnswer::Response(InnerResponse { status, headers }))
            }
            DeliveryAnswer::Item { bytes } => stream(StreamingAnswer::Item(bytes.0)),
            DeliveryAnswer::Quiet {} => stream(StreamingAnswer::Quiet),
            DeliveryAnswer::CallerLeft {} => stream(StreamingAnswer::CallerLeft),
        }
    }

    /// `None` if there is nothing to pass on.
    pub fn report(&self, wants_record: bool) -> Option<ReportFields> {
        let (record, notice) = self.with(|delivery| {
            let record = wants_record.then(|| delivery.record()).flatten();
            (record, delivery.take_notice())
        })?;
        let (unusable_result, advice) = match notice {
            Some(Notice::UnusableResult(why)) => (Some(why), None),
            Some(Notice::Advice(advice)) => (None, Some(advice.into())),
            None if record.is_none() => return None,
            None => (None, None),
        };
        Some(ReportFields {
            record: record.map(Into::into),
            unusable_result,
            advice,
        })
    }

    /// Lets another task start, for a host whose limit stands for its threads.
    pub fn end_turn(&self) {
        self.with(StreamingDelivery::end_turn);
    }

    /// Gives back all that the delivery holds, without waiting for a garbage collector.
    pub fn end(&self) {
        *lock(&self.0) = None;
    }

    fn with<T>(&self, work: impl FnOnce(&mut StreamingDelivery) -> T) -> Option<T> {
        lock(&self.0).as_mut().map(work)
    }
}

impl DeliveryAnswer {
    /// How many bytes the core will have to parse or seal, so that a host can tell long work from short.
    pub fn input_bytes(&self) -> usize {
        match self {
            Self::Body { body: json }
            | Self::Denied { detail: json, .. }
            | Self::Handled {
                readable_data: Some(json),
            } => json.len(),
            Self::BodyBytes { bytes } | Self::Item { bytes } => bytes.0.len(),
            _ => 0,
        }
    }
}

impl From<StreamingStep> for DeliveryStep {
    fn from(step: StreamingStep) -> Self {
        match step {
            StreamingStep::Common(step) => step.into(),
            StreamingStep::Read(timeout) => Self::Read {
                timeout: Timespan(timeout),
            },
            StreamingStep::Begin(response, timeout) => Self::Begin {
                status: response.status,
                headers: response.headers.into_iter().map(Into::into).collect(),
                body: response.body,
                timeout: Timespan(timeout),
            },
            StreamingStep::Wait(ticket, timeout) => Self::Wait {
                ticket,
                timeout: Timespan(timeout),
            },
            StreamingStep::RefreshRevocations(timeout) => Self::RefreshRevocations {
                timeout: Timespan(timeout),
            },
            StreamingStep::Start(task) => Self::Start { task: task.into() },
            StreamingStep::Poll(timeout) => Self::Poll {
                timeout: Timespan(timeout),
            },
            StreamingStep::Write(bytes, timeout) => Self::Write {
                bytes,
                timeout: Timespan(timeout),
            },
            StreamingStep::Finish => Self::Finish {},
            StreamingStep::Abort => Self::Abort {},
            StreamingStep::Screen(screened) => Self::Screen {
                request: screened.request.into(),
                http: screened.http.into(),
                body: screened.body,
            },
            StreamingStep::Public => Self::Public {},
        }
    }
}

impl From<Step> for DeliveryStep {
    fn from(step: Step) -> Self {
        match step {
            Step::ReadBody(timeout) => Self::ReadBody {
                timeout: Timespan(timeout),
            },
            Step::Store(command) => Self::Store {
                command: StoreWords(command),
                timeout: Timespan(STORE_TIMEOUT),
            },
            Step::Sleep(time) => Self::Sleep {
                time: Timespan(time),
            },
            Step::Attest(binding) => Self::Attest {
                binding: binding.into(),
                timeout: Timespan(ATTESTER_TIMEOUT),
            },
            Step::Appraise(offer) => Self::Appraise {
                offer: offer.into(),
            },
            Step::Authorize(request) => Self::Authorize {
                request: request.into(),
            },
            Step::Handle(task) => Self::Handle { task: task.into() },
            Step::Respond(response) => Self::Respond {
                status: response.status,
                headers: response.headers.into_iter().map(Into::into).collect(),
                body: response.body,
            },
        }
    }
}

impl From<Request> for TaskRequestFields {
    fn from(request: Request) -> Self {
        Self {
            subject: request.chain.leaf().subject.to_string(),
            chain: request.chain,
            capability: request.capability,
            record_id: request.record_id,
            parent_record_hash: request.parent_record_hash,
            caller_attestation: request.caller_attestation.as_str().into(),
            caller_measurement: request.caller_attestation.measurement().map(Into::into),
        }
    }
}

impl From<Task> for AdmittedTaskFields {
    fn from(task: Task) -> Self {
        Self {
            request: task.request.into(),
            effective_scope: task.effective_scope,
            record_hash: task.record_hash,
            payload: task.payload,
            unverified_message_bytes: task.unverified_message.into_bytes(),
            sealed: task.sealed,
            http: task.http.map(|http| (*http).into()),
        }
    }
}

impl From<InnerRequest> for InnerRequestFields {
    fn from(request: InnerRequest) -> Self {
        Self {
            path: request.path(),
            method: request.method,
            target: request.target,
            headers: request.headers.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<DeliveryRecord> for RecordFields {
    fn from(record: DeliveryRecord) -> Self {
        Self {
            outcome: record.outcome.as_str().into(),
            stage: record.stage.map(|stage| stage.as_str().into()),
            code: record.code,
            subject: record.subject.map(|subject| subject.to_string()),
            capability: record.capability,
            record_id: record.record_id,
            request_sha256: record.request_sha256.map(hex::encode),
            duration: Timespan(record.duration),
        }
    }
}
