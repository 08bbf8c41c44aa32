//! `primary_region`: moving the primary of a multi-region key.
//!
//! An apply waits until the key lists a replica in the target region, calls UpdatePrimaryRegion on the current
//! primary, and waits until both regions report the move.
//!
//! A resource that omits the argument only reports where the primary is. It does not warn about a move, because the
//! key's resource in another region, perhaps under another provider block, may have asked for it.

use std::time::Duration;

use aws_sdk_kms::types::{KeyMetadata, KeyState};

use super::{Common, KeyResource};
use crate::aws::{Cause, Cx};
use crate::kms::handle::{Handle, explain_key_state, primary_region};
use crate::managed::{Location, presence};
use crate::tfplugin::{Diagnostic, Draft, Field, Plan, Result};
use crate::wait::{Probe, Wait};

/// How long to wait for a new replica to be listed. It is short, because the region may be a typo.
const REPLICA_LISTING_TIMEOUT: Duration = Duration::from_secs(20);

/// Refuses `primary_region` on a single-region key.
pub fn validate<K: KeyResource>(config: &Draft<K>, multi_region: Field<K, bool>) -> Option<Diagnostic> {
    let is_set = config.get(Common::primary_region.of()).is_none_or(|region| !region.is_empty());
    let advice = "Only a multi-region key has a primary. Set `multi_region = true`, or remove the argument.";
    (is_set && config.get(multi_region) == Some(false))
        .then(|| Diagnostic::invalid(Common::primary_region, advice))
}

pub fn plan<K: KeyResource>(cx: &Cx, plan: &Plan<K>) {
    let Some(wanted) = plan.config.get(Common::primary_region.of()).filter(|it| !it.is_empty()) else {
        return;
    };
    let region = plan.planned.get(Location::region.of()).unwrap_or_default();
    match plan.prior.as_ref().filter(|_| plan.replacing().is_empty()).map(K::part::<Common>) {
        Some(Common { id, primary_region: primary, .. }) if !primary.is_empty() && primary != wanted => {
            cx.warn(Diagnostic::warning(
                format!("This plan moves the primary of KMS key {id:?} in {region}"),
                format!("It goes from {primary} to {wanted}. Both keys stay usable meanwhile, and keep their ARNs."),
            ));
        }
        None if !K::IS_REPLICA && !region.is_empty() => {
            if let Err(error) = require_primary_here(&wanted, &region) {
                cx.warn(error.into_warning("Applying this plan fails"));
            }
        }
        _ => {}
    }
}

/// Refuses to create a key in `region` with its primary elsewhere. A plan only warns about this, because a resumed
/// destroy plans to create the keys that it has already deleted, and must not fail.
pub fn require_primary_here(primary_region: &str, region: &str) -> Result<()> {
    if ["", region].contains(&primary_region) {
        return Ok(());
    }
    Err(Diagnostic::invalid(
        Common::primary_region,
        format!(
            "A new key has no replica in {primary_region} yet, so its primary cannot move there. Move the argument to \
             the replica's block, which does both in one apply."
        ),
    ))
}

fn has_replica_in(key: &KeyMetadata, region: &str) -> bool {
    let replicas = key.multi_region_configuration().map(|regions| regions.replica_keys()).unwrap_or_default();
    replicas.iter().any(|replica| replica.region() == Some(region))
}

impl Handle<'_> {
    /// Safe to repeat, since it first asks where the primary is.
    pub(super) async fn move_primary(&self, current: &mut Common, region: &str) -> Result<()> {
        if region.is_empty() || region == current.primary_region {
            return Ok(());
        }
        let live = self.await_key_in_region(region).await?;
        if primary_region(&live) != region {
            self.open_primary(&live).await?.update_primary_region(&self.id, region).await?;
        }
        current.primary_region = region.to_owned();
        Ok(())
    }

    /// Returns the key's metadata once it lists a primary or a replica in `region`.
    async fn await_key_in_region(&self, region: &str) -> Result<KeyMetadata> {
        let mut wait = Wait::new(&self.cx.budget).at_most(REPLICA_LISTING_TIMEOUT);
        loop {
            let live = self.await_stable_primary(|_| true).await?;
            if primary_region(&live) == region || has_replica_in(&live, region) {
                return Ok(live);
            }
            wait.pause("the key lists no such replica").await.map_err(|gave_up| match gave_up.stopped {
                true => gave_up.into(),
                false => Diagnostic::invalid(
                    Common::primary_region,
                    format!(
                        "{} has no replica in {region}, so the primary stays where it is. Check the region. To make a \
                         new replica the primary in one apply, set `primary_region` on that replica instead.",
                        self.title()
                    ),
                ),
            })?;
        }
    }

    /// Call this on the current primary.
    async fn update_primary_region(&self, id: &str, region: &str) -> Result<()> {
        let send = || self.kms.update_primary_region().key_id(&self.id).primary_region(region).send();
        let refusal =
            match self.cx.write("kms:UpdatePrimaryRegion", send).await.map_err(|it| it.sent_to(&self.region))
            {
                Ok(_) => None,
                // If an earlier attempt succeeded, the retry is refused, because this key is no longer the primary.
                Err(error) if error.cause == Cause::Refused && error.in_doubt => Some(error),
                Err(error) if error.is("DisabledException") => {
                    return Err(error.with_advice(
                        "Both keys must be enabled while the primary moves. Enable them, and apply again.",
                    ));
                }
                Err(error) if error.is_denied() => {
                    return Err(error.with_advice(format!(
                        "Allow kms:UpdatePrimaryRegion on the key in {} and in {region}.",
                        self.region
                    )));
                }
                Err(error) => return Err(explain_key_state(error)),
            };
        let has_moved = |key: &KeyMetadata| primary_region(key) == region;
        let new_primary = Handle::open(self.cx, id, region).await?;
        match (
            tokio::try_join!(
                self.await_stable_primary(has_moved),
                new_primary.await_stable_primary(has_moved)
            ),
            refusal,
        ) {
            (Ok(_), _) => {}
            (Err(_), Some(refusal)) => return Err(refusal.into()),
            (Err(wait_error), None) => {
                presence::warn_unconfirmed(
                    self.cx,
                    &format!("that {} is the primary", new_primary.title()),
                    wait_error,
                );
            }
        }
        Ok(())
    }

    /// Waits until the key is not `Updating`, its metadata passes `accept`, and several reads agree on the primary.
    async fn await_stable_primary(&self, accept: impl Fn(&KeyMetadata) -> bool) -> Result<KeyMetadata> {
        let probe = || async {
            let live = self.retry_on_lag(|| self.describe()).await?;
            Ok::<_, Diagnostic>(if live.key_state() != Some(&KeyState::Updating) && accept(&live) {
                Probe::Ready(live)
            } else {
                Probe::Pending(format!("the primary is still moving, as seen from {}", self.region))
            })
        };
        self.cx.wait_out_lag().until_steady(probe, |a, b| primary_region(a) == primary_region(b)).await
    }
}
