//! The first half of a sealed delivery: from the request's first byte to a whole, admitted task.

use std::sync::Arc;
use std::vec;

use super::authentication;
use super::opening::{Arriving, Progress, RequestReader, SignedHead, Start, Unlocked};
use super::reply::{Outgoing, ReplyWriter};
use super::upload::Upload;
use super::{Awaiting, Job, Next};
use crate::callee::admission::{Admission, Admitted, Decision};
use crate::callee::claim::{self, ClaimResult};
use crate::callee::context::Context;
use crate::callee::denial::{self, Denial};
use crate::callee::gateway::{AppRequest, UnknownSession, View};
use crate::callee::{Answer, DeliveryOutcome, ScreenedRequest, Step, chain, store};
use crate::crypto;
use crate::outcome::Stage;

/// No reply is ever kept, so all copies have the same fingerprint, and none is answered from it.
const FINGERPRINT: &str = "sealed";

impl Context {
    pub(super) fn read_start(&mut self, mut arriving: Box<Arriving>) -> Next {
        match arriving.read(&mut self.body) {
            Ok(Progress::NeedMore(time)) => (Awaiting::Start(arriving), Step::Read(time)),
            Ok(Progress::Read(start)) => match start.unlock(&self.settings) {
                Some(request) => self.read_head(request),
                None => (
                    Awaiting::Periods(start),
                    Step::store(store::periods_command()),
                ),
            },
            Err(denial) => self.refuse_unsigned(&denial),
        }
    }

    pub(super) fn after_periods(&mut self, start: &Start, periods: Answer) -> Next {
        // The time that the store took is not the caller's fault.
        self.body.restart_read_timeout(&self.settings);
        match start.unlock_with(periods, &self.settings) {
            Ok(request) => self.read_head(request),
            Err(denial) => self.refuse_unsigned(&denial),
        }
    }

    pub(super) fn read_head(&mut self, mut request: Box<Unlocked>) -> Next {
        match request.read(&mut self.body) {
            Ok(Progress::NeedMore(time)) => (Awaiting::Head(request), Step::Read(time)),
            Ok(Progress::Read(signed)) => self.authenticate(*request, signed),
            Err(denial) => self.refuse_unsigned(&denial),
        }
    }

    fn authenticate(&mut self, unlocked: Unlocked, signed: SignedHead) -> Next {
        let id = crypto::sha256(&signed.head);
        let reply = match ReplyWriter::new(&unlocked.reply_secret, id) {
            Ok(reply) => reply,
            Err(error) => return self.refuse_unsigned(&denial::internal_error(&error)),
        };
        self.journal.record.request_sha256 = Some(id);
        let Some(now) = self.settings.options.clock.now() else {
            return self.deny(reply, &denial::clock_failed(), None);
        };
        let (settings, journal) = (&self.settings, &mut self.journal);
        match authentication::authenticate(&unlocked, &signed, id, settings, now.unix, journal) {
            Ok((request, particulars)) => {
                self.journal.identify(&request);
                let step = claim::step(&request, FINGERPRINT.to_owned(), &self.settings);
                let job = Box::new(Job::new(request, particulars, signed, reply));
                (Awaiting::Claim(job, unlocked.records), step)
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
                let offer = job.judge_head(&self.settings);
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
                // The time that the store and the policy took is not the caller's fault.
                self.body.restart_read_timeout(&self.settings);
                let intent = &job.request.intent;
                match Upload::new(records, job.head_bytes(), intent, &self.settings) {
                    Ok(upload) => self.upload(job, admitted, Box::new(upload)),
                    Err(denial) => self.deny(job.reply, &denial, Some(Stage::Admission)),
                }
            }
        }
    }

    pub(super) fn upload(
        &mut self,
        mut job: Box<Job>,
        admitted: Admitted,
        mut upload: Box<Upload>,
    ) -> Next {
        let read = upload.read(&mut self.body, &job.request.intent, &self.settings);
        self.journal.record.http_method = upload.http.as_ref().map(|http| http.method.clone());
        let whole = match read {
            Ok(Some(time)) => return (Awaiting::Upload(job, admitted, upload), Step::Read(time)),
            Ok(None) => job.take_content(&mut upload),
            Err(denial) => Err(denial),
        };
        if let Err(denial) = whole {
            return self.deny(job.reply, &denial, Some(Stage::Admission));
        }
        self.room = upload.room;
        let offers = Some(&self.settings.shared.signer_offers).filter(|_| job.wants_receipt());
        match offers.and_then(|offers| offers.missing(&job.request.key, None, &self.settings)) {
            Some(binding) => (
                Awaiting::SignerEvidence(job, admitted),
                Step::attest(binding),
            ),
            None => self.prepare(job, admitted),
        }
    }

    /// Has a gateway judge its request.
    pub(super) fn prepare(&mut self, mut job: Box<Job>, admitted: Admitted) -> Next {
        let settings = Arc::clone(&self.settings);
        let (Some(gateway), Some(http)) = (&settings.options.gateway, &mut job.http) else {
            return self.begin_task(job, admitted);
        };
        let request = AppRequest {
            http,
            body: &mut job.payload,
            user: job.request.intent.user,
        };
        let views = match gateway.prepare(request, &settings.shared.challenge_secret) {
            Ok(Ok(separation)) => {
                job.separation = separation;
                gateway.views(http, job.payload.as_deref().map_or(&[], Vec::as_slice))
            }
            Ok(Err(unknown)) => return self.answer_for_app(job, admitted, unknown),
            Err(denial) => Err(denial),
        };
        let apply_rules = |views: Vec<View>| {
            (gateway.rules.iter())
                .filter(|rule| views.iter().any(|view| rule.covers(view)))
                .try_for_each(|rule| admitted.require_further(&rule.capability))?;
            Ok(views)
        };
        match views.and_then(apply_rules) {
            Ok(views) if gateway.screen => self.screen(job, admitted, views.into_iter()),
            Ok(_) => self.begin_task(job, admitted),
            Err(denial) => self.deny(job.reply, &denial, Some(Stage::Admission)),
        }
    }

    pub(super) fn screen(
        &mut self,
        job: Box<Job>,
        admitted: Admitted,
        mut views: vec::IntoIter<View>,
    ) -> Next {
        let Some((view, http)) = views.next().zip(job.http.as_ref()) else {
            return self.begin_task(job, admitted);
        };
        let step = Step::Screen(ScreenedRequest {
            request: admitted.request.clone(),
            http: view.respell(http),
            body: job.payload.clone().unwrap_or_default(),
            a2a_method: view.a2a_method.map(Into::into),
            mcp_tool: view.mcp_tool,
        });
        (Awaiting::Screening(job, admitted, views), step)
    }

    /// A client needs a response, and not a denial, to know that it must open a new session.
    fn answer_for_app(
        &mut self,
        mut job: Box<Job>,
        admitted: Admitted,
        unknown: UnknownSession,
    ) -> Next {
        let checked_at = match chain::verify_again(&job.request.intent.chain, &self.settings) {
            Ok(time) => time,
            Err(denial) => return self.deny(job.reply, &denial, Some(Stage::Admission)),
        };
        let (head, body) = unknown.response();
        let records = [Outgoing::http_head(&head), Outgoing::http_body(body.into())];
        let acceptance = job.start(admitted, checked_at, &self.settings).acceptance();
        let verdict = acceptance.reply_body(Answer::Handled(None));
        self.journal.set(DeliveryOutcome::Accepted, None);
        let (nonce, records) = (job.reply.nonce, records.into_iter().flatten());
        let ending = (verdict.ok())
            .and_then(|verdict| job.reply.finish(records, &verdict, &mut self.journal));
        self.drain(nonce, ending)
    }

    fn refuse_unsigned(&mut self, denial: &Denial) -> Next {
        self.journal.refuse(denial);
        let step = Step::Respond(self.headers.refuse(denial));
        (Awaiting::Over, step)
    }
}
