//! `hardened_secretsmanager_tag`.
//!
//! The resource manages one tag and leaves the others alone. A destroy removes the tag only while it has the value that
//! this resource wrote.

use serde::{Deserialize, Serialize};

use super::handle::{Described, Handle, tags_of};
use super::secret_id;
use crate::aws::Cx;
use crate::aws::tags::{self, Tags};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::tags::Taggable;
use crate::managed::{AwsResource, Claim, Facts, Location, Loss, Owner, Part, presence};
use crate::tfplugin::{Diagnostic, Draft, Model, Note, Result, model};

model! {
    /// One tag of a secret that is made elsewhere, for example by RDS. If a resource manages that secret, cover the key
    /// with `ignore_tags` or `ignore_changes`, or that resource removes the tag.
    pub struct Tag {
        secret_id: String = secret_id::attribute(),
        /// The tag's key.
        key: String = required().length(1, 128).forces_replacement(),
        /// The tag's value.
        value: String = required().length(0, 256),
        /// `secret_id` and `key`, joined by a comma.
        id: String = computed(),
        /// The secret's ARN.
        secret_arn: String = computed(),
        ..location: Location,
    }
}

model! {
    pub struct TagIdentity {
        /// The secret's ARN.
        secret_id: String = required(),
        /// The tag's key.
        key: String = required(),
    }
}

/// The value that this resource wrote. It is noted when a refresh replaces it in the state with someone else's.
#[derive(Serialize, Deserialize)]
struct OwnValue(String);

impl Note for OwnValue {
    const KEY: &'static str = "own_tag_value";
}

impl AwsResource for Tag {
    type Identity = TagIdentity;
    /// The secret, which has the tag.
    type Live = Described;

    const NOUN: &'static str = "a tag of secret";
    const OWNER: Option<Owner> = secret_id::owner("secret_id");
    const ID_SEPARATOR: &'static str = ",";

    fn facts(&self) -> Facts<'_, TagIdentity> {
        let object_arn = secret_id::prefer_arn(&[&self.secret_arn, &self.secret_id]);
        Facts {
            label: &self.secret_id,
            object_arn,
            identity: TagIdentity { secret_id: object_arn.to_owned(), key: self.key.clone() },
            claim: Claim::one(secret_id::base_name(object_arn), Part::Tag(self.key.clone())),
            loss: Loss::Nothing,
        }
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        let problem =
            config.get(Self::key).and_then(|key| tags::problem(&Tags::from([(key, String::new())])));
        Vec::from_iter(problem.map(|problem| Diagnostic::invalid(Self::key, problem)))
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        let secret = Handle::of(cx, self).await?;
        let live = secret.retry_not_found(|| secret.describe()).await?;
        if live.deleted_date.is_some() {
            return Err(Diagnostic::failure(secret.advice_to_restore()));
        }
        let previous = self.value_in(&live).filter(|previous| *previous != self.value);
        self.secret_arn = live.arn.unwrap_or_default();
        self.write(cx).await?;
        self.id = format!("{},{}", self.secret_id, self.key);
        if let Some(previous) = previous {
            cx.superseded(Self::value, &previous);
            let detail = format!(
                "Its value was {previous:?}. If something else manages it, each will keep overwriting the other. Manage it in one place."
            );
            cx.warn(Diagnostic::warning(format!("The secret had the tag {:?} already", self.key), detail));
        }
        Ok(())
    }

    async fn look(&self, cx: &Cx) -> Result<Option<Described>> {
        Ok(Handle::of(cx, self)
            .await?
            .describe_if_exists()
            .await?
            .filter(|live| self.value_in(live).is_some()))
    }

    async fn refresh(&mut self, cx: &Cx, live: Described) -> Result<()> {
        if live.deleted_date.is_some() {
            cx.warn(Diagnostic::warning(
                format!("The tags of secret {:?} cannot be changed", self.secret_id),
                Handle::of(cx, self).await?.advice_to_restore(),
            ));
        }
        let own = self.own_value(cx);
        self.value = self.value_in(&live).unwrap_or_default();
        // An imported tag has no value of our own yet.
        if self.value == own || self.secret_arn.is_empty() && own.is_empty() {
            cx.forget::<OwnValue>();
        } else {
            cx.remember(&OwnValue(own));
        }
        self.secret_arn = live.arn.unwrap_or_default();
        Ok(())
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        if self.value != planned.value {
            planned.write(cx).await?;
            self.value.clone_from(&planned.value);
        }
        cx.forget::<OwnValue>();
        Ok(())
    }

    async fn delete(&self, cx: &Cx, _: &Permit<Deletion>) -> Result<Option<()>> {
        let secret = Handle::of(cx, self).await?;
        match secret.describe_if_exists().await?.and_then(|live| self.value_in(&live)) {
            Some(value) if value == self.own_value(cx) => {
                let send = || secret.client.untag_resource().secret_id(&secret.id).tag_keys(&self.key).send();
                secret.remove_part("secretsmanager:UntagResource", send).await
            }
            Some(value) => {
                let detail = format!(
                    "Someone has set it to {value:?}, so it was not removed. Remove it by hand if it is not needed."
                );
                cx.warn(Diagnostic::warning(format!("The tag {:?} stays on the secret", self.key), detail));
                Ok(None)
            }
            None => Ok(None),
        }
    }

    async fn import(_: &Cx, id: &str, _: &str) -> Result<Self> {
        let advice = "Give the secret's name or ARN, a comma, and the tag's key.";
        let (secret_id, key) = id.split_once(',').ok_or_else(|| Diagnostic::failure(advice))?;
        Ok(Self {
            id: id.to_owned(),
            secret_id: secret_id.to_owned(),
            key: key.to_owned(),
            ..Self::with_defaults()
        })
    }
}

impl Tag {
    fn own_value(&self, cx: &Cx) -> String {
        cx.recall().map_or_else(|| self.value.clone(), |OwnValue(own)| own)
    }

    fn value_in(&self, secret: &Described) -> Option<String> {
        tags_of(secret).remove(&self.key)
    }

    async fn write(&self, cx: &Cx) -> Result<()> {
        let secret = Handle::of(cx, self).await?;
        secret.tag(&Tags::from([(self.key.clone(), self.value.clone())])).await?;
        let shown = || async {
            Ok(secret
                .describe_if_exists()
                .await?
                .filter(|live| self.value_in(live).as_ref() == Some(&self.value)))
        };
        presence::await_visible(cx, shown).await;
        Ok(())
    }
}
