//! [`Handle`]: a KMS client that is bound to one key in one region.
//!
//! This file has the basic reads and writes, and the retries that they need after a change. Other modules add the
//! methods for their own flows, such as updating a key or importing material, in further `impl Handle` blocks.

use std::future::Future;
use std::time::Duration;

use aws_sdk_kms::Client;
use aws_sdk_kms::operation::get_key_rotation_status::GetKeyRotationStatusOutput;
use aws_sdk_kms::types::{KeyMetadata, KeySpec, KeyState, OriginType, Tag};

use crate::aws::tags::Tags;
use crate::aws::{
    AwsError, CLOCK_SKEW_SECONDS, Command, Cx, KeyRef, OrMissing, Sending, if_true, pages, region, required,
};
use crate::managed::policy::{self, Holder, KeyPolicy, PolicyText};
use crate::managed::tags::Taggable;
use crate::managed::{Grace, IdentityLocation, Owner, presence};
use crate::tfplugin::{Diagnostic, Result, model};

/// The only policy name that KMS lets anyone write.
const POLICY_NAME: &str = "default";

model! {
    pub struct KeyIdentity {
        /// The key's id.
        id: String = required(),
        ..location: IdentityLocation,
    }
}

impl KeyIdentity {
    pub fn of(key: &str) -> Self {
        Self { id: KeyRef::from(key).short().to_owned(), ..Self::default() }
    }
}

/// Declares the argument that names a resource's key. It needs no `names` test, because [`KeyRef`] already treats a
/// key's id and ARN as equal.
pub const fn owner(argument: &'static str) -> Option<Owner> {
    Some(Owner { argument, names: |_, _| false })
}

#[derive(Clone)]
pub struct Handle<'a> {
    pub cx: &'a Cx,
    pub kms: Client,
    pub region: String,
    /// The key's id or ARN. [`Handle::describe`] also accepts an alias. It is empty if the handle is only used for
    /// calls that name no key, such as ListKeys.
    pub id: String,
    /// Set after we change the key's state. KMS may act on the old state for a while, so state errors are retried.
    pub state_just_changed: bool,
    /// Retries denied calls for a short time after the key is created.
    pub grace: Grace,
}

impl<'a> Handle<'a> {
    pub async fn open(cx: &'a Cx, id: &str, region: &str) -> Result<Self> {
        let region = region::resolve(cx, region, id).await?;
        let kms = cx.client(&region).await?;
        Ok(Self { cx, kms, region, id: id.to_owned(), state_just_changed: false, grace: Grace::default() })
    }

    pub fn with_id(&self, id: &str) -> Self {
        Self { id: id.to_owned(), ..self.clone() }
    }

    pub fn title(&self) -> String {
        format!("KMS key {:?} in {}", self.id, self.region)
    }

    pub fn command(&self, operation: &str) -> Command {
        Command::aws("kms", operation, &self.region).option("key-id", &self.id)
    }

    /// Sends a read whose only parameter is the key. During a refresh, resources that read the same key share one
    /// reply.
    async fn read<S: Sending<Reply: Clone + Sync + 'static>>(
        &self,
        action: &'static str,
        send: impl Fn() -> S,
    ) -> Result<S::Reply, AwsError> {
        let read = self.grace.cover(self.cx, || self.cx.read(action, &send));
        self.cx.shared_read(&[&self.region, &self.id], read).await
    }

    pub async fn describe(&self) -> Result<KeyMetadata, AwsError> {
        let send = || self.kms.describe_key().key_id(&self.id).send();
        let reply = self.read("kms:DescribeKey", send).await?;
        reply.key_metadata.ok_or_else(|| AwsError::incomplete("kms:DescribeKey"))
    }

    pub async fn look(&self) -> Result<Option<KeyMetadata>> {
        Ok(self.describe().await.or_missing()?)
    }

    /// Describes a key that the user named. It is an error if the key does not exist.
    pub async fn describe_existing(&self) -> Result<KeyMetadata> {
        presence::expect(self.cx, &format!("KMS key {:?}", self.id), &self.region, || self.look()).await
    }

    /// Warns, during the refresh of an alias, grant or policy, that its key is pending deletion. The warning is
    /// optional, so a failed read is ignored.
    pub async fn warn_if_pending_deletion(&self, arn: &str) {
        let short_cx = self.cx.within(Duration::from_secs(5));
        let key = Handle { cx: &short_cx, ..self.with_id(arn) };
        if !arn.is_empty()
            && presence::first_to_report_deletion(self.cx, arn)
            && key.describe().await.is_ok_and(|key| is_pending_deletion(&key))
        {
            let restore = Command::aws("kms", "cancel-key-deletion", &self.region).option("key-id", arn);
            presence::warn_of_owner_deletion(self.cx, &key.title(), &restore);
        }
    }

    pub async fn rotation(&self) -> Result<GetKeyRotationStatusOutput, AwsError> {
        self.read("kms:GetKeyRotationStatus", || self.kms.get_key_rotation_status().key_id(&self.id).send())
            .await
    }

    pub async fn tags(&self) -> Result<Tags, AwsError> {
        let page = |marker: Option<String>| async move {
            let send = || self.kms.list_resource_tags().key_id(&self.id).set_marker(marker.clone()).send();
            let reply = self.grace.cover(self.cx, || self.cx.read("kms:ListResourceTags", &send)).await?;
            Ok::<_, AwsError>((reply.tags.unwrap_or_default(), reply.next_marker))
        };
        let tags = self.cx.shared_read(&[&self.region, &self.id], pages(page)).await?;
        Ok(tags.into_iter().map(|tag| (tag.tag_key, tag.tag_value)).collect())
    }

    /// Retries a call while its error can be explained by lag. Use it only for a key that is known to exist.
    pub async fn retry_on_lag<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, AwsError>
    where
        F: Future<Output = Result<T, AwsError>>,
    {
        let is_lag = |error: &AwsError| {
            let wrong_state = error.is("KMSInvalidStateException") || error.is("DisabledException");
            error.is_not_found()
                || policy::names_unknown_principal(error)
                || (wrong_state && self.state_just_changed)
        };
        self.cx.wait_out_lag().retry(is_lag, attempt).await
    }

    /// Sends a write that is safe to repeat.
    pub async fn write<S: Sending>(
        &self,
        action: &'static str,
        send: impl Fn() -> S,
    ) -> Result<(), AwsError> {
        self.retry_on_lag(|| self.grace.cover(self.cx, || self.cx.write(action, &send))).await.map(drop)
    }

    pub async fn remove_tags(&self, keys: Vec<String>) -> Result<(), AwsError> {
        let request = self.kms.untag_resource().key_id(&self.id).set_tag_keys(Some(keys));
        self.write("kms:UntagResource", || request.clone().send()).await
    }
}

impl Holder for Handle<'_> {
    type Policy = KeyPolicy;
    type Guard = bool;

    fn title(&self) -> String {
        Handle::title(self)
    }

    async fn policy(&self) -> Result<KeyPolicy, AwsError> {
        let send = || self.kms.get_key_policy().key_id(&self.id).policy_name(POLICY_NAME).send();
        let reply = self.read("kms:GetKeyPolicy", send).await?;
        reply.policy.map(KeyPolicy).ok_or_else(|| AwsError::incomplete("kms:GetKeyPolicy"))
    }

    async fn put_policy(&self, policy: &KeyPolicy, bypass_lockout_check: bool) -> Result<Option<String>> {
        let document = policy.document()?;
        let request = self.kms.put_key_policy().key_id(&self.id).policy_name(POLICY_NAME);
        let request = request
            .policy(document.to_json())
            .set_bypass_policy_lockout_safety_check(if_true(bypass_lockout_check));
        let written = self.write("kms:PutKeyPolicy", || request.clone().send()).await;
        written.map(|()| None).map_err(|error| policy::explain_rejection(error, Some(&document)))
    }
}

impl Taggable for Handle<'_> {
    async fn tag(&self, tags: &Tags) -> Result<()> {
        let request = self.kms.tag_resource().key_id(&self.id).set_tags(tag_list(tags)?);
        self.write("kms:TagResource", || request.clone().send()).await.map_err(explain_key_state)
    }

    async fn untag(&self, keys: Vec<String>) -> Result<()> {
        self.remove_tags(keys).await.map_err(explain_key_state)
    }
}

/// Returns `None` if there are no tags, because sending any requires kms:TagResource.
pub fn tag_list(tags: &Tags) -> Result<Option<Vec<Tag>>> {
    let build =
        |(key, value)| required(Tag::builder().tag_key(key).tag_value(value).build().ok(), "a tag's key");
    (!tags.is_empty()).then(|| tags.iter().map(build).collect()).transpose()
}

/// The name of an SDK enum value, or an empty string if AWS sent none.
pub fn enum_name(value: Option<&impl AsRef<str>>) -> String {
    value.map(|value| value.as_ref().to_owned()).unwrap_or_default()
}

pub fn is_deletion_state(key_state: &str) -> bool {
    matches!(KeyState::from(key_state), KeyState::PendingDeletion | KeyState::PendingReplicaDeletion)
}

pub fn is_pending_deletion(key: &KeyMetadata) -> bool {
    is_deletion_state(&enum_name(key.key_state()))
}

/// Whether the key is new enough to come from a request that was sent at this Unix time.
pub fn may_be_created_since(key: &KeyMetadata, sent: i64) -> bool {
    key.creation_date().is_none_or(|at| at.secs() >= sent - CLOCK_SKEW_SECONDS)
}

#[expect(deprecated, reason = "some emulators send only the older field")]
pub fn spec_of(key: &KeyMetadata) -> String {
    key.key_spec().map_or_else(|| enum_name(key.customer_master_key_spec()), ToString::to_string)
}

/// For any other key, even GetKeyRotationStatus fails.
pub fn supports_automatic_rotation(key: &KeyMetadata) -> bool {
    spec_of(key) == KeySpec::SymmetricDefault.as_str()
        && key.origin().is_none_or(|it| *it == OriginType::AwsKms)
}

/// Adds advice to an error that the key's state caused.
pub fn explain_key_state(error: AwsError) -> Diagnostic {
    if error.is("DisabledException") {
        error.with_advice(
            "KMS allows this only on an enabled key. Enable the key, apply, and then disable it again.",
        )
    } else if error.is("KMSInvalidStateException") {
        error.with_advice(
            "The key's state does not allow this. If it is pending deletion, cancel that or use another key; \
             if it is still being created, run the command again later.",
        )
    } else {
        error.into()
    }
}

/// The region of the key's primary, or an empty string for a single-region key.
pub fn primary_region(key: &KeyMetadata) -> &str {
    key.multi_region_configuration().and_then(|regions| regions.primary_key()?.region()).unwrap_or_default()
}

pub fn is_multi_region(id_or_arn: &str) -> bool {
    KeyRef::from(id_or_arn).short().starts_with("mrk-")
}

/// Whether the error may mean that the key is a replica. A disabled replica may only report that it is disabled.
fn may_mean_not_primary(error: &AwsError) -> bool {
    ["UnsupportedOperationException", "DisabledException", "KMSInvalidStateException"]
        .iter()
        .any(|code| error.is(code))
}

impl<'a> Handle<'a> {
    /// Opens the primary that `live`, this key's metadata, names. That may be this key itself.
    pub async fn open_primary(&self, live: &KeyMetadata) -> Result<Handle<'a>> {
        let primary = live.multi_region_configuration().and_then(|regions| regions.primary_key()?.arn());
        Handle::open(self.cx, primary.or(live.arn()).unwrap_or(&self.id), "").await
    }

    /// Sends a write that only a primary accepts. If this key refuses it because the primary has moved, the write
    /// goes to the new primary. The primary is looked up only after a refusal, so users who never move it need no
    /// extra permission.
    pub async fn write_to_primary<T, F>(&self, write: impl Fn(Self) -> F) -> Result<T, AwsError>
    where
        F: Future<Output = Result<T, AwsError>>,
    {
        let refusal = match write(self.clone()).await {
            Err(error) if may_mean_not_primary(&error) && is_multi_region(&self.id) => error,
            other => return other,
        };
        let Ok(live) = self.describe().await else { return Err(refusal) };
        match self.open_primary(&live).await {
            Ok(primary) if primary.region != self.region => {
                write(primary.clone()).await.map_err(|error| error.sent_to(&primary.region))
            }
            _ => Err(refusal),
        }
    }
}
