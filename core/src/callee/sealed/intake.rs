//! The first half of a sealed delivery: from the request's first byte to a whole, admitted task.

use std::sync::Arc;
use std::vec;

use super::authentication;
use super::opening::{Opened, Opening, Progress, RequestReader};
use super::reply::{Outgoing, ReplyWriter};
use super::upload::Upload;
use super::{Awaiting, Job, Next};
use crate::callee::admission::{Admission, Admitted, Decision};
use crate::callee::claim::{self, ClaimResult};
use crate::callee::context::Context;
use crate::callee::denial::{self, Denial};
use crate::callee::gateway::{AppRequest, Separation, UnknownSession};
use crate::callee::{Answer, DeliveryOutcome, ScreenedRequest, Settings, Step};
use crate::outcome::Stage;
use crate::sealed::InnerRequest;

/// No reply is ever kept, so all copies have the same fingerprint, and none is answered from it.
const FINGERPRINT: &str = "sealed";

impl Context {
    pub(super) fn open(&mut self, opening: Box<Opening>) -> Next {
        match opening.read(&mut self.body, &self.settings.keyring) {
            Ok(Progress::NeedMore(opening, time)) => (Awaiting::Opening(opening), Step::Read(time)),
            Ok(Progress::Opened(opened)) => self.authenticate(*opened),
            Err(denial) => self.refuse_unsigned(&denial),
        }
    }

    fn authenticate(&mut self, opened: Opened) -> Next {
        let reply = match ReplyWriter::new(&opened.reply_secret, opened.request_sha256) {
            Ok(reply) => reply,
            Err(error) => return self.refuse_unsigned(&denial::internal_error(&error)),
        };
        self.journal.record.request_sha256 = Some(opened.request_sha256);
        let Some(now) = self.settings.options.clock.now() else {
            return self.deny(reply, &denial::clock_failed(), None);
        };
        match authentication::authenticate(&opened, &self.settings, now.unix) {
            Ok((request, terms)) => {
                self.journal.identify(&request);
                let step = claim::step(&request, FINGERPRINT.to_owned(), &self.settings);
                let job = Box::new(Job {
                    request,
                    terms,
                    payload: None,
                    reply,
                    separation: Separation::default(),
                });
                (Awaiting::Claim(job, opened.records), step)
            }
            Err(denial) => self.deny(reply, &denial, Some(Stage::Authentication)),
        }
    }

    pub(super) fn after_claim(
        &mut self,
        mut job: Box<Job>,
        records: RequestReader,
        claim: ClaimResult,
    ) -> Next {
        match claim {
            ClaimResult::Granted(grant) => {
                let offer = (job.terms).possessed_offer(records.chunks.cipher.preamble.enc);
                let decision = Admission::start(grant, &job.request, offer, &self.settings);
                self.follow(job, records, decision)
            }
            ClaimResult::Copy(_) => {
                self.deny(job.reply, &claim::replayed(), Some(Stage::Duplicate))
            }
            ClaimResult::Refused(denial, stage) => self.deny(job.reply, &denial, stage),
        }
    }

    pub(super) fn follow(
        &mut self,
        job: Box<Job>,
        records: RequestReader,
        decision: Decision,
    ) -> Next {
        match decision {
            Decision::Ask(admission, step) => (Awaiting::Admission(job, records, admission), step),
            Decision::Refused(denial) => self.deny(job.reply, &denial, Some(Stage::Admission)),
            Decision::Admitted(admitted) => {
                if let Err(denial) = job.check_kind(&self.settings) {
                    return self.deny(job.reply, &denial, Some(Stage::Admission));
                }
                // The time that the store and the policy took is not the caller's fault.
                self.body.restart_read_timeout(&self.settings);
                let upload = Upload::new(records, &job.terms);
                self.upload(job, admitted, Box::new(upload))
            }
        }
    }

    pub(super) fn upload(
        &mut self,
        mut job: Box<Job>,
        admitted: Admitted,
        mut upload: Box<Upload>,
    ) -> Next {
        match upload.read(&mut self.body, &job.request.intent.chain, &self.settings) {
            Ok(Some(time)) => (Awaiting::Upload(job, admitted, upload), Step::Read(time)),
            Ok(None) => {
                (self.room, job.payload) = (upload.room, upload.payload);
                self.prepare(job, admitted)
            }
            Err(denial) => self.deny(job.reply, &denial, Some(Stage::Admission)),
        }
    }

    /// Has a gateway judge its request.
    fn prepare(&mut self, mut job: Box<Job>, admitted: Admitted) -> Next {
        let settings = Arc::clone(&self.settings);
        let (Some(gateway), Some(http)) = (&settings.options.gateway, &mut job.terms.http) else {
            return self.begin_task(job, admitted);
        };
        let request = AppRequest {
            http,
            body: &mut job.payload,
            user: job.request.intent.chain.leaf().subject,
        };
        let spellings = match gateway.prepare(request, &settings.challenge_secret) {
            Ok(Ok(separation)) => {
                job.separation = separation;
                gateway.spellings(http, job.payload.as_deref().map_or(&[], Vec::as_slice))
            }
            Ok(Err(unknown)) => return self.answer_for_app(job.reply, admitted, unknown),
            Err(denial) => Err(denial),
        };
        match spellings {
            Ok(spellings) => self.screen(job, admitted, spellings.into_iter()),
            Err(denial) => self.deny(job.reply, &denial, Some(Stage::Admission)),
        }
    }

    pub(super) fn screen(
        &mut self,
        job: Box<Job>,
        admitted: Admitted,
        mut spellings: vec::IntoIter<InnerRequest>,
    ) -> Next {
        let Some(http) = spellings.next() else {
            return self.begin_task(job, admitted);
        };
        let step = Step::Screen(ScreenedRequest {
            request: admitted.request.clone(),
            http,
            body: job.payload.clone().unwrap_or_default(),
        });
        (Awaiting::Screening(job, admitted, spellings), step)
    }

    /// A client needs a response, and not a denial, to know that it must open a new session.
    fn answer_for_app(
        &mut self,
        reply: ReplyWriter,
        admitted: Admitted,
        unknown: UnknownSession,
    ) -> Next {
        let (head, body) = unknown.response();
        let records = [Outgoing::http_head(head), Outgoing::http_body(body.into())];
        let acceptance = admitted.into_sealed_task(None, None).acceptance();
        let verdict = acceptance.reply_body(Answer::Handled(None));
        self.journal.set(DeliveryOutcome::Accepted, None);
        let nonce = reply.nonce;
        let ending = verdict
            .ok()
            .and_then(|verdict| reply.finish(records.into_iter().flatten(), &verdict));
        self.drain(nonce, ending)
    }

    fn refuse_unsigned(&mut self, denial: &Denial) -> Next {
        self.journal.refuse(denial);
        let step = Step::Respond(self.headers.refuse(denial));
        (Awaiting::Over, step)
    }
}

impl Job {
    fn check_kind(&self, settings: &Settings) -> Result<(), Denial> {
        match (&settings.options.gateway, &self.terms.http) {
            (None, None) => Ok(()),
            (Some(gateway), Some(_)) => {
                let intent = &self.request.intent;
                gateway.check_caller(intent.chain.leaf().subject, &intent.capability)
            }
            _ => Err(denial::WRONG_KIND_OF_TASK
                .because("the agent takes either HTTP requests or plain tasks, and not this kind")),
        }
    }
}
