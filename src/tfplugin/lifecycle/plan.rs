//! Planning a create, an update or a destroy.

use serde::{Deserialize, Serialize};

use super::propose::{propose, replacing};
use super::{Instance, Managed, Outcome, guarded};
use crate::tfplugin::schema::{Attribute, Operation, Presence};
use crate::tfplugin::{Context, Diagnostic, Note, Provider, Result, Value};

#[derive(Debug, Default)]
pub struct Planned {
    pub instance: Instance,
    pub requires_replace: Vec<&'static str>,
}

/// Core decides a `-replace` by itself, and then plans a create with the private data of the first plan.
/// This note is how that second plan learns that the old object may not be destroyed.
#[derive(Serialize, Deserialize)]
pub(super) struct Irreplaceable(Diagnostic);

impl Note for Irreplaceable {
    const KEY: &'static str = "irreplaceable";
}

/// The private data of the object that is being replaced. Core gives its delete that of the create's plan instead.
#[derive(Serialize, Deserialize)]
pub(super) struct Predecessor(pub serde_json::Map<String, serde_json::Value>);

impl Note for Predecessor {
    const KEY: &'static str = "predecessor";
}

/// Set by the first refresh. Core refreshes nothing during an apply.
#[derive(Clone, Default)]
pub(super) struct Planning(pub bool);

impl<P: Provider> Managed<'_, P> {
    /// A null `config` plans a destroy.
    pub async fn plan(&self, prior: Instance, config: &Value) -> Result<Outcome<Planned>> {
        let subject = if config.is_null() { &prior.state } else { config };
        let cx = self.plugin.context(Operation::Read.limit(subject), &prior.private)?;
        let mut identity = prior.identity;
        if prior.state.is_null() {
            if let Some(Irreplaceable(refusal)) = cx.recall() {
                return Err(refusal);
            }
            if let Err(error) = guarded(self.ty.plan_succession(&cx)).await {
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
                let destroy = async {
                    self.ty.allow_destroy(cx, prior, config)?;
                    self.ty.plan_destroy(cx, prior).await
                };
                guarded(destroy).await.map_err(|error| self.titled(error, "destroy", prior))?;
            }
            return Ok((Value::Null, Vec::new()));
        }
        if prior.is_null() {
            return Ok((guarded(self.ty.plan(cx, prior, config, &[])).await?, Vec::new()));
        }
        let protection =
            self.ty.allow_destroy(cx, prior, config).map_err(|error| self.titled(error, "replace", prior));
        match &protection {
            Ok(()) => cx.forget::<Irreplaceable>(),
            Err(refusal) => cx.remember(&Irreplaceable(refusal.clone())),
        }
        let allow_replacement = |causes: &[&'static str]| {
            let allowed =
                protection.clone().and_then(|()| self.ty.allow_replacement(cx, prior, config, causes));
            let cause = format!("The replacement comes from a change to {}.", causes.join(", "));
            allowed.map_err(|error| self.titled(error, "replace", prior).and(cause))
        };

        let (block, can_follow) = (self.ty.block(), self.ty.can_follow(prior));
        let mut undecided = replacing(block, prior, &propose(block, config, Some(prior)));
        undecided.retain(|name| !config.get(name).is_known());
        // A refusal that rests on an unknown may lapse by then, and core lets no update become a replacement.
        let stays_refused = || {
            let known = |Attribute { name, .. }: &Attribute| {
                Some(config.get(name)).filter(|it| it.is_known()).cloned()
            };
            self.ty.allow_destroy(cx, prior, &block.build(|it| known(it).unwrap_or_default())).is_err()
                || self.ty.allow_replacement(cx, prior, config, &undecided).is_err()
        };
        // Unknown is not changed. Core plans again once it is known, and it is followed or refused then.
        if !undecided.is_empty() && (can_follow || stays_refused()) {
            let unchanged = guarded(self.ty.plan(cx, prior, config, &undecided)).await?;
            if replacing(block, prior, &unchanged).is_empty() {
                if can_follow {
                    self.warn_of_following(cx, prior, &undecided).await?;
                }
                let results = if can_follow { &Value::Unknown } else { &unchanged };
                return Ok((self.update_following(&unchanged, config, &undecided, results), Vec::new()));
            }
            cx.take_warnings();
        }
        let planned = guarded(self.ty.plan(cx, prior, config, &[])).await?;
        let causes = replacing(block, prior, &planned);
        if causes.is_empty() {
            return Ok((planned, causes));
        }
        allow_replacement(&causes)?;
        if !can_follow || cx.run_wide(|Planning(is_certain)| *is_certain) {
            return Ok((planned, causes));
        }
        // This may be the plan at apply of what was planned as an update, which core requires to stay one.
        let unchanged = guarded(self.ty.plan(cx, prior, config, &causes)).await?;
        cx.take_warnings();
        guarded(self.ty.plan_destroy(cx, prior)).await?;
        let created = guarded(self.ty.plan(cx, &Value::Null, config, &[])).await?;
        Ok((self.update_following(&unchanged, config, &causes, &created), Vec::new()))
    }

    /// Gives the warnings of its destroy, as what happens only if one of the `undecided` arguments differs.
    async fn warn_of_following(&self, cx: &Context<P>, prior: &Value, undecided: &[&str]) -> Result<()> {
        let certain = cx.take_warnings();
        guarded(self.ty.plan_destroy(cx, prior)).await?;
        let condition = format!(
            "If {} turns out the same at apply, nothing is written. If not, this one is destroyed and then another \
             created, whatever its `lifecycle` block says, and this holds:",
            undecided.join(", ")
        );
        let summary = format!("This plan may move {}", self.ty.title(prior));
        let conditional = cx.take_warnings().into_iter().map(|warning| {
            Diagnostic::warning(&summary, &condition).and(format!("{}. {}", warning.summary, warning.detail))
        });
        certain.into_iter().chain(conditional).for_each(|warning| cx.warn(warning));
        Ok(())
    }

    /// The plan that leaves the `causes` of a replacement `unchanged`, but with them as configured, and with
    /// whatever the provider chooses taken from `results`.
    fn update_following(
        &self,
        unchanged: &Value,
        config: &Value,
        causes: &[&'static str],
        results: &Value,
    ) -> Value {
        let block = self.ty.block();
        let as_new = propose(block, config, None);
        block.build(|Attribute { name, presence, .. }| {
            let is_result = matches!(presence, Presence::Computed | Presence::OptionalComputed)
                && config.get(name).is_null();
            let source = if is_result {
                results
            } else if causes.contains(name) {
                &as_new
            } else {
                unchanged
            };
            source.get(name).clone()
        })
    }
}
