//! One key, and the calls that read and write it.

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
        ..whereabouts: IdentityLocation,
    }
}

impl KeyIdentity {
    pub fn of(key: &str) -> Self {
        Self { id: KeyRef::from(key).short().to_owned(), ..Self::default() }
    }
}

/// A [`KeyRef`] knows its own other spellings.
pub const fn owner(argument: &'static str) -> Option<Owner> {
    Some(Owner { argument, names: |_, _| false })
}

#[derive(Clone)]
pub struct Handle<'a> {
    pub cx: &'a Cx,
    pub kms: Client,
    pub region: String,
    /// An id or ARN; for [`Handle::describe`], also an alias.
    pub id: String,
    /// Set once we have changed the key's state, after which KMS may for a while still act on the old one.
    pub state_is_fresh: bool,
    pub grace: Grace,
}

impl<'a> Handle<'a> {
    pub async fn open(cx: &'a Cx, id: &str, region: &str) -> Result<Self> {
        let region = region::resolve(cx, region, id).await?;
        let kms = cx.client(&region).await?;
        Ok(Self { cx, kms, region, id: id.to_owned(), state_is_fresh: false, grace: Grace::default() })
    }

    pub fn other(&self, id: &str) -> Self {
        Self { id: id.to_owned(), ..self.clone() }
    }

    pub fn title(&self) -> String {
        format!("KMS key {:?} in {}", self.id, self.region)
    }

    pub fn command(&self, operation: &str) -> Command {
        Command::aws("kms", operation, &self.region).option("key-id", &self.id)
    }

    /// For a read whose only parameter is the key.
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

    /// A key that the user names, and that therefore has to exist.
    pub async fn expect(&self) -> Result<KeyMetadata> {
        presence::expect(self.cx, &format!("KMS key {:?}", self.id), &self.region, || self.look()).await
    }

    /// For the refresh of something that belongs to the key. It is a courtesy, so a failure is not worth a word.
    pub async fn warn_if_doomed(&self, arn: &str) {
        let brief = self.cx.within(Duration::from_secs(5));
        let key = Handle { cx: &brief, ..self.other(arn) };
        if !arn.is_empty()
            && presence::first_to_report_deletion(self.cx, arn)
            && key.describe().await.is_ok_and(|key| is_being_deleted(&key))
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

    /// Repeats a call for as long as KMS has not caught up with a key that we know to exist.
    pub async fn patiently<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, AwsError>
    where
        F: Future<Output = Result<T, AwsError>>,
    {
        let is_lag = |error: &AwsError| {
            let wrong_state = error.is("KMSInvalidStateException") || error.is("DisabledException");
            error.is_not_found()
                || policy::names_unknown_principal(error)
                || (wrong_state && self.state_is_fresh)
        };
        self.cx.wait_out_lag().retry(is_lag, attempt).await
    }

    /// For a write that is safe to repeat.
    pub async fn write<S: Sending>(
        &self,
        action: &'static str,
        send: impl Fn() -> S,
    ) -> Result<(), AwsError> {
        self.patiently(|| self.grace.cover(self.cx, || self.cx.write(action, &send))).await.map(drop)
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

/// `None` for no tags, since sending any needs kms:TagResource.
pub fn tag_list(tags: &Tags) -> Result<Option<Vec<Tag>>> {
    let build =
        |(key, value)| required(Tag::builder().tag_key(key).tag_value(value).build().ok(), "a tag's key");
    (!tags.is_empty()).then(|| tags.iter().map(build).collect()).transpose()
}

/// The name of an SDK enum's value; empty if AWS sent none.
pub fn name_of(value: Option<&impl AsRef<str>>) -> String {
    value.map(|value| value.as_ref().to_owned()).unwrap_or_default()
}

pub fn is_pending_deletion(key_state: &str) -> bool {
    matches!(KeyState::from(key_state), KeyState::PendingDeletion | KeyState::PendingReplicaDeletion)
}

pub fn is_being_deleted(key: &KeyMetadata) -> bool {
    is_pending_deletion(&name_of(key.key_state()))
}

/// Whether the key can have been made by a request that was sent at this Unix time or later.
pub fn may_date_from(key: &KeyMetadata, sent: i64) -> bool {
    key.creation_date().is_none_or(|at| at.secs() >= sent - CLOCK_SKEW_SECONDS)
}

#[expect(deprecated, reason = "some emulators send only the older field")]
pub fn spec_of(key: &KeyMetadata) -> String {
    key.key_spec().map_or_else(|| name_of(key.customer_master_key_spec()), ToString::to_string)
}

/// For any other key, KMS refuses even to tell the rotation status.
pub fn can_rotate(key: &KeyMetadata) -> bool {
    spec_of(key) == KeySpec::SymmetricDefault.as_str()
        && key.origin().is_none_or(|it| *it == OriginType::AwsKms)
}

/// The error of a write that the key's state forbids.
pub fn explain_key_state(error: AwsError) -> Diagnostic {
    if error.is("DisabledException") {
        error.advising(
            "KMS does this only to an enabled key. Enable the key, apply, and then disable it again.",
        )
    } else if error.is("KMSInvalidStateException") {
        error.advising(
            "The key's state does not allow this. If it is pending deletion, cancel that or use another key; \
             if it is still being created, run the command again later.",
        )
    } else {
        error.into()
    }
}
