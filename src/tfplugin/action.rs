//! Actions: something that is done once, on request, and leaves no state.

use std::future::Future;
use std::time::Duration;

use super::{Context, Model, Provider, Result, Span, model};

/// What the author of an action implements. Its model has no computed attribute, and so no defaults.
///
/// Core stores whatever the configuration holds in the plan file, and prints progress as it is. So an action
/// must neither take nor report a secret.
pub trait Action: Model {
    type Provider: Provider;

    /// What it does, such as `rotate secret "db"`. It follows "Cannot" in the summary of an error.
    fn operation(&self, cx: &Context<Self::Provider>) -> impl Future<Output = String> + Send;

    /// Warns of what [`Action::invoke`] would do. An error is shown as a warning too, since the same apply may
    /// first make what is missing. It is not called while an argument is unknown.
    fn preview(&self, cx: &Context<Self::Provider>) -> impl Future<Output = Result<()>> + Send;

    /// Must check everything itself: the apply of a saved plan calls nothing else, and may do so twice.
    fn invoke(
        &self,
        cx: &Context<Self::Provider>,
        progress: Progress<'_>,
    ) -> impl Future<Output = Result<()>> + Send;
}

/// Prints a line while an action runs.
pub type Progress<'a> = &'a (dyn Fn(String) + Send + Sync);

model! {
    /// How long the action may take.
    pub struct ActionTimeouts {
        /// Such as `30s` or `1h`. Defaults to 10 minutes.
        invoke: Option<Span> = optional(),
    }
}

impl ActionTimeouts {
    pub(super) fn limit(&self) -> Duration {
        self.invoke.as_ref().and_then(Span::duration).unwrap_or(Duration::from_mins(10))
    }
}
