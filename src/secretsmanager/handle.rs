//! One secret, and the calls that read it.

use std::future::Future;
use std::time::Duration;

use aws_sdk_secretsmanager::Client;
use aws_sdk_secretsmanager::operation::describe_secret::DescribeSecretOutput;
use aws_sdk_secretsmanager::operation::get_secret_value::GetSecretValueOutput;

use crate::aws::tags::Tags;
use crate::aws::{AwsError, Command, Cx, OrMissing, Sending, region};
use crate::managed::{AwsResource, Grace, Location, presence};
use crate::tfplugin::{Diagnostic, Result};
use crate::wait::Wait;

/// How long a secret that should exist may be reported missing. It is short, since the name may be a typo.
const PATIENCE: Duration = Duration::from_secs(30);

pub const CURRENT: &str = "AWSCURRENT";

pub type Described = DescribeSecretOutput;

/// Which version to read.
#[derive(Clone, Copy)]
pub enum Which<'a> {
    Id(&'a str),
    Label(&'a str),
}

#[derive(Clone)]
pub struct Handle<'a> {
    pub cx: &'a Cx,
    pub client: Client,
    pub region: String,
    /// A name or an ARN.
    pub id: String,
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

    /// The same secret, under another time limit.
    pub fn under<'b>(&self, cx: &'b Cx) -> Handle<'b> {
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

    pub fn restore_first(&self) -> String {
        format!(
            "The secret is scheduled for deletion. Restore it first: set `restore_if_deleted = true` on its resource, or run:\n{}",
            self.command("restore-secret")
        )
    }

    pub async fn describe(&self) -> Result<Described, AwsError> {
        let action = "secretsmanager:DescribeSecret";
        let read = self.read(action, || self.client.describe_secret().secret_id(&self.id).send());
        let reply = self.cx.shared_read(&[&self.region, &self.id], read).await?;
        if reply.arn.is_some() { Ok(reply) } else { Err(AwsError::incomplete(action)) }
    }

    pub async fn look(&self) -> Result<Option<Described>> {
        Ok(self.describe().await.or_missing()?)
    }

    /// Something of a secret that the user names, and that therefore has to exist.
    pub async fn expect<T, F>(&self, look: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<Option<T>>>,
    {
        presence::expect(self.cx, &format!("secret {:?}", self.id), &self.region, look).await
    }

    pub async fn value(&self, which: Which<'_>) -> Result<GetSecretValueOutput, AwsError> {
        let request = self.client.get_secret_value().secret_id(&self.id);
        let request = match which {
            Which::Id(version_id) => request.version_id(version_id),
            Which::Label(label) => request.version_stage(label),
        };
        let action = "secretsmanager:GetSecretValue";
        match (self.past_restore(|| self.cx.read(action, || request.clone().send())).await, which) {
            // A role may be limited to the current version, which the request then has to name by its label.
            (Err(denial), Which::Id(_)) if denial.is_denied() && !denial.is_denied_by_key() => {
                let current = || request.clone().version_stage(CURRENT).send();
                let read = self.past_restore(|| self.cx.read(action, current)).await;
                read.map_err(|error| if error.is("InvalidRequestException") { denial } else { error })
            }
            (read, _) => read,
        }
    }

    /// Repeats a call that still takes a restored secret for a deleted one.
    async fn past_restore<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, AwsError>
    where
        F: Future<Output = Result<T, AwsError>>,
    {
        let restored = || async { Ok(self.look().await?.filter(|live| live.deleted_date.is_none())) };
        let mut wait = self.wait();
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
    pub fn wait(&self) -> Wait {
        Wait::new(&self.cx.budget).at_most(PATIENCE)
    }

    /// Repeats a call for as long as AWS may not have caught up with the secret's creation.
    pub async fn patiently<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, AwsError>
    where
        F: Future<Output = Result<T, AwsError>>,
    {
        self.wait().retry(AwsError::is_not_found, attempt).await
    }

    /// For a write that is safe to repeat.
    pub async fn write<S: Sending>(
        &self,
        action: &'static str,
        send: impl Fn() -> S,
    ) -> Result<S::Reply, AwsError> {
        let attempt = || self.grace.cover(self.cx, || self.cx.write(action, &send));
        self.past_restore(|| self.patiently(attempt)).await
    }

    /// Removes something from the secret, unless that is on its way out. `None` if AWS does not find it.
    pub async fn remove<S: Sending>(&self, action: &'static str, send: impl Fn() -> S) -> Result<Option<()>> {
        match self.cx.write(action, &send).await {
            Err(error) if self.is_explained_by_deletion(&error).await => Ok(Some(())),
            other => Ok(other.or_missing()?.map(drop)),
        }
    }

    /// Whether the call failed because the secret is scheduled for deletion. The error's wording varies,
    /// so this asks.
    pub async fn is_explained_by_deletion(&self, error: &AwsError) -> bool {
        let scheduled = || async { Ok(self.look().await?.and_then(|secret| secret.deleted_date)) };
        error.is("InvalidRequestException")
            && matches!(presence::look_until_sure(self.cx, scheduled).await, Ok(Some(_)))
    }

    /// For the refresh of something that belongs to a secret that is scheduled for deletion.
    pub fn warn_of_deletion(&self) {
        if presence::first_to_report_deletion(self.cx, &self.id) {
            let restore =
                Command::aws("secretsmanager", "restore-secret", &self.region).option("secret-id", &self.id);
            presence::warn_of_owner_deletion(self.cx, &format!("secret {:?}", self.id), &restore);
        }
    }

    /// The error of a call on this secret, with advice if its scheduled deletion is the cause.
    pub async fn explain(&self, error: AwsError) -> Diagnostic {
        if self.is_explained_by_deletion(&error).await {
            error.advising(self.restore_first())
        } else {
            error.into()
        }
    }
}

pub fn tags_of(secret: &Described) -> Tags {
    let pair = |tag: &aws_sdk_secretsmanager::types::Tag| {
        Some((tag.key.clone()?, tag.value.clone().unwrap_or_default()))
    };
    secret.tags().iter().filter_map(pair).collect()
}

/// Whether a version cannot be read, now or later: it is evicted, or this role may not decrypt it.
pub fn is_unreadable(error: &AwsError) -> bool {
    error.is_denied() || error.is("DecryptionFailure") || error.is("InvalidRequestException")
}
