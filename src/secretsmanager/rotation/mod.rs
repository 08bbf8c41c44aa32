//! `hardened_secretsmanager_secret_rotation`.
//!
//! AWS has no rotation object. RotateSecret sets the schedule, switches rotation on and by default rotates, and
//! CancelRotateSecret switches it off. A needless RotateSecret would replace the live value, so this file decides
//! carefully when one is needed. `switch.rs` makes the calls.

mod switch;

use std::collections::BTreeSet;

use aws_sdk_secretsmanager::types::RotationRulesType;
use serde::{Deserialize, Serialize};

use super::handle::{Described, Handle};
use super::{secret_id, this_run};
use crate::aws::{Arn, Cx, non_empty};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::{AwsResource, Claim, Facts, Location, Loss, Owner, Part};
use crate::tfplugin::{Attr, Diagnostic, Draft, Model, Note, Plan, Result, model};

const SHORTEST_RATE_IN_HOURS: u32 = 4;

model! {
    /// Has Secrets Manager rotate a secret on a schedule, or keeps it from doing so. A destroy switches rotation off,
    /// after waiting up to two minutes for one that is in progress.
    pub struct Rotation {
        secret_id: String = secret_id::attribute(),
        /// Whether rotation is on. `false` also switches off a rotation that a service such as RDS has set up, and a
        /// destroy then leaves it off.
        rotation_enabled: bool = default(true),
        /// The ARN of the function that rotates the secret. Omit it only for a secret that a service or a partner manages.
        rotation_lambda_arn: String = empty_by_default().empty_is_omitted().check(Arn::check),
        /// Without it, the secret keeps the schedule that it has.
        rotation_rules: Vec<Schedule> = blocks(0, 1),
        /// For a secret that has a `type`: the ARN of the role with which Secrets Manager rotates it at the partner.
        external_secret_rotation_role_arn: String = empty_by_default().empty_is_omitted().check(Arn::check),
        external_secret_rotation_metadata: Vec<PartnerSetting> = block(),
        /// Whether to rotate at once whenever the function, the schedule or a partner's setting is set or changed. If
        /// false, AWS only tests the function, and a rotation that an earlier schedule in days or `rate()` had set may
        /// still happen. Switching rotation on again with the same settings never rotates.
        rotate_immediately: bool = default(true),
        /// The secret's ARN.
        id: String = computed(),
        ..location: Location,
    }
}

model! {
    /// For a secret that has a `type`: a setting that its partner needs to rotate it.
    pub struct PartnerSetting {
        /// The setting's name, as the partner spells it.
        key: String = required().length(1, 256),
        /// Its value, which is not kept secret.
        value: String = required().length(1, 2048),
    }
}

model! {
    pub struct RotationIdentity {
        /// The secret's ARN.
        secret_id: String = required(),
    }
}

/// Notes that this resource has had rotation off. After a stale read or a lost reply, the state may still say "on".
/// Finding it off must not then plan a create, which would rotate.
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
        let object_arn = secret_id::prefer_arn(&[&self.id, &self.secret_id]);
        Facts {
            label: &self.secret_id,
            object_arn,
            identity: RotationIdentity { secret_id: self.id.clone() },
            claim: Claim::one(secret_id::base_name(object_arn), Part::Rotation),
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
        let prior = plan.prior.as_ref().filter(|_| plan.replacing().is_empty());
        let configures = is_unknown || prior.is_none_or(|prior| !planned.known_part().is_satisfied_by(prior));
        let may_be = |flag| planned.get(flag) != Some(false);
        if configures && may_be(Self::rotation_enabled) && may_be(Self::rotate_immediately) {
            let detail = "Applying it starts a rotation, which replaces the live value. To wait for the schedule \
                          instead, set `rotate_immediately = false`.";
            // The CLIs show only one of the warnings that share a summary, so the summary names the secret.
            let id = planned.get(Self::secret_id).unwrap_or_default();
            let suffix = if id.is_empty() { String::new() } else { format!(": {id:?}") };
            cx.warn(Diagnostic::warning(format!("This plan rotates the secret at once{suffix}"), detail));
        }
        // This apply has restored the secret under its old ARN, so no attribute differs and core would skip the update.
        // Force one, because the deletion switched rotation off.
        let is_unchanged = |prior: &&Self| prior.to_value() == planned.known_part().to_value();
        if prior
            .filter(is_unchanged)
            .is_some_and(|it| it.is_named_across_accounts() && it.is_off_after_restore(cx))
        {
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

    /// A rotation that someone has switched off counts as gone, unless a scheduled deletion switched it off.
    async fn look(&self, cx: &Cx) -> Result<Option<Described>> {
        if !self.rotation_enabled {
            cx.remember(&HasBeenOff {});
        }
        let may_be_off = cx.recall::<HasBeenOff>().is_some();
        let exists = |live: &Described| {
            may_be_off || live.rotation_enabled == Some(true) || live.deleted_date.is_some()
        };
        Ok(Handle::of(cx, self).await?.describe_if_exists().await?.filter(exists))
    }

    async fn refresh(&mut self, cx: &Cx, live: Described) -> Result<()> {
        if live.deleted_date.is_some() {
            Handle::of(cx, self).await?.warn_if_scheduled_for_deletion();
        }
        let shown = self.with_live_settings(&live);
        let was_on = std::mem::replace(&mut self.rotation_enabled, shown.rotation_enabled);
        if shown.rotation_enabled && live.deleted_date.is_none() && !(was_on && self.is_satisfied_by(&shown))
        {
            *self = shown;
        }
        self.id = live.arn().unwrap_or(&self.id).to_owned();
        Ok(())
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        let (secret, configures) = (Handle::of(cx, self).await?, !planned.is_satisfied_by(self));
        match (self.rotation_enabled, planned.rotation_enabled) {
            (true, false) => {
                cx.remember(&HasBeenOff {});
                switch::off(&secret).await.map(drop)
            }
            (false, true) => {
                // The same apply may be restoring the secret, and core orders the two only if one refers to the other.
                let mut wait = secret.short_wait();
                while secret.describe().await.is_ok_and(|live| live.deleted_date.is_some())
                    && wait.pause("the secret is scheduled for deletion").await.is_ok()
                {}
                switch::on(&secret, planned, configures && planned.rotate_immediately).await?;
                cx.forget::<HasBeenOff>();
                Ok(())
            }
            (true, true) if configures || self.is_off_after_restore(cx) => {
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
        let live = secret.require_found(|| secret.describe_if_exists()).await?;
        let id = live.arn().unwrap_or_default().to_owned();
        let found = Self { secret_id: secret.id, id, ..Self::with_defaults() }.with_live_settings(&live);
        // With `false`, the refresh that follows keeps the resource whether rotation is on or off, even if this read
        // was stale.
        Ok(Self { rotation_enabled: false, ..found })
    }
}

impl Rotation {
    /// A copy with the settings that AWS shows. They stay visible after rotation is switched off.
    fn with_live_settings(&self, live: &Described) -> Self {
        let text = |text: Option<&str>| text.unwrap_or_default().to_owned();
        let pairs = live.external_secret_rotation_metadata().iter();
        let pairs = pairs.map(|it| PartnerSetting { key: text(it.key()), value: text(it.value()) });
        Self {
            rotation_enabled: live.rotation_enabled == Some(true),
            rotation_lambda_arn: text(live.rotation_lambda_arn()),
            rotation_rules: live.rotation_rules.iter().map(Schedule::from_sdk).collect(),
            external_secret_rotation_role_arn: text(live.external_secret_rotation_role_arn()),
            external_secret_rotation_metadata: Vec::from_iter(BTreeSet::from_iter(pairs)),
            ..self.clone()
        }
    }

    /// Whether `other` has every setting that this one states. AWS keeps what a request leaves out, so there is no way
    /// to ask for none.
    fn is_satisfied_by(&self, other: &Self) -> bool {
        let agrees = |ours: &str, theirs: &str| ours.is_empty() || ours == theirs;
        let [ours, theirs] =
            [self, other].map(|it| BTreeSet::from_iter(&it.external_secret_rotation_metadata));
        let rules = |it: &Self| it.rotation_rules.first().map(Schedule::to_sdk);
        agrees(&self.rotation_lambda_arn, &other.rotation_lambda_arn)
            && agrees(&self.external_secret_rotation_role_arn, &other.external_secret_rotation_role_arn)
            && (ours.is_empty() || ours == theirs)
            && (self.rotation_rules.is_empty() || rules(self) == rules(other))
    }

    /// A deletion switches rotation off, and a restore leaves it off.
    fn is_off_after_restore(&self, cx: &Cx) -> bool {
        self.rotation_enabled && this_run::was_restored(cx, &self.location.region, &self.id)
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

model! {
    /// When to rotate. Set `automatically_after_days` or `schedule_expression`.
    pub struct Schedule {
        /// Days between rotations.
        automatically_after_days: Option<i64> = empty_by_default().between(1, 1000),
        /// A `rate()` or `cron()` expression, in UTC.
        schedule_expression: String = empty_by_default().empty_is_omitted().check(check_expression),
        /// How long the window for a rotation stays open, such as `3h`.
        duration: String = empty_by_default().empty_is_omitted().check(check_window),
    }
}

impl Schedule {
    fn from_sdk(rules: &RotationRulesType) -> Self {
        let schedule_expression = rules.schedule_expression().unwrap_or_default().to_owned();
        // AWS adds a day count that it derives from the expression.
        let automatically_after_days =
            rules.automatically_after_days.filter(|_| schedule_expression.is_empty());
        Self {
            automatically_after_days,
            schedule_expression,
            duration: rules.duration().unwrap_or_default().to_owned(),
        }
    }

    fn to_sdk(&self) -> RotationRulesType {
        RotationRulesType::builder()
            .set_automatically_after_days(self.days())
            .set_schedule_expression(non_empty(&self.schedule_expression))
            .set_duration(non_empty(&self.duration))
            .build()
    }

    /// hashicorp/aws stores 0 for a number that is not set.
    fn days(&self) -> Option<i64> {
        self.automatically_after_days.filter(|days| *days != 0)
    }
}

fn check_expression(text: &str) -> Result<(), String> {
    let inside = |function: &str| text.strip_prefix(function)?.strip_prefix('(')?.strip_suffix(')');
    let words = |text| str::split_whitespace(text).collect::<Vec<_>>();
    let advice = match (inside("rate").map(words).as_deref(), inside("cron").map(words).as_deref()) {
        (Some([count, unit]), _) => match (count.parse::<u32>(), unit.trim_end_matches('s')) {
            (Ok(1..), "day") | (Ok(SHORTEST_RATE_IN_HOURS..), "hour") => return Ok(()),
            _ => "A rate is a number of days, or of at least 4 hours, as in \"rate(30 days)\".",
        },
        (_, Some([minute, _, _, _, _, "*"])) if minute.parse() == Ok(0_u8) => return Ok(()),
        (_, Some(_)) => "It needs six fields, with the minute 0 and the year *, as in \"cron(0 3 1 * ? *)\".",
        _ => "Write an expression such as \"rate(30 days)\" or \"cron(0 3 1 * ? *)\".",
    };
    Err(format!("Secrets Manager does not take {text:?}. {advice}"))
}

fn check_window(text: &str) -> Result<(), String> {
    match text.strip_suffix('h').map(str::parse) {
        Some(Ok(1..=24_u8)) => Ok(()),
        _ => Err(format!("{text:?} is not a valid duration. Write whole hours, from \"1h\" to \"24h\".")),
    }
}
