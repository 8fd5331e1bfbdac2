//! The steps that the application's own functions answer.

use std::sync::Arc;

use ca2a_response::{Answer, Identity, Offer, Step};
use futures_util::future::{BoxFuture, FutureExt};

use crate::BoxError;
use crate::attesters::{self, Attester};
use crate::function::Function;

/// Gives `None` if the function fails. The core has a sentence for each such failure.
pub(super) type Question = BoxFuture<'static, Option<Answer>>;

#[derive(Clone, Default)]
pub(super) struct Functions {
    pub identify: Option<Function<(), Identity>>,
    pub sign: Option<Function<Vec<u8>, Vec<u8>>>,
    pub verify: Option<Function<Offer, String>>,
    pub attester: Option<Arc<dyn Attester>>,
}

impl Functions {
    /// `None` if there is no function for this step.
    pub fn ask(&self, step: Step) -> Option<Question> {
        Some(match step {
            Step::Identify => answer(self.identify.as_ref()?(()), Answer::Identity),
            Step::Sign(bytes) => answer(self.sign.as_ref()?(bytes), Answer::Signature),
            Step::Appraise(offer) => answer(self.verify.as_ref()?(offer), Answer::Measurement),
            Step::Attest(binding) => {
                let attester = self.attester.clone()?;
                // The attester may be one of ours, whose error the application sees nowhere else.
                let log = |error: &BoxError| tracing::error!("the attester failed: {error}");
                let evidence =
                    async move { (attesters::attest(&attester, binding).await).inspect_err(log) };
                answer(evidence, Answer::Evidence)
            }
            _ => return None,
        })
    }
}

fn answer<T: 'static>(
    result: impl Future<Output = Result<T, BoxError>> + Send + 'static,
    wrap: fn(T) -> Answer,
) -> Question {
    result.map(move |result| result.ok().map(wrap)).boxed()
}
