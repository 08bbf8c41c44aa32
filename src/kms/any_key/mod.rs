//! What every kind of key has in common: attributes, plan, refresh, update and delete.

mod confirm;
mod deletion;
mod model;
mod refresh;
mod write;

pub use model::{AnyKey, Core, Rotation, Settings};

use crate::aws::Cx;
use crate::managed::policy;
use crate::tfplugin::Plan;

pub fn plan<K: AnyKey>(cx: &Cx, plan: &mut Plan<K>) {
    policy::plan(cx, plan, Core::policy.of());
    let Some(prior) = plan.prior.as_ref().filter(|_| plan.replacing().is_empty()).map(K::part::<Core>) else {
        return;
    };
    let configured = plan.config.get(Core::policy.of()).unwrap_or_default();
    policy::warn_of_rival(cx, &prior.arn, write::OWN_POLICY, &configured);
    if prior.is_pending_deletion() {
        cx.warn(deletion::warning(&prior.id, plan.planned.get(Core::restore_if_deleted.of()) == Some(true)));
    }
    if prior.is_pending_deletion() || plan.changes(K::ENABLED) {
        plan.set_unknown(Core::key_state.of());
    }
}
