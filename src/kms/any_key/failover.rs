//! `primary_region`: moving the primary of a multi-region key, and telling when someone else has.

use std::collections::HashSet;
use std::time::Duration;

use aws_sdk_kms::types::{KeyMetadata, KeyState};

use super::model::{AnyKey, Core};
use crate::aws::{Cause, Cx};
use crate::kms::handle::{Handle, explain_key_state};
use crate::kms::primary::primary_region;
use crate::managed::{Place, presence};
use crate::tfplugin::{Diagnostic, Draft, Field, Plan, Result};
use crate::wait::{Probe, Wait};

/// How long a new replica may be missing from the key's list. It is short, since the region may be a typo.
const TIME_TO_BE_LISTED: Duration = Duration::from_secs(20);

/// The ids of the keys for which some resource in this run says where the primary is to be.
#[derive(Clone, Default)]
struct Placed(HashSet<String>);

/// For a kind of key that has the argument `multi_region`.
pub fn validate<K: AnyKey>(config: &Draft<K>, multi_region: Field<K, bool>) -> Option<Diagnostic> {
    let is_set = config.get(Core::primary_region.of()).is_none_or(|region| !region.is_empty());
    let advice = "Only a multi-region key has a primary. Set `multi_region = true`, or remove the argument.";
    (is_set && config.get(multi_region) == Some(false))
        .then(|| Diagnostic::invalid(Core::primary_region, advice))
}

/// For a key that exists, and stays.
pub fn plan<K: AnyKey>(cx: &Cx, plan: &Plan<K>, prior: &K, title: &str) {
    let (Core { id, primary_region: primary, .. }, Place { region, .. }) = (prior.part(), prior.part());
    if primary.is_empty() {
        return;
    }
    let configured = plan.config.get(Core::primary_region.of());
    if configured.as_deref() != Some("") {
        cx.run_wide(|placed: &mut Placed| placed.0.insert(id));
        if let Some(wanted) = configured.filter(|wanted| *wanted != primary) {
            cx.warn(Diagnostic::warning(
                format!("This plan moves the primary of {title}"),
                format!("It goes from {primary} to {wanted}. Both keys stay usable meanwhile, and keep their ARNs."),
            ));
        }
    } else if (primary == region) == K::IS_REPLICA
        && !cx.run_wide(|placed: &mut Placed| placed.0.contains(&id))
    {
        let role = if K::IS_REPLICA { "is now the primary" } else { "is no longer the primary" };
        cx.warn(Diagnostic::warning(
            format!("{title} {role}"),
            format!(
                "The primary has been moved to {primary}. This resource keeps working, and settings that the regions \
                 share are sent there. To accept that and end this warning, set `primary_region = {primary:?}`. To \
                 move the primary again, name another region."
            ),
        ));
    }
}

fn has_replica_in(key: &KeyMetadata, region: &str) -> bool {
    let replicas = key.multi_region_configuration().map(|regions| regions.replica_keys()).unwrap_or_default();
    replicas.iter().any(|replica| replica.region() == Some(region))
}

impl Handle<'_> {
    /// For a key that KMS has just made. A new primary has no replica yet, since those depend on it.
    pub(super) async fn place_new_primary(&self, current: &mut Core, region: &str) -> Result<()> {
        if current.primary_region != self.region {
            return self.move_primary(current, region).await;
        }
        if !region.is_empty() && region != self.region {
            self.cx.warn(Diagnostic::warning(
                format!("{} is the primary for now", self.title()),
                format!("The primary can move only to a replica. A second apply moves it, once there is one in {region}."),
            ));
        }
        Ok(())
    }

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
