//! `hardened_kms_key_policy`: the policy of a key that is declared elsewhere.
//!
//! A key always has a policy. So create and update both overwrite it, and destroy writes KMS's default policy back,
//! unless someone else has replaced ours in the meantime.

use serde_json::json;

use super::handle::{Handle, KeyIdentity, owner};
use crate::aws::{Arn, Cx, KeyRef, OrMissing, required};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::policy::{self, Holder, KeyPolicy};
use crate::managed::{AwsResource, Claim, Facts, Location, Loss, Owner, Part};
use crate::tfplugin::{Attr, Diagnostic, Model, Plan, Result, model};

model! {
    /// The policy of a KMS key that is declared elsewhere. Leave `policy` off that key.
    pub struct PolicyOfKey {
        /// The key's id or ARN.
        key_id: KeyRef = required().check(KeyRef::check_not_alias).forces_replacement(),
        /// The key policy, as JSON. It is compared by meaning, and sent without duplicate principals.
        policy: KeyPolicy = required(),
        /// Writes the policy even if it locks this caller out of the key. A destroy then leaves the policy
        /// in place; otherwise it puts KMS's default policy back.
        bypass_policy_lockout_safety_check: bool = default(false),
        /// The key, as `key_id` named it at first.
        id: String = computed(),
        /// The key's ARN.
        key_arn: String = computed(),
        ..location: Location,
    }
}

impl AwsResource for PolicyOfKey {
    type Identity = KeyIdentity;
    type Live = KeyPolicy;

    const NOUN: &'static str = "the policy of KMS key";
    const OWNER: Option<Owner> = owner("key_id");

    fn facts(&self) -> Facts<'_, KeyIdentity> {
        let reset = Diagnostic::warning(
            format!("KMS key {:?} gets the default policy back", &*self.key_id),
            "A key cannot be without a policy, and the default one grants access through IAM only. \
             To keep the present policy, use a `removed` block with `destroy = false`.",
        );
        Facts {
            label: &self.key_id,
            object_arn: if self.key_arn.is_empty() { &self.key_id } else { &self.key_arn },
            identity: KeyIdentity::of(&self.key_id),
            claim: Claim::one(self.key_id.short(), Part::Policy).with_policy(&self.policy),
            loss: if self.bypass_policy_lockout_safety_check { Loss::Nothing } else { Loss::Setting(reset) },
        }
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        policy::plan(cx, plan, Self::policy);
        Ok(())
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        let key = self.open(cx).await?;
        let (metadata, previous) =
            tokio::join!(key.retry_on_lag(|| key.describe()), key.retry_on_lag(|| key.policy()));
        self.key_arn = required(metadata?.arn, "the key's ARN")?;
        // The previous policy is only used to recognise a stale read. Reading it may be denied until the new policy
        // is in place, so a failure is ignored.
        let mut previous = previous.unwrap_or_default();
        cx.superseded(Self::policy, &previous);
        policy::write(cx, &key, &mut previous, &self.policy, self.bypass_policy_lockout_safety_check).await?;
        self.id = self.key_id.to_string();
        Ok(())
    }

    async fn look(&self, cx: &Cx) -> Result<Option<KeyPolicy>> {
        Ok(self.open(cx).await?.policy().await.or_missing()?)
    }

    async fn refresh(&mut self, cx: &Cx, live: KeyPolicy) -> Result<()> {
        policy::refresh_own(cx, &mut self.policy, &live);
        let key = self.open(cx).await?;
        if self.key_arn.is_empty() {
            self.key_arn = key.retry_on_lag(|| key.describe()).await?.arn.unwrap_or_default();
        }
        key.warn_if_pending_deletion(&self.key_arn).await;
        Ok(())
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        if !self.policy.equivalent(&planned.policy) {
            let (key, bypass) = (self.open(cx).await?, planned.bypass_policy_lockout_safety_check);
            policy::write(cx, &key, &mut self.policy, &planned.policy, bypass).await?;
        }
        Ok(())
    }

    async fn delete(&self, cx: &Cx, _: &Permit<Deletion>) -> Result<Option<()>> {
        if self.bypass_policy_lockout_safety_check {
            return Ok(Some(()));
        }
        let key = self.open(cx).await?;
        let Some(metadata) = key.look().await? else { return Ok(None) };
        if policy::is_anothers(cx, &key, &self.policy).await? {
            return Ok(Some(()));
        }
        let default = default_policy(required(metadata.arn().and_then(Arn::parse), "the key's ARN")?);
        key.put_policy(&default, false).await.map(|_| Some(()))
    }

    async fn import(cx: &Cx, id: &str, region: &str) -> Result<Self> {
        let metadata = Handle::open(cx, id, region).await?.describe_existing().await?;
        let (id, key_arn) = (metadata.key_id, metadata.arn.unwrap_or_default());
        Ok(Self { key_id: KeyRef(id.clone()), id, key_arn, ..Self::with_defaults() })
    }
}

impl PolicyOfKey {
    async fn open<'a>(&self, cx: &'a Cx) -> Result<Handle<'a>> {
        Handle::open(cx, &self.key_id, &self.location.region).await
    }
}

/// The policy that KMS gives a key that is created without one.
fn default_policy(key: Arn<'_>) -> KeyPolicy {
    let root = Arn { service: "iam", region: "", resource: "root", ..key };
    let statement = json!({
        "Sid": "Enable IAM User Permissions",
        "Effect": "Allow",
        "Principal": { "AWS": root.to_string() },
        "Action": "kms:*",
        "Resource": "*",
    });
    KeyPolicy(json!({ "Version": "2012-10-17", "Id": "key-default-1", "Statement": [statement] }).to_string())
}
