//! Making imported material the current one, in every region of the key.

use aws_sdk_kms::types::{ImportType, KeyMetadata, KeyState};

use super::holding::was_ever_current;
use super::import::{Outcome, Upload};
use super::material::Expiry;
use crate::kms::handle::{Handle, explain_key_state, is_being_deleted};
use crate::managed::presence;
use crate::tfplugin::{Diagnostic, Result};

const UNFINISHED: &str = "The key goes on using its present material. Apply again to finish the rotation.";

impl Handle<'_> {
    /// Gives the material's id. An attempt that stops half way is finished by the next. `kind` is for this key.
    pub(super) async fn rotate_to(&self, upload: Upload<'_>, kind: Option<ImportType>) -> Result<String> {
        let live = self.patiently(|| self.describe()).await?;
        let outcome = self.import(upload, kind).await?;
        if let Outcome::Accepted(id) = &outcome
            && !self.is_pending(&live, id).await?
        {
            return Ok(id.clone());
        }
        let regions = live.multi_region_configuration();
        let primary = regions.and_then(|regions| regions.primary_key()?.arn()).or(live.arn());
        let mut replicas = Vec::new();
        for arn in regions.into_iter().flat_map(|regions| regions.replica_keys()).filter_map(|it| it.arn()) {
            replicas.extend(self.key_in_region(arn, upload.valid_to).await?);
        }
        let primary = self.key_in_region(primary.unwrap_or(&self.id), upload.valid_to).await?;
        let (primary, valid_to) = primary.ok_or_else(|| {
            Diagnostic::failure(
                "The primary key is scheduled for deletion, and only it can rotate. Restore it first.",
            )
        })?;
        let id = match outcome {
            Outcome::Accepted(id) => id,
            Outcome::OtherMaterial => primary.import_new(Upload { valid_to: &valid_to, ..upload }).await?,
        };
        for (replica, valid_to) in &replicas {
            let imported = replica.import_from_primary(Upload { valid_to, ..upload }).await;
            imported.map_err(|error| {
                error.and(format!("That is the replica in {}. {UNFINISHED}", replica.region))
            })?;
        }
        primary.rotate(&id).await.map_err(|error| error.and(UNFINISHED))?;
        Ok(id)
    }

    async fn is_pending(&self, key: &KeyMetadata, id: &str) -> Result<bool> {
        if key.current_key_material_id().is_none_or(|current| current == id) {
            return Ok(false);
        }
        let generations = self.generations().await?;
        let was_ever_current =
            generations.iter().any(|entry| entry.key_material_id() == Some(id) && was_ever_current(entry));
        if was_ever_current {
            self.cx.warn(Diagnostic::warning(
                format!("The material is an earlier generation of KMS key {:?}", self.id),
                "It is imported again, but KMS does not rotate back, so the key goes on encrypting with a later one. \
                 To leave that one, configure material that the key has never had.",
            ));
        }
        Ok(!was_ever_current)
    }

    /// The key in one of its regions, and the expiry for new material there: `ours` in this region, and elsewhere
    /// the one that it has. `None` if it is being deleted.
    async fn key_in_region(&self, arn: &str, ours: &Expiry) -> Result<Option<(Self, Expiry)>> {
        let key = Handle::open(self.cx, arn, "").await?;
        if key.region == self.region {
            return Ok(Some((self.clone(), ours.clone())));
        }
        // A stale read from before its import would hide the expiry that it has.
        let with_material =
            || async { Ok(key.look().await?.filter(|live| live.expiration_model().is_some())) };
        let live = match presence::look_until_sure(self.cx, with_material).await? {
            Some(live) => live,
            None => key.patiently(|| key.describe()).await?,
        };
        if live.key_state() == Some(&KeyState::Disabled) {
            return Err(Diagnostic::failure(format!(
                "The key needs the new material in every region first, and KMS imports none into the disabled one in \
                 {}. Enable that in an apply of its own, and then change the material.",
                key.region
            )));
        }
        let valid_to = live.expiration_model().map_or_else(|| ours.clone(), |_| Expiry::of(live.valid_to()));
        Ok((!is_being_deleted(&live)).then_some((key, valid_to)))
    }

    /// For material that the primary has just been given, which a replica may take a moment to hear of.
    async fn import_from_primary(&self, upload: Upload<'_>) -> Result<()> {
        let mut wait = self.cx.wait_out_lag();
        while let Outcome::OtherMaterial = self.import(upload, Some(ImportType::ExistingKeyMaterial)).await? {
            wait.pause("the replica does not know the primary's new material yet").await?;
        }
        Ok(())
    }

    /// Repeating the call spends none of the key's 25 rotations, since it fails without pending material.
    async fn rotate(&self, id: &str) -> Result<()> {
        let is_current =
            || async { Ok(self.look().await?.filter(|key| key.current_key_material_id() == Some(id))) };
        let mut wait = self.cx.wait_out_lag();
        loop {
            let send = || self.kms.rotate_key_on_demand().key_id(&self.id).send();
            match self.cx.write("kms:RotateKeyOnDemand", send).await {
                Ok(_) => break,
                // An earlier request is at work or done, or KMS has yet to see every import.
                Err(error) if error.is("KMSInvalidStateException") || error.is("ConflictException") => {
                    if is_current().await?.is_some() {
                        break;
                    }
                    wait.pause(&error.to_string()).await.map_err(|_| explain_key_state(error))?;
                }
                Err(error) if error.is("LimitExceededException") => {
                    return Err(error.advising("A key has 25 rotations on demand for life. Use a new key."));
                }
                Err(error) => return Err(explain_key_state(error)),
            }
        }
        presence::await_visible(self.cx, is_current).await;
        Ok(())
    }
}
