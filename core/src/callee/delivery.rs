//! One HTTP request as a state machine.
//!
//! The states say how far a task got, and so which stage its denial may name: `admission`, which
//! promises that no copy ever runs, exists only between the store's claim and the handler.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, mem};

use super::attestation::{self, Appraisal};
use super::challenge::Challenge;
use super::denial::{self, Denial};
use super::http::{Endpoint, Route};
use super::request::{self, Authenticated};
use super::store::{self, Claim};
use super::submission::{ReturnPath, Submission};
use super::task::Acceptance;
use super::{
    Answer, CallerAttestation, HttpResponse, Policy, Request, RequestHead, Settings, Step, Task,
};
use crate::offer::{Binding, Evidence, Offer, Role};
use crate::outcome::Stage;
use crate::response::{ACCEPTED_STATUS, Reply, ReplyBody};

/// A resent request looks for the first reply after pauses that double from one to the other.
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

/// One request on its way to a response. Dropping it midway is safe: its task is then never run
/// again, and its copies are told so.
pub struct Delivery {
    settings: Arc<Settings>,
    headers: Vec<(&'static str, String)>,
    state: State,
}

/// What the delivery is waiting for.
enum State {
    Epoch(Binding),
    Evidence(Binding, String),
    Body(Endpoint),
    Claim(Box<Job>),
    /// A copy with the same bytes is running, and this one has waited so long.
    Sleep(Box<Job>, Duration),
    FirstReply(Box<Job>, Duration),
    Measurement(Box<Job>),
    Capabilities(Box<Job>, Request),
    Handler(Box<Job>, Acceptance),
    ReplyKept(Reply),
    Nothing,
}

/// A task whose sender is known.
struct Job {
    request: Authenticated,
    message: String,
    return_path: ReturnPath,
    /// When it arrived, since the Unix epoch.
    arrived: Duration,
}

impl Delivery {
    pub(super) fn start(settings: Arc<Settings>, head: &RequestHead<'_>) -> (Self, Step) {
        let options = &settings.options;
        let (route, read_timeout) = (head.route(options), options.read_timeout);
        let headers = head.response_headers(options);
        let mut delivery = Self {
            settings,
            headers,
            state: State::Nothing,
        };
        let step = match route {
            Ok(Route::Handshake { nonce }) => delivery.ask_for_epoch(nonce),
            Ok(Route::Task(endpoint)) => {
                delivery.wait(State::Body(endpoint), Step::ReadBody(read_timeout))
            }
            Ok(Route::Preflight) => delivery.respond(Reply {
                status: 204,
                bytes: Vec::new(),
            }),
            Err(denial) => delivery.refuse(&denial),
        };
        (delivery, step)
    }

    /// Takes the result of the current step, and returns the next. An answer of the wrong kind
    /// counts as [`Answer::Failed`].
    pub fn advance(&mut self, answer: Answer<'_>) -> Step {
        match (mem::replace(&mut self.state, State::Nothing), answer) {
            (State::Epoch(binding), answer) => self.issue_challenge(binding, &stored(answer)),
            (State::Evidence(binding, challenge), Answer::Evidence(evidence)) => {
                self.offer(binding, evidence, &challenge)
            }
            (State::Evidence(..), _) => {
                self.refuse(&denial::INTERNAL_ERROR.because("the agent could not attest its key"))
            }

            (State::Body(endpoint), Answer::Body(body)) => self.authenticate(endpoint, body),
            (State::Body(_), _) => {
                self.refuse(&denial::BAD_REQUEST.because("the body did not arrive whole in time"))
            }
            (State::Claim(job), answer) => self.claimed(job, Claim::read(stored(answer))),
            (State::Sleep(job, waited), _) => {
                let command = self.claim_command(&job);
                self.store(State::FirstReply(job, waited), command)
            }
            (State::FirstReply(job, waited), answer) => {
                self.copied(job, Claim::read(stored(answer)), waited)
            }

            (State::Measurement(job), Answer::Measurement(measurement)) => {
                self.authorize(job, CallerAttestation::from_host(Some(measurement)))
            }
            (State::Measurement(job), _) => self.authorize(job, CallerAttestation::from_host(None)),
            (State::Capabilities(job, request), Answer::Capabilities(allowed)) => {
                self.admit(job, request, &allowed)
            }
            (State::Capabilities(job, _), answer) => {
                let failed = denial::POLICY_FAILED.because("the agent's policy gave no decision");
                self.conclude(
                    *job,
                    host_denial(answer, Stage::Admission),
                    &failed,
                    Stage::Admission,
                )
            }
            (State::Handler(job, acceptance), answer) => self.handled(*job, &acceptance, answer),

            // The task has run, so its reply goes out whether or not the store kept it.
            (State::ReplyKept(reply), _) => self.respond(reply),
            (State::Nothing, _) => self.refuse(&denial::INTERNAL_ERROR.because("already answered")),
        }
    }

    fn ask_for_epoch(&mut self, nonce: String) -> Step {
        let public_key = self.settings.keyring.current();
        let binding = Binding {
            role: Role::Callee,
            public_key,
            nonce,
        };
        match store::epoch_command() {
            Ok(command) => self.store(State::Epoch(binding), command),
            Err(error) => self.refuse(&denial::INTERNAL_ERROR.because(error.to_string())),
        }
    }

    fn issue_challenge(&mut self, binding: Binding, reply: &[String]) -> Step {
        let Some((epoch, now)) = store::read_epoch(reply) else {
            return self.refuse(&store_unavailable());
        };
        let Settings {
            options,
            challenge_secret,
            ..
        } = &*self.settings;
        let lifetime = options.challenge_lifetime.as_millis().div_ceil(1000) as u64;
        let challenge = Challenge {
            epoch,
            expires: now.saturating_add(lifetime),
        };
        match challenge.issue(challenge_secret, &binding.public_key) {
            Ok(challenge) if options.attest => self.wait(
                State::Evidence(binding.clone(), challenge),
                Step::Attest(binding),
            ),
            Ok(challenge) => self.offer(binding, Evidence::software_only(), &challenge),
            Err(error) => self.refuse(&denial::INTERNAL_ERROR.because(error.to_string())),
        }
    }

    fn offer(&mut self, binding: Binding, evidence: Evidence, challenge: &str) -> Step {
        let offer = Offer { binding, evidence }.to_json(Some(challenge));
        self.respond(Reply {
            status: 200,
            bytes: offer.into_bytes(),
        })
    }

    fn authenticate(&mut self, endpoint: Endpoint, body: &[u8]) -> Step {
        let keys = self.settings.keyring.serving();
        let Submission {
            message,
            keys,
            return_path,
        } = match Submission::read(endpoint, body, &keys) {
            Ok(submission) => submission,
            Err(denial) => return self.respond(denial.unsigned()),
        };
        let Some(now) = self.settings.options.clock.now() else {
            let denial = denial::INTERNAL_ERROR.because("the agent's clock failed");
            return self.respond(return_path.deny(&denial, None));
        };
        match request::authenticate(&message, keys, &self.settings, now.unix.as_secs()) {
            Ok(request) => {
                let job = Box::new(Job {
                    request,
                    message,
                    return_path,
                    arrived: now.unix,
                });
                let command = self.claim_command(&job);
                self.store(State::Claim(job), command)
            }
            Err(denial) => self.respond(return_path.deny(&denial, Some(Stage::Authentication))),
        }
    }

    fn claim_command(&self, job: &Job) -> Vec<String> {
        let capacity = self.settings.options.store_capacity;
        store::claim_command(&job.request, job.return_path.fingerprint(), capacity)
    }

    fn claimed(&mut self, job: Box<Job>, claim: Claim) -> Step {
        match claim {
            Claim::Granted => {
                match attestation::appraise(&job.request, &self.settings, job.arrived) {
                    Ok(Appraisal::AskHost(offer)) => {
                        self.wait(State::Measurement(job), Step::Appraise(offer))
                    }
                    Ok(Appraisal::Done(attestation)) => self.authorize(job, Ok(attestation)),
                    Err(denial) => self.authorize(job, Err(denial)),
                }
            }
            Claim::Stale => {
                let denial = denial::HOLDER_PROOF_INVALID.because("the challenge has expired");
                self.respond(job.return_path.deny(&denial, Some(Stage::Authentication)))
            }
            Claim::Unavailable => self.respond(job.return_path.deny(&store_unavailable(), None)),
            Claim::Running | Claim::Answered(_) | Claim::Taken => {
                self.copied(job, claim, Duration::ZERO)
            }
        }
    }

    /// A copy came first. Whatever the store says from here on, this delivery runs nothing.
    fn copied(&mut self, job: Box<Job>, claim: Claim, waited: Duration) -> Step {
        match claim {
            Claim::Answered(reply) => self.respond(reply),
            Claim::Running if waited < self.settings.options.duplicate_wait => {
                let pause = waited.clamp(FIRST_PAUSE, LONGEST_PAUSE);
                self.wait(State::Sleep(job, waited + pause), Step::Sleep(pause))
            }
            _ => {
                let denial = denial::REQUEST_REPLAYED.because("a copy of this request came first");
                self.respond(job.return_path.deny(&denial, Some(Stage::Duplicate)))
            }
        }
    }

    fn authorize(&mut self, job: Box<Job>, attestation: Result<CallerAttestation, Denial>) -> Step {
        let request = match attestation {
            Ok(attestation) => Request::new(&job.request, attestation),
            Err(denial) => return self.conclude(*job, None, &denial, Stage::Admission),
        };
        match &Arc::clone(&self.settings).options.policy {
            Policy::Capabilities(allowed) => self.admit(job, request, allowed),
            Policy::Host => self.wait(
                State::Capabilities(job, request.clone()),
                Step::Authorize(request),
            ),
        }
    }

    fn admit(&mut self, mut job: Box<Job>, request: Request, allowed: &[String]) -> Step {
        match Task::admit(request, allowed, &job.request, mem::take(&mut job.message)) {
            Ok(task) => self.wait(State::Handler(job, task.acceptance()), Step::Handle(task)),
            Err(denial) => self.conclude(*job, None, &denial, Stage::Admission),
        }
    }

    fn handled(&mut self, job: Job, acceptance: &Acceptance, answer: Answer<'_>) -> Step {
        let (body, why_not) = match answer {
            Answer::Handled { readable_data } => (
                (acceptance.body(readable_data))
                    .and_then(|body| ReplyBody::of_canonical(ACCEPTED_STATUS, body.into()).ok()),
                "the handler's result cannot be put in a reply",
            ),
            answer => (host_denial(answer, Stage::Handler), "the handler failed"),
        };
        self.conclude(
            job,
            body,
            &denial::HANDLER_FAILED.because(why_not),
            Stage::Handler,
        )
    }

    /// Ends a claimed task with `body`, or else with `denial`, and keeps the reply for resends.
    fn conclude(
        &mut self,
        job: Job,
        body: Option<ReplyBody<'_>>,
        denial: &Denial,
        stage: Stage,
    ) -> Step {
        let reply = match body {
            Some(body) => job.return_path.reply(body),
            None => job.return_path.deny(denial, Some(stage)),
        };
        let command =
            store::keep_command(&job.request, &reply, self.settings.options.store_capacity);
        self.store(State::ReplyKept(reply), command)
    }

    fn store(&mut self, state: State, command: Vec<String>) -> Step {
        self.state = state;
        match self
            .settings
            .memory
            .as_ref()
            .map(|memory| memory.execute(&command))
        {
            Some(reply) => self.advance(Answer::Stored(reply)),
            None => Step::Store(command),
        }
    }

    fn wait(&mut self, state: State, step: Step) -> Step {
        self.state = state;
        step
    }

    /// Closes the connection too, since a body that was not read may still be arriving.
    fn refuse(&mut self, denial: &Denial) -> Step {
        self.headers.push(("connection", "close".to_owned()));
        self.respond(denial.unsigned())
    }

    fn respond(&mut self, reply: Reply) -> Step {
        let headers = mem::take(&mut self.headers);
        Step::Respond(HttpResponse {
            status: reply.status,
            headers,
            body: reply.bytes,
        })
    }
}

impl fmt::Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Delivery").finish_non_exhaustive()
    }
}

/// The store's reply. A failure is an empty one, which means nothing to any command.
fn stored(answer: Answer<'_>) -> Vec<String> {
    match answer {
        Answer::Stored(reply) => reply,
        _ => Vec::new(),
    }
}

fn host_denial(answer: Answer<'_>, stage: Stage) -> Option<ReplyBody<'static>> {
    let Answer::ReadableDenial {
        status,
        code,
        message,
        detail,
    } = answer
    else {
        return None;
    };
    Denial::from_host(status, code, message, detail)?.reply_body(Some(stage))
}

fn store_unavailable() -> Denial {
    denial::STORE_UNAVAILABLE.because("the record of requests is full or unreachable")
}
