//! A client for one secret: its reads, its tags, and the retries that every call needs.
//!
//! Secrets Manager is eventually consistent. It may report a new secret as missing, or a restored one as deleted.
//! `retry_not_found` and `retry_after_restore` cover those two cases, and `write` applies both.

use std::collections::BTreeMap;
use std::future::Future;
use std::time::Duration;

use aws_sdk_secretsmanager::Client;
use aws_sdk_secretsmanager::operation::describe_secret::DescribeSecretOutput;
use aws_sdk_secretsmanager::operation::get_secret_value::GetSecretValueOutput;
use aws_sdk_secretsmanager::types::{SecretVersionsListEntry, Tag};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::labels::CURRENT;
use crate::aws::tags::Tags;
use crate::aws::{AwsError, Command, Cx, OrMissing, Sending, pages, region};
use crate::managed::tags::Taggable;
use crate::managed::{AwsResource, Grace, Location, presence};
use crate::tfplugin::{Diagnostic, Result, Secret};
use crate::value::Payload;
use crate::wait::Wait;

/// How long a secret that should exist may be reported missing. It is short, since the name may be a typo.
const PATIENCE: Duration = Duration::from_secs(30);
const LARGEST_PAGE: i32 = 100;
pub const MAX_VALUE_BYTES: usize = 65_536;

pub type Described = DescribeSecretOutput;

/// Which version to read.
#[derive(Clone, Copy)]
pub enum VersionSelector<'a> {
    Id(&'a str),
    Label(&'a str),
}

pub struct VersionList {
    pub arn: String,
    pub name: String,
    pub versions: Vec<SecretVersionsListEntry>,
}

impl VersionList {
    /// The labels of each version, by its id.
    pub fn labels(self) -> BTreeMap<String, Vec<String>> {
        let labelled =
            |it: SecretVersionsListEntry| Some((it.version_id?, it.version_stages.unwrap_or_default()));
        self.versions.into_iter().filter_map(labelled).collect()
    }
}

#[derive(Clone)]
pub struct Handle<'a> {
    pub cx: &'a Cx,
    pub client: Client,
    pub region: String,
    /// A name or an ARN.
    pub id: String,
    /// Retries denied calls for a moment after the secret is created.
    pub grace: Grace,
}

impl<'a> Handle<'a> {
    pub async fn open(cx: &'a Cx, id: &str, region: &str) -> Result<Self> {
        let region = region::resolve(cx, region, id).await?;
        Ok(Self { cx, client: cx.client(&region).await?, region, id: id.to_owned(), grace: Grace::default() })
    }

    /// The secret that a resource is, or belongs to.
    pub async fn of(cx: &'a Cx, resource: &impl AwsResource) -> Result<Self> {
        Self::open(cx, resource.facts().object_arn, &resource.part::<Location>().region).await
    }

    /// The same secret, with the time limit of another context.
    pub fn with_cx<'b>(&self, cx: &'b Cx) -> Handle<'b> {
        Handle {
            cx,
            client: self.client.clone(),
            region: self.region.clone(),
            id: self.id.clone(),
            grace: self.grace,
        }
    }

    pub async fn read<S: Sending>(
        &self,
        action: &'static str,
        send: impl Fn() -> S,
    ) -> Result<S::Reply, AwsError> {
        self.grace.cover(self.cx, || self.cx.read(action, &send)).await
    }

    pub fn title(&self) -> String {
        format!("secret {:?} in {}", self.id, self.region)
    }

    pub fn command(&self, operation: &str) -> Command {
        Command::aws("secretsmanager", operation, &self.region).option("secret-id", &self.id)
    }

    pub fn advice_to_restore(&self) -> String {
        format!(
            "The secret is scheduled for deletion. Restore it first: set `restore_if_deleted = true` on its resource, or run:\n{}",
            self.command("restore-secret")
        )
    }

    /// The region of the primary, if `live` describes a replica.
    pub fn primary_of<'d>(&self, live: &'d Described) -> Option<&'d str> {
        live.primary_region().filter(|primary| *primary != self.region)
    }

    pub async fn describe(&self) -> Result<Described, AwsError> {
        let action = "secretsmanager:DescribeSecret";
        let read = self.read(action, || self.client.describe_secret().secret_id(&self.id).send());
        let reply = self.cx.shared_read(&[&self.region, &self.id], read).await?;
        if reply.arn.is_some() { Ok(reply) } else { Err(AwsError::incomplete(action)) }
    }

    pub async fn describe_if_exists(&self) -> Result<Option<Described>> {
        Ok(self.describe().await.or_missing()?)
    }

    /// Repeats `find` until it succeeds or absence is certain. The user named the secret, so absence is an error.
    pub async fn require_found<T, F>(&self, find: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<Option<T>>>,
    {
        presence::expect(self.cx, &format!("secret {:?}", self.id), &self.region, find).await
    }

    pub async fn get_value(&self, which: VersionSelector<'_>) -> Result<GetSecretValueOutput, AwsError> {
        let request = self.client.get_secret_value().secret_id(&self.id);
        let request = match which {
            VersionSelector::Id(version_id) => request.version_id(version_id),
            VersionSelector::Label(label) => request.version_stage(label),
        };
        let action = "secretsmanager:GetSecretValue";
        match (self.retry_after_restore(|| self.cx.read(action, || request.clone().send())).await, which) {
            // A role may be limited to the current version, which the request then has to name by its label.
            (Err(denial), VersionSelector::Id(_)) if denial.is_denied() && !denial.is_denied_by_key() => {
                let current = || request.clone().version_stage(CURRENT).send();
                let read = self.retry_after_restore(|| self.cx.read(action, current)).await;
                read.map_err(|error| if error.is("InvalidRequestException") { denial } else { error })
            }
            (read, _) => read,
        }
    }

    pub async fn list_versions(&self, with_unlabelled: bool) -> Result<VersionList, AwsError> {
        const ACTION: &str = "secretsmanager:ListSecretVersionIds";
        let request = self.client.list_secret_version_ids().secret_id(&self.id);
        let request = &request.include_deprecated(with_unlabelled).max_results(LARGEST_PAGE);
        let page = |token: Option<String>| async move {
            let reply = self.cx.read(ACTION, || request.clone().set_next_token(token.clone()).send()).await?;
            let next = reply.next_token.clone();
            Ok::<_, AwsError>((vec![reply], next))
        };
        let replies = pages(page).await?;
        let names = replies.iter().find_map(|reply| reply.arn.clone().zip(reply.name.clone()));
        let (arn, name) = names.ok_or_else(|| AwsError::incomplete(ACTION))?;
        Ok(VersionList {
            arn,
            name,
            versions: replies.into_iter().filter_map(|reply| reply.versions).flatten().collect(),
        })
    }

    /// Repeats a call that AWS refuses as "marked for deletion", if DescribeSecret shows that the secret is restored.
    async fn retry_after_restore<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, AwsError>
    where
        F: Future<Output = Result<T, AwsError>>,
    {
        let restored =
            || async { Ok(self.describe_if_exists().await?.filter(|live| live.deleted_date.is_none())) };
        let mut wait = self.short_wait();
        loop {
            match attempt().await {
                Err(error)
                    if error.says("InvalidRequestException", "marked for deletion")
                        && matches!(presence::look_until_sure(self.cx, restored).await, Ok(Some(_))) =>
                {
                    wait.pause("AWS has not caught up with the secret's restore").await.map_err(|_| error)?;
                }
                result => return result,
            }
        }
    }

    /// A wait for AWS to catch up with a recent write to this secret.
    pub fn short_wait(&self) -> Wait {
        Wait::new(&self.cx.budget).at_most(PATIENCE)
    }

    /// Repeats a call for as long as AWS may not have caught up with the secret's creation.
    pub async fn retry_not_found<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, AwsError>
    where
        F: Future<Output = Result<T, AwsError>>,
    {
        self.short_wait().retry(AwsError::is_not_found, attempt).await
    }

    /// Makes a write that is safe to repeat, with both retries.
    pub async fn write<S: Sending>(
        &self,
        action: &'static str,
        send: impl Fn() -> S,
    ) -> Result<S::Reply, AwsError> {
        let attempt = || self.grace.cover(self.cx, || self.cx.write(action, &send));
        self.retry_after_restore(|| self.retry_not_found(attempt)).await
    }

    /// Removes a tag, the policy or the rotation. Succeeds if the secret is scheduled for deletion, and returns `None`
    /// if AWS does not find it.
    pub async fn remove_part<S: Sending>(
        &self,
        action: &'static str,
        send: impl Fn() -> S,
    ) -> Result<Option<()>> {
        match self.cx.write(action, &send).await {
            Err(error) if self.is_explained_by_deletion(&error).await => Ok(Some(())),
            other => Ok(other.or_missing()?.map(drop)),
        }
    }

    /// Whether the call failed because the secret is scheduled for deletion. The error's wording varies, so this
    /// describes the secret.
    pub async fn is_explained_by_deletion(&self, error: &AwsError) -> bool {
        let scheduled =
            || async { Ok(self.describe_if_exists().await?.and_then(|secret| secret.deleted_date)) };
        error.is("InvalidRequestException")
            && matches!(presence::look_until_sure(self.cx, scheduled).await, Ok(Some(_)))
    }

    /// Warns, once in a run, that the secret which a resource belongs to is scheduled for deletion.
    pub fn warn_if_scheduled_for_deletion(&self) {
        if presence::first_to_report_deletion(self.cx, &self.id) {
            let restore = self.command("restore-secret");
            presence::warn_of_owner_deletion(self.cx, &format!("secret {:?}", self.id), &restore);
        }
    }

    /// The error of a call on this secret, with advice if its scheduled deletion is the cause.
    pub async fn explain(&self, error: AwsError) -> Diagnostic {
        if self.is_explained_by_deletion(&error).await {
            error.with_advice(self.advice_to_restore())
        } else {
            error.into()
        }
    }
}

impl Taggable for Handle<'_> {
    async fn tag(&self, tags: &Tags) -> Result<()> {
        let request = self.client.tag_resource().secret_id(&self.id).set_tags(tag_list(tags));
        Ok(self.write("secretsmanager:TagResource", || request.clone().send()).await.map(drop)?)
    }

    async fn untag(&self, keys: Vec<String>) -> Result<()> {
        let request = self.client.untag_resource().secret_id(&self.id).set_tag_keys(Some(keys));
        Ok(self.write("secretsmanager:UntagResource", || request.clone().send()).await.map(drop)?)
    }
}

/// `None` for no tags, since sending any needs secretsmanager:TagResource.
pub fn tag_list(tags: &Tags) -> Option<Vec<Tag>> {
    (!tags.is_empty())
        .then(|| tags.iter().map(|(key, value)| Tag::builder().key(key).value(value).build()).collect())
}

pub fn tags_of(secret: &Described) -> Tags {
    let pair = |tag: &Tag| Some((tag.key.clone()?, tag.value.clone().unwrap_or_default()));
    secret.tags().iter().filter_map(pair).collect()
}

/// `None` if the reply holds no value.
pub fn payload_of(reply: &GetSecretValueOutput) -> Option<Payload> {
    let binary = || reply.secret_binary().map(|bytes| Payload::Binary(Secret::new(STANDARD.encode(bytes))));
    reply.secret_string().map(|text| Payload::Text(Secret::new(text))).or_else(binary)
}

/// Whether a version is denied to this role, cannot be decrypted, or belongs to a secret that is scheduled for deletion.
/// An evicted version is not found instead.
pub fn is_unreadable(error: &AwsError) -> bool {
    error.is_denied() || error.is("DecryptionFailure") || error.is("InvalidRequestException")
}
