//! Holding an async function of the application's.

use std::sync::Arc;

use futures_util::future::{BoxFuture, FutureExt};

use crate::BoxError;

pub(crate) type Function<In, Out> =
    Arc<dyn Fn(In) -> BoxFuture<'static, Result<Out, BoxError>> + Send + Sync>;

pub(crate) fn boxed<In, Out, F>(
    function: impl Fn(In) -> F + Send + Sync + 'static,
) -> Function<In, Out>
where
    F: Future<Output = Result<Out, BoxError>> + Send + 'static,
{
    Arc::new(move |input| function(input).boxed())
}
