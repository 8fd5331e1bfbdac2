//! The steps that the application's own functions answer.

use std::sync::Arc;
use std::time::Duration;

use ca2a_response::Offer;
use ca2a_response::callee::{self as core, Answer, DeliveryRecord, Request, ScreenedRequest, Step};
use ca2a_response::receipt::Receipt;

use super::{AppUnreachable, Denial, Store};
use crate::attesters::{self, Attester};
use crate::function::Function;
use crate::{BoxError, Seldom};

type Observer<Event> = Box<dyn Fn(Event) + Send + Sync>;

#[derive(Default)]
pub(super) struct Functions {
    pub(super) store: Option<Arc<dyn Store>>,
    pub(super) attester: Option<Arc<dyn Attester>>,
    pub(super) verify: Option<Function<Offer, String>>,
    pub(super) authorize: Option<Function<Request, Vec<String>>>,
    pub(super) screen: Option<Function<ScreenedRequest, Option<String>>>,
    pub(super) refresh_revocations: Option<Function<core::Callee, ()>>,
    pub(super) on_outcome: Option<Observer<DeliveryRecord>>,
    pub(super) on_receipt: Option<Observer<Receipt>>,
    pub(super) on_error: Option<Observer<BoxError>>,
    failures: Seldom,
}

impl Functions {
    /// Carries out a step that needs no connection.
    pub(super) async fn answer(&self, step: Step, callee: &core::Callee) -> Answer {
        match step {
            Step::Store(command, time) => {
                let reply = self.store.as_ref().map(|store| store.execute(command));
                self.for_anyone("the store", time, reply, Answer::Stored)
                    .await
            }
            Step::Attest(binding, time) => {
                let evidence = self
                    .attester
                    .as_ref()
                    .map(|attester| attesters::attest(attester, binding));
                self.for_anyone("the attester", time, evidence, Answer::Evidence)
                    .await
            }
            Step::RefreshRevocations(time) => {
                let done = self
                    .refresh_revocations
                    .as_ref()
                    .map(|refresh| refresh(callee.clone()));
                self.for_anyone("getting revocations", time, done, |()| Answer::Done)
                    .await
            }
            Step::Appraise(offer) => {
                self.ask("the verifier", &self.verify, offer, Answer::Measurement)
                    .await
            }
            Step::Authorize(request) => {
                self.ask("the policy", &self.authorize, request, Answer::Capabilities)
                    .await
            }
            Step::Screen(request) => {
                let answer = |needed| Answer::Capabilities(Vec::from_iter(needed));
                self.ask("further_capability", &self.screen, request, answer)
                    .await
            }
            _ => Answer::Failed,
        }
    }

    /// What the core is told of a result of the application's.
    pub(super) fn judge(&self, name: &'static str, result: Result<Answer, BoxError>) -> Answer {
        match result.map_err(|error| error.downcast::<Denial>()) {
            Ok(answer) => answer,
            Err(Ok(denial)) => (*denial).into(),
            Err(Err(error)) if error.is::<AppUnreachable>() => Answer::AppUnreachable,
            Err(Err(error)) => {
                match &self.on_error {
                    Some(on_error) => on_error(error),
                    None => tracing::error!("{name} failed; `on_error` would get its error"),
                }
                Answer::Failed
            }
        }
    }

    async fn ask<In, Out>(
        &self,
        name: &'static str,
        function: &Option<Function<In, Out>>,
        question: In,
        answer: fn(Out) -> Answer,
    ) -> Answer {
        match function {
            Some(function) => self.judge(name, function(question).await.map(answer)),
            None => Answer::Failed,
        }
    }

    /// For the steps that a caller with no credential can cause. None of them sees a payload.
    async fn for_anyone<Out>(
        &self,
        name: &'static str,
        time: Duration,
        work: Option<impl Future<Output = Result<Out, BoxError>>>,
        answer: fn(Out) -> Answer,
    ) -> Answer {
        let Some(work) = work else {
            return Answer::Failed;
        };
        let result = tokio::time::timeout(time, work).await;
        result.unwrap_or_else(|late| Err(late.into())).map_or_else(
            |error| {
                if !error.is::<Denial>() && self.failures.allows(name) {
                    tracing::error!("{name} failed: {error}");
                }
                Answer::Failed
            },
            answer,
        )
    }
}
