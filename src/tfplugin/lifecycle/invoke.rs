//! Validating, planning and invoking an action.

use async_trait::async_trait;

use super::typed::Typed;
use super::validate::validate;
use crate::tfplugin::panics::catch_panic_async;
use crate::tfplugin::schema::{Block, Operation, Presence};
use crate::tfplugin::{
    Action, ActionTimeouts, Attr, Context, Diagnostic, Plugin, Progress, Provider, Result, Value,
};

/// [`Action`], untyped.
#[async_trait]
pub trait ActionType<P>: Send + Sync {
    fn block(&self) -> &'static Block;
    async fn operation(&self, cx: &Context<P>, config: &Value) -> String;
    async fn preview(&self, cx: &Context<P>, config: &Value) -> Result<()>;
    async fn invoke(&self, cx: &Context<P>, config: &Value, progress: Progress<'_>) -> Result<()>;
}

#[async_trait]
impl<A: Action> ActionType<A::Provider> for Typed<A> {
    fn block(&self) -> &'static Block {
        A::block()
    }

    async fn operation(&self, cx: &Context<A::Provider>, config: &Value) -> String {
        A::from_value(config).operation(cx).await
    }

    async fn preview(&self, cx: &Context<A::Provider>, config: &Value) -> Result<()> {
        A::from_value(config).preview(cx).await
    }

    async fn invoke(&self, cx: &Context<A::Provider>, config: &Value, progress: Progress<'_>) -> Result<()> {
        A::from_value(config).invoke(cx, progress).await
    }
}

impl<P: Provider> Plugin<P> {
    /// Core lets a required argument be null, and the whole `config` block be missing.
    pub fn validate_action(&self, ty: &dyn ActionType<P>, config: &Value) -> Vec<Diagnostic> {
        validate(ty.block(), config, || {
            let required = ty.block().attributes.iter().filter(|each| each.presence == Presence::Required);
            let missing = required.filter(|each| config.get(each.name).is_null());
            let advice = "Set it in the action's `config` block.";
            missing.map(|each| Diagnostic::error(format!("{} is required", each.name), advice)).collect()
        })
    }

    pub async fn plan_action(&self, ty: &dyn ActionType<P>, config: &Value) -> Result<Vec<Diagnostic>> {
        let cx = self.context(Operation::Read.limit(config), &[])?;
        let invalid = self.validate_action(ty, config);
        if !invalid.is_empty() || !config.is_known() || cx.provider.unresolved().is_some() {
            return Ok(invalid);
        }
        if let Err(error) = catch_panic_async(ty.preview(&cx, config)).await {
            let warning = error.into_warning(format!(
                "As things stand, the action cannot {}",
                ty.operation(&cx, config).await
            ));
            cx.warn(warning.and("It checks again when it runs."));
        }
        Ok(cx.take_warnings())
    }

    /// Validates again, since a value that was unknown in a saved plan has never been checked.
    pub async fn invoke(
        &self,
        ty: &dyn ActionType<P>,
        config: &Value,
        progress: Progress<'_>,
    ) -> Result<Vec<Diagnostic>> {
        let invalid = self.validate_action(ty, config);
        if !invalid.is_empty() {
            return Ok(invalid);
        }
        let cx = self.context(ActionTimeouts::from_value(config.get("timeouts")).limit(), &[])?;
        let operation = ty.operation(&cx, config).await;
        let error = catch_panic_async(ty.invoke(&cx, config, progress)).await.err();
        let error = error.map(|error| error.or_summary(|| format!("Cannot {operation}")));
        Ok(cx.take_warnings().into_iter().chain(error).collect())
    }
}
