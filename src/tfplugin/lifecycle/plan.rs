//! Planning a create, an update or a destroy.

use serde::{Deserialize, Serialize};

use super::propose::{propose, replacing};
use super::{Instance, Managed, Outcome, guarded};
use crate::tfplugin::schema::Operation;
use crate::tfplugin::{Context, Note, Provider, Result, Value};

#[derive(Debug, Default)]
pub struct Planned {
    pub instance: Instance,
    pub requires_replace: Vec<&'static str>,
}

/// The private data of the object that is being replaced. Core gives its delete that of the create's plan instead.
#[derive(Serialize, Deserialize)]
pub(super) struct Predecessor(pub serde_json::Map<String, serde_json::Value>);

impl Note for Predecessor {
    const KEY: &'static str = "predecessor";
}

impl<P: Provider> Managed<'_, P> {
    /// A null `config` plans a destroy.
    pub async fn plan(&self, prior: Instance, config: &Value) -> Result<Outcome<Planned>> {
        let subject = if config.is_null() { &prior.state } else { config };
        let cx = self.plugin.context(Operation::Read.limit(subject), &prior.private)?;
        let mut identity = prior.identity;
        if prior.state.is_null() {
            if let Err(error) = guarded(self.ty.plan_replacing_create(&cx)).await {
                return Ok(Outcome::new(&cx, Planned::default(), Some(self.titled(error, "plan", subject))));
            }
            // Whatever came with a null prior state belongs to the object that is being replaced.
            let notes = cx.take_notes();
            if !notes.is_empty() {
                cx.remember(&Predecessor(notes));
            }
            identity = Value::Null;
        }
        let outcome = match self.plan_state(&cx, &prior.state, config).await {
            Ok((state, requires_replace)) => {
                let instance = Instance { state, private: cx.private(), identity };
                Outcome::new(&cx, Planned { instance, requires_replace }, None)
            }
            Err(error) => Outcome::new(&cx, Planned::default(), Some(self.titled(error, "plan", subject))),
        };
        Ok(self.naming(&prior.state, outcome))
    }

    async fn plan_state(
        &self,
        cx: &Context<P>,
        prior: &Value,
        config: &Value,
    ) -> Result<(Value, Vec<&'static str>)> {
        if config.is_null() {
            if !prior.is_null() {
                guarded(self.ty.plan_destroy(cx, prior))
                    .await
                    .map_err(|it| self.titled(it, "destroy", prior))?;
            }
            return Ok((Value::Null, Vec::new()));
        }
        let block = self.ty.block();
        let proposed = propose(block, config, Some(prior));
        let mut unknown = replacing(block, prior, &proposed);
        unknown.retain(|name| !config.get(name).is_known());
        // Unknown is not changed. Core plans again once it is known, and the apply stops there if it differs.
        if !unknown.is_empty() && !self.ty.is_owner_replaced(cx, prior).await {
            let mut planned = guarded(self.ty.plan(cx, prior, config, &unknown)).await?;
            if replacing(block, prior, &planned).is_empty() {
                unknown.iter().for_each(|name| planned.set(name, proposed.get(name).clone()));
                return Ok((planned, Vec::new()));
            }
            cx.take_warnings();
        }
        let planned = guarded(self.ty.plan(cx, prior, config, &[])).await?;
        let causes = replacing(block, prior, &planned);
        Ok((planned, causes))
    }
}
