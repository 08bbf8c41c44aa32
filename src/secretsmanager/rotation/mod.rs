//! `hardened_secretsmanager_secret_rotation`.

mod model;
mod switch;

use std::collections::BTreeSet;

pub use model::Rotation;
use serde::{Deserialize, Serialize};

use super::handle::{Described, Handle};
use super::{lineage, secret_id};
use crate::aws::{Arn, Cx};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::{AwsResource, Claim, Facts, Loss, Owner, Part};
use crate::tfplugin::{Attr, Diagnostic, Draft, Model, Note, Plan, Result, model};

model! {
    pub struct RotationIdentity {
        /// The secret's ARN.
        secret_id: String = required(),
    }
}

/// Rotation has been off while this resource had it. A stale read or a lost reply can leave the state saying "on"
/// all the same, and finding it off must not then plan a create, which rotates.
#[derive(Serialize, Deserialize)]
struct HasBeenOff {}

impl Note for HasBeenOff {
    const KEY: &'static str = "rotation_has_been_off";
}

impl AwsResource for Rotation {
    type Identity = RotationIdentity;
    type Live = Described;

    const NOUN: &'static str = "the rotation of secret";
    const OWNER: Option<Owner> = secret_id::owner("secret_id");
    // As in hashicorp/aws, whose version 0 lacks only `rotate_immediately`.
    const SCHEMA_VERSION: i64 = 1;

    fn facts(&self) -> Facts<'_, RotationIdentity> {
        let object_arn = secret_id::most_exact(&[&self.id, &self.secret_id]);
        Facts {
            label: &self.secret_id,
            object_arn,
            identity: RotationIdentity { secret_id: self.id.clone() },
            claim: Claim::one(secret_id::stem(object_arn), Part::Rotation),
            loss: self.loss(),
        }
    }

    fn is_named_across_accounts(&self) -> bool {
        Arn::parse(&self.secret_id).is_some()
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        let schedules = config.get(Self::rotation_rules).unwrap_or_default();
        let ambiguous = schedules.iter().find(|it| it.days().is_some() != it.schedule_expression.is_empty());
        let advice = "Set exactly one of `automatically_after_days` and `schedule_expression`.";
        let mut errors = Vec::from_iter(ambiguous.map(|_| Diagnostic::invalid(Self::rotation_rules, advice)));
        let (pairs, mut keys) = (config.get(Self::external_secret_rotation_metadata), BTreeSet::new());
        errors.extend(pairs.iter().flatten().find(|pair| !keys.insert(&pair.key)).map(|pair| {
            let advice = format!("The key {:?} is set twice. Keep one.", pair.key);
            Diagnostic::invalid(Self::external_secret_rotation_metadata, advice)
        }));
        errors
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        let planned = &plan.planned;
        let is_unknown = planned.get(Self::rotation_rules).is_none()
            || planned.get(Self::rotation_lambda_arn).is_none()
            || planned.get(Self::external_secret_rotation_role_arn).is_none()
            || planned.get(Self::external_secret_rotation_metadata).is_none();
        let kept = plan.prior.as_ref().filter(|_| plan.replacing().is_empty());
        let configures = is_unknown || kept.is_none_or(|prior| !planned.known_part().is_met_by(prior));
        let may_be = |flag| planned.get(flag) != Some(false);
        if configures && may_be(Self::rotation_enabled) && may_be(Self::rotate_immediately) {
            let detail = "Applying it starts a rotation, which replaces the live value. To wait for the schedule \
                          instead, set `rotate_immediately = false`.";
            let (loss, id) = ("This plan rotates the secret at once", planned.get(Self::secret_id));
            cx.warn(Diagnostic::warning(secret_id::summary(loss, &id.unwrap_or_default()), detail));
        }
        // The ARN of a replaced secret was unknown, and a restore has made it the same again. Core would skip the update.
        let is_unchanged = |prior: &&Self| prior.to_value() == planned.known_part().to_value();
        if kept.filter(is_unchanged).is_some_and(|it| it.is_named_across_accounts() && it.has_lapsed(cx)) {
            plan.set_unknown(Self::id);
        }
        Ok(())
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        let secret = Handle::of(cx, self).await?;
        cx.superseded(Self::rotation_enabled, &!self.rotation_enabled);
        self.id = if self.rotation_enabled {
            switch::await_first_value(&secret).await?;
            switch::on(&secret, self, self.rotate_immediately).await?
        } else {
            switch::off(&secret).await?
        };
        Ok(())
    }

    /// A rotation that someone has switched off is gone. One that a deletion has switched off is not.
    async fn look(&self, cx: &Cx) -> Result<Option<Described>> {
        if !self.rotation_enabled {
            cx.remember(&HasBeenOff {});
        }
        let may_be_off = cx.recall::<HasBeenOff>().is_some();
        let counts = |live: &Described| {
            may_be_off || live.rotation_enabled == Some(true) || live.deleted_date.is_some()
        };
        Ok(Handle::of(cx, self).await?.look().await?.filter(counts))
    }

    async fn refresh(&mut self, cx: &Cx, live: Described) -> Result<()> {
        if live.deleted_date.is_some() {
            Handle::of(cx, self).await?.warn_of_deletion();
        }
        let shown = self.as_shown_by(&live);
        let was_on = std::mem::replace(&mut self.rotation_enabled, shown.rotation_enabled);
        if shown.rotation_enabled && live.deleted_date.is_none() && !(was_on && self.is_met_by(&shown)) {
            *self = shown;
        }
        self.id = live.arn().unwrap_or(&self.id).to_owned();
        Ok(())
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        let (secret, configures) = (Handle::of(cx, self).await?, !planned.is_met_by(self));
        match (self.rotation_enabled, planned.rotation_enabled) {
            (true, false) => {
                cx.remember(&HasBeenOff {});
                switch::off(&secret).await.map(drop)
            }
            (false, true) => {
                // The same apply may be restoring the secret, and core orders the two only if one refers to the other.
                let mut wait = secret.wait();
                while secret.describe().await.is_ok_and(|live| live.deleted_date.is_some())
                    && wait.pause("the secret is scheduled for deletion").await.is_ok()
                {}
                switch::on(&secret, planned, configures && planned.rotate_immediately).await?;
                cx.forget::<HasBeenOff>();
                Ok(())
            }
            (true, true) if configures || self.has_lapsed(cx) => {
                switch::on(&secret, planned, configures && planned.rotate_immediately).await.map(drop)
            }
            _ => Ok(()),
        }
    }

    async fn delete(&self, cx: &Cx, _: &Permit<Deletion>) -> Result<Option<()>> {
        if self.rotation_enabled { switch::remove(&Handle::of(cx, self).await?).await } else { Ok(Some(())) }
    }

    async fn import(cx: &Cx, id: &str, region: &str) -> Result<Self> {
        let secret = Handle::open(cx, id, region).await?;
        let live = secret.expect(|| secret.look()).await?;
        let id = live.arn().unwrap_or_default().to_owned();
        let found = Self { secret_id: secret.id, id, ..Self::with_defaults() }.as_shown_by(&live);
        // The refresh that follows takes it either way, even if this read was stale.
        Ok(Self { rotation_enabled: false, ..found })
    }
}

impl Rotation {
    /// A deletion switches rotation off, and a restore leaves it off.
    fn has_lapsed(&self, cx: &Cx) -> bool {
        self.rotation_enabled && lineage::was_restored(cx, &self.place.region, &self.id)
    }

    fn loss(&self) -> Loss<'_> {
        if !self.rotation_enabled {
            return Loss::Nothing;
        }
        Loss::Setting(Diagnostic::warning(
            format!("This plan switches off the rotation of secret {:?}", self.secret_id),
            "The value stays. To keep it rotating, use a `removed` block with `destroy = false`.",
        ))
    }
}
