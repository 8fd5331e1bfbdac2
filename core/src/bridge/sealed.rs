//! A sealed call's options, steps and answers, in terms of shapes.

use super::coding::{blame_coding, unread_coding};
use super::shapes::{
    AppRequestFields, CallAnswer, CallCompletion, CallStep, InnerResponseFields, RequestFields,
    SealedCallFields, SealedTaskFields,
};
use crate::caller::Caller;
use crate::failure::{Fault, Interruption, NotSent, Reason};
use crate::outcome::CallError;
use crate::sealed::{Answer, Call, InnerRequest, Options, Step, Task};
use crate::url::target_below;
use crate::{danger, encoding};

/// How a [`Caller`] starts one kind of sealed call.
pub(super) type Start = fn(&Caller, Task, Options) -> Result<(Call, Step), CallError>;

pub(super) struct SealedCall {
    pub(super) call: Call,
    read_limit: u64,
    /// Present while a reply that names a coding which is not read has given no output.
    unread_coding: Option<&'static str>,
}

impl SealedCall {
    pub(super) fn start(
        start: Start,
        caller: &Caller,
        task: Task,
        options: SealedCallFields,
    ) -> Result<(Self, CallStep), CallError> {
        let options = Options::from(options);
        let read_limit = whole_reply_limit(options.max_output_bytes);
        let (call, step) = start(caller, task, options)?;
        let call = Self {
            call,
            read_limit,
            unread_coding: None,
        };
        let step = call.shape_of(step);
        Ok((call, step))
    }

    pub(super) fn advance(&mut self, answer: CallAnswer) -> Result<CallStep, CallError> {
        let call = &mut self.call;
        let step = match answer {
            CallAnswer::Reply { status, body, .. } => call.advance(Answer::Reply {
                status: status.0,
                body: body.or_empty(),
            }),
            CallAnswer::Measurement { measurement } => {
                call.advance(Answer::Measurement(measurement))
            }
            CallAnswer::Evidence { evidence } => call.advance(Answer::Evidence(evidence.into())),
            CallAnswer::Signature { signature } => call.advance(Answer::Signature(&signature)),
            CallAnswer::Headers {
                status,
                content_type,
                content_encoding,
            } => {
                self.unread_coding = content_encoding.as_deref().and_then(unread_coding);
                call.advance(Answer::Headers {
                    status: status.0,
                    content_type: content_type.as_deref(),
                })
            }
            CallAnswer::BodyBytes { bytes } => call.advance(Answer::Bytes(&bytes.0)),
            CallAnswer::BodyEnd {} => call.advance(Answer::End),
            CallAnswer::Taken {} => {
                self.unread_coding = None;
                call.advance(Answer::Taken)
            }
            CallAnswer::Interrupted { interruption, .. } => call.abandon(interruption.into()),
        };
        match (step, self.unread_coding) {
            (Err(error), Some(sentence)) => Err(blame_coding(error, sentence)),
            (step, _) => Ok(self.shape_of(step?)),
        }
    }

    /// For a host that needs an error. An acceptance that had already arrived is reported as lost.
    pub(super) fn abandon(&mut self, interruption: Interruption) -> CallError {
        let outcome = self.call.abandon(interruption).err();
        outcome.unwrap_or_else(|| Fault::Other.lost().into())
    }

    fn shape_of(&self, step: Step) -> CallStep {
        match step {
            Step::Http(request) => crate::Step::Http(request).into(),
            Step::Appraise(offer) => crate::Step::Appraise(offer).into(),
            Step::Attest(binding) => crate::Step::Attest(binding).into(),
            Step::Sign(bytes) => crate::Step::Sign(bytes).into(),
            Step::Post(request) => CallStep::Post {
                request: RequestFields {
                    read_limit: self.read_limit,
                    ..request.into()
                },
            },
            Step::Read => CallStep::Read {},
            Step::Response(response, authentication) => CallStep::Output {
                response: Some(InnerResponseFields {
                    status: response.status,
                    headers: response.headers.into_iter().map(Into::into).collect(),
                    authentication: authentication.into(),
                }),
                items: Vec::new(),
            },
            Step::Items(items) => CallStep::Output {
                response: None,
                items,
            },
            Step::Done(reply) => CallStep::Done {
                completion: CallCompletion::SealedAccepted {
                    accepted: reply.accepted.into(),
                    items: reply.items,
                },
            },
        }
    }
}

/// How much of a sealed reply a transport that cannot stream may buffer: the output, its chunks'
/// overhead, and room for the verdict and padding. It fits every language's arrays.
fn whole_reply_limit(max_output_bytes: u64) -> u64 {
    let output = max_output_bytes.min(1 << 30);
    output + output / 64 + (4 << 20)
}

impl From<SealedCallFields> for Options {
    fn from(given: SealedCallFields) -> Self {
        let defaults = Self::default();
        Self {
            timeout: given.timeout.map(|time| time.0),
            idle_timeout: (given.idle_timeout).map_or(defaults.idle_timeout, |time| time.0),
            max_output_bytes: given.max_output_bytes.unwrap_or(defaults.max_output_bytes),
        }
    }
}

impl TryFrom<SealedTaskFields> for Task {
    type Error = NotSent;

    fn try_from(given: SealedTaskFields) -> Result<Self, NotSent> {
        let mut task = Self {
            payload: given.payload.map(|payload| payload.0),
            record_id: given.record_id,
            parent_record_hash: given.parent_record_hash,
            attest_caller: given.attest_caller,
            ..Self::new(given.capability)
        };
        if let Some(secrets) = given.fixed_secrets {
            let sentence = "the key seed and the session must be 32 bytes each";
            let read = |bytes: Vec<u8>| {
                (bytes.try_into()).map_err(|_| NotSent::new(Reason::InvalidInput, sentence))
            };
            danger::fix_sealed_secrets(&mut task, read(secrets.key_seed)?, read(secrets.session)?);
        }
        Ok(task)
    }
}

impl AppRequestFields {
    pub(super) fn into_task(self, task: Task, caller: &Caller) -> Result<Task, CallError> {
        let redirected_from =
            (self.redirected_from).and_then(|digest| encoding::from_lowercase_hex(&digest));
        let Some(target) = target_below(&self.base_url, &self.url) else {
            // The URL is not quoted, since a card or a redirect may have chosen it.
            let sentence =
                "the request's URL is not at or below the agent's, so it cannot be sealed";
            let error = NotSent::new(Reason::InvalidUrl, sentence).into();
            return Err(caller.after_redirect(redirected_from, error));
        };
        let http = Some(InnerRequest {
            method: self.method,
            target,
            headers: self.headers.into_iter().map(Into::into).collect(),
        });
        Ok(Task {
            http,
            redirected_from,
            ..task
        })
    }
}
