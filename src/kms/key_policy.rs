//! `hardened_kms_key_policy`.

use serde_json::json;

use super::handle::Handle;
use super::managed::KeyIdentity;
use crate::aws::identity::{self, Wanted};
use crate::aws::policy::{self, KeyPolicy};
use crate::aws::{Arn, Aws, Cx, KeyRef, OrMissing, presence, region, required};
use crate::tfplugin::{Attr, Diagnostic, Import, Model, Plan, Resource, Result, Timeouts, model};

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
        region: String = region::attribute(),
        timeouts: Option<Timeouts> = block(),
        /// The key, as `key_id` named it at first.
        id: String = computed(),
        /// The key's ARN.
        key_arn: String = computed(),
    }
}

impl Resource for PolicyOfKey {
    type Provider = Aws;
    type Identity = KeyIdentity;

    const NOUN: &'static str = "the policy of KMS key";

    fn label(&self) -> &str {
        &self.key_id
    }

    fn identity(&self) -> Option<KeyIdentity> {
        let id = self.key_id.short().to_owned();
        identity::home(&self.key_arn).map(|(account_id, region)| KeyIdentity { id, account_id, region })
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        region::plan(cx, plan, Self::region).await?;
        region::require_same(plan, Self::region, Self::key_id)?;
        policy::plan(cx, plan, Self::policy);
        if let Some(planned) = plan.prior.is_some().then(|| plan.planned.known_part())
            && plan.replacing().is_empty()
        {
            planned.claim(cx);
        }
        Ok(())
    }

    fn destroy_warning(&self) -> Option<Diagnostic> {
        (!self.bypass_policy_lockout_safety_check).then(|| {
            Diagnostic::warning(
                format!("KMS key {:?} gets the default policy back", &*self.key_id),
                "A key cannot be without a policy, and the default one grants access through IAM only. \
                 To keep the present policy, use a `removed` block with `destroy = false`.",
            )
        })
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        let key = self.open(cx).await?;
        let (metadata, previous) =
            tokio::join!(key.patiently(|| key.describe()), key.patiently(|| key.policy()));
        (self.key_arn, self.region) = (required(metadata?.arn, "the key's ARN")?, key.region.clone());
        // It only serves to tell a stale read, and the new policy may be what lets us read it.
        let previous = previous.unwrap_or_default();
        self.claim(cx);
        key.put_policy(&self.policy, self.bypass_policy_lockout_safety_check).await?;
        self.id = self.key_id.to_string();
        cx.provider.neighbours.take_over(&self.key_arn, "policy");
        cx.superseded(Self::policy, &previous);
        key.confirm_policy(&previous, &self.policy).await;
        Ok(())
    }

    async fn read(mut self, cx: &Cx) -> Result<Option<Self>> {
        let key = self.open(cx).await?;
        let found =
            presence::find(cx, self.home(), || async { Ok(key.policy().await.or_missing()?) }).await?;
        let Some(live) = found else { return Ok(None) };
        policy::refresh(cx, &mut self.policy, &live);
        if self.key_arn.is_empty() {
            self.key_arn = key.patiently(|| key.describe()).await?.arn.unwrap_or_default();
        }
        Ok(Some(Self { region: key.region, ..self }))
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        if !self.policy.equivalent(&planned.policy) {
            let key = self.open(cx).await?;
            key.put_policy(&planned.policy, planned.bypass_policy_lockout_safety_check).await?;
            let previous = std::mem::replace(&mut self.policy, planned.policy.clone());
            key.confirm_policy(&previous, &self.policy).await;
        }
        Ok(())
    }

    async fn delete(&self, cx: &Cx) -> Result<()> {
        if self.bypass_policy_lockout_safety_check
            || cx.provider.neighbours.is_taken_over(&self.key_arn, "policy")
        {
            return Ok(());
        }
        let key = self.open(cx).await?;
        let Some(metadata) = presence::find(cx, self.home(), || key.look()).await? else { return Ok(()) };
        key.put_policy(
            &default_policy(required(metadata.arn().and_then(Arn::parse), "the key's ARN")?),
            false,
        )
        .await
    }

    async fn import(cx: &Cx, import: Import<KeyIdentity>) -> Result<Self> {
        let Wanted { id, region } = import.wanted(cx).await?;
        let metadata = Handle::open(cx, &id, &region, "").await?.expect().await?;
        let (id, key_arn) = (metadata.key_id, metadata.arn.unwrap_or_default());
        Ok(Self { key_id: KeyRef(id.clone()), id, key_arn, region, ..Self::with_defaults() })
    }
}

impl PolicyOfKey {
    async fn open<'a>(&self, cx: &'a Cx) -> Result<Handle<'a>> {
        Handle::open(cx, &self.key_id, &self.region, &self.key_arn).await
    }

    /// State from hashicorp/aws has an ARN only if `key_id` is one.
    fn home(&self) -> &str {
        if self.key_arn.is_empty() { &self.key_id } else { &self.key_arn }
    }

    fn claim(&self, cx: &Cx) {
        policy::claim(cx, &self.key_arn, "a kms_key_policy resource", &self.policy);
    }
}

/// What KMS gives a key that is created without a policy.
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
