//! `primary_region`: moving the primary of a multi-region key.
//!
//! A resource that omits the argument only reports where the primary is. It does not warn of a move, since the key's
//! resource in another region, perhaps under another provider block, may have asked for it.

use std::time::Duration;

use aws_sdk_kms::types::{KeyMetadata, KeyState};

use super::model::{AnyKey, Core};
use crate::aws::{Cause, Cx};
use crate::kms::handle::{Handle, explain_key_state};
use crate::kms::primary::primary_region;
use crate::managed::{Location, presence};
use crate::tfplugin::{Diagnostic, Draft, Field, Plan, Result};
use crate::wait::{Probe, Wait};

/// How long a new replica may be missing from the key's list. It is short, since the region may be a typo.
const TIME_TO_BE_LISTED: Duration = Duration::from_secs(20);

/// For a kind of key that has the argument `multi_region`.
pub fn validate<K: AnyKey>(config: &Draft<K>, multi_region: Field<K, bool>) -> Option<Diagnostic> {
    let is_set = config.get(Core::primary_region.of()).is_none_or(|region| !region.is_empty());
    let advice = "Only a multi-region key has a primary. Set `multi_region = true`, or remove the argument.";
    (is_set && config.get(multi_region) == Some(false))
        .then(|| Diagnostic::invalid(Core::primary_region, advice))
}

pub fn plan<K: AnyKey>(cx: &Cx, plan: &Plan<K>) {
    let Some(wanted) = plan.config.get(Core::primary_region.of()).filter(|it| !it.is_empty()) else { return };
    let region = plan.planned.get(Location::region.of()).unwrap_or_default();
    match plan.prior.as_ref().filter(|_| plan.replacing().is_empty()).map(K::part::<Core>) {
        Some(Core { id, primary_region: primary, .. }) if !primary.is_empty() && primary != wanted => {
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

/// For a key that is about to be created in `region`. It is not a plan's error, since a destroy that is resumed
/// plans to create what it has deleted already.
pub fn require_primary_here(primary_region: &str, region: &str) -> Result<()> {
    if ["", region].contains(&primary_region) {
        return Ok(());
    }
    Err(Diagnostic::invalid(
        Core::primary_region,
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
    pub(super) async fn move_primary(&self, current: &mut Core, region: &str) -> Result<()> {
        if region.is_empty() || region == current.primary_region {
            return Ok(());
        }
        let live = self.ready_to_move_to(region).await?;
        if primary_region(&live) != region {
            self.primary(&live).await?.hand_over(&self.id, region).await?;
        }
        current.primary_region = region.to_owned();
        Ok(())
    }

    /// The key, once reads agree on where its primary is and show it a key in `region`.
    async fn ready_to_move_to(&self, region: &str) -> Result<KeyMetadata> {
        let mut wait = Wait::new(&self.cx.budget).at_most(TIME_TO_BE_LISTED);
        loop {
            let live = self.steady(|_| true).await?;
            if primary_region(&live) == region || has_replica_in(&live, region) {
                return Ok(live);
            }
            wait.pause("the key lists no such replica").await.map_err(|gave_up| match gave_up.stopped {
                true => gave_up.into(),
                false => Diagnostic::invalid(
                    Core::primary_region,
                    format!(
                        "{} has no replica in {region}, so the primary stays where it is. Check the region. To make a \
                         new replica the primary in one apply, set `primary_region` on that replica instead.",
                        self.title()
                    ),
                ),
            })?;
        }
    }

    /// Called on the present primary.
    async fn hand_over(&self, id: &str, region: &str) -> Result<()> {
        let send = || self.kms.update_primary_region().key_id(&self.id).primary_region(region).send();
        let refusal =
            match self.cx.write("kms:UpdatePrimaryRegion", send).await.map_err(|it| it.sent_to(&self.region))
            {
                Ok(_) => None,
                // The repeat of a move that went through reaches a key that is no longer the primary.
                Err(error) if error.cause == Cause::Refused && error.in_doubt => Some(error),
                Err(error) if error.is("DisabledException") => {
                    return Err(error.advising(
                        "Both keys must be enabled while the primary moves. Enable them, and apply again.",
                    ));
                }
                Err(error) if error.is_denied() => {
                    return Err(error.advising(format!(
                        "Allow kms:UpdatePrimaryRegion on the key in {} and in {region}.",
                        self.region
                    )));
                }
                Err(error) => return Err(explain_key_state(error)),
            };
        let has_moved = |key: &KeyMetadata| primary_region(key) == region;
        let successor = Handle::open(self.cx, id, region).await?;
        match (tokio::try_join!(self.steady(has_moved), successor.steady(has_moved)), refusal) {
            (Ok(_), _) => {}
            (Err(_), Some(refusal)) => return Err(refusal.into()),
            (Err(unseen), None) => {
                presence::warn_unconfirmed(
                    self.cx,
                    &format!("that {} is the primary", successor.title()),
                    unseen,
                );
            }
        }
        Ok(())
    }

    /// What reads agree on, once no move is under way and they `show` what is awaited.
    async fn steady(&self, shows: impl Fn(&KeyMetadata) -> bool) -> Result<KeyMetadata> {
        let probe = || async {
            let live = self.patiently(|| self.describe()).await?;
            Ok::<_, Diagnostic>(if live.key_state() != Some(&KeyState::Updating) && shows(&live) {
                Probe::Ready(live)
            } else {
                Probe::Pending(format!("the primary is still moving, as seen from {}", self.region))
            })
        };
        self.cx.wait_out_lag().until_steady(probe, |a, b| primary_region(a) == primary_region(b)).await
    }
}
