//! What every kind of key has in common: attributes, plan, refresh, update and delete.

mod confirm;
mod deletion;
mod failover;
mod last_use;
mod model;
mod omitted;
mod refresh;
mod write;

pub use failover::{require_primary_here, validate as validate_primary_region};
pub use model::{AnyKey, Core, Rotation, Settings};
pub use omitted::DisabledBy;

use crate::aws::Cx;
use crate::managed::{Location, policy};
use crate::tfplugin::Plan;

pub fn plan<K: AnyKey>(cx: &Cx, plan: &mut Plan<K>) {
    policy::plan(cx, plan, Core::policy.of());
    failover::plan(cx, plan);
    let Some(whole) = plan.prior.as_ref().filter(|_| plan.replacing().is_empty()) else { return };
    let (prior, Location { region, .. }) = (whole.part::<Core>(), whole.part());
    omitted::plan(cx, plan, &prior, &format!("KMS key {:?} in {region}", prior.id));
    if prior.is_pending_deletion() || plan.changes(K::ENABLED) {
        plan.set_unknown(Core::key_state.of());
    }
}
