//! Reading an object again.

use std::time::Duration;

use tokio::time::sleep;

use super::{Instance, Managed, Outcome, guarded, recent};
use crate::tfplugin::schema::{Block, Operation};
use crate::tfplugin::{Context, Provider, Result, Value};

#[derive(Clone, Default)]
struct HasRefreshed(bool);

impl<P> Context<P> {
    /// Whether core has asked this process for a refresh, even one that could not be made.
    pub fn has_refreshed(&self) -> bool {
        self.run_wide(|HasRefreshed(has)| *has)
    }
}

impl<P: Provider> Managed<'_, P> {
    pub async fn refresh(&self, prior: Instance) -> Result<Outcome<Instance>> {
        let cx = self.plugin.context(Operation::Read.limit(&prior.state), &prior.private)?;
        cx.run_wide(|HasRefreshed(has)| *has = true);
        let read = match cx.provider.unresolved() {
            Some(reason) => Err(reason),
            None => self.read_past_own_writes(&cx, &prior.state).await,
        };
        // Asked again, since the provider may learn only by trying that it needs what is unknown.
        if let Some(reason) = cx.provider.unresolved() {
            cx.warn(reason.into_warning("Resources were not refreshed"));
            return Ok(Outcome::new(&cx, prior, None));
        }
        let subject = prior.state.clone();
        let outcome = match read {
            Ok(state) => Outcome::new(&cx, self.instance(state, cx.private(), prior.identity), None),
            Err(error) => {
                let error = self.titled(error, "read", &prior.state);
                Outcome::new(&cx, prior, Some(error))
            }
        };
        Ok(self.naming(&subject, outcome))
    }

    async fn read_past_own_writes(&self, cx: &Context<P>, prior: &Value) -> Result<Value> {
        let block = self.ty.block();
        let mut pauses = P::REREAD_PAUSES_MS.iter().copied().map(Duration::from_millis);
        cx.begin_first_look();
        loop {
            let fresh = guarded(self.ty.read(cx, prior)).await?;
            cx.end_first_look();
            if fresh.is_null() {
                return Ok(fresh);
            }
            let stale = recent::looks_stale(cx, block, prior, &fresh);
            match pauses.next().filter(|pause| stale && *pause * 2 < cx.budget.remaining()) {
                Some(pause) => {
                    tracing::debug!("a read shows the value from before our own write; reading again");
                    cx.take_warnings();
                    cx.budget.stop.run_until_cancelled(sleep(pause)).await;
                }
                None => return Ok(keep_spelling(block, prior, &fresh)),
            }
        }
    }
}

/// `fresh`, in the prior spelling wherever that means the same.
fn keep_spelling(block: &Block, prior: &Value, fresh: &Value) -> Value {
    block.build(|attribute| {
        let (prior, fresh) = (prior.get(attribute.name), fresh.get(attribute.name));
        if attribute.equivalent(prior, fresh) { prior.clone() } else { fresh.clone() }
    })
}
