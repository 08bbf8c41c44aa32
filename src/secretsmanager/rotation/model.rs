//! A rotation's attributes, and what counts as a change to them.

use std::collections::BTreeSet;

use crate::aws::Arn;
use crate::managed::Location;
use crate::secretsmanager::handle::Described;
use crate::secretsmanager::schedule::Schedule;
use crate::secretsmanager::secret_id;
use crate::tfplugin::model;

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
        ..place: Location,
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

impl Rotation {
    /// With the settings that AWS shows, which stay visible after rotation is switched off.
    pub fn as_shown_by(&self, live: &Described) -> Self {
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
    pub fn is_met_by(&self, other: &Self) -> bool {
        let agrees = |ours: &str, theirs: &str| ours.is_empty() || ours == theirs;
        let [ours, theirs] =
            [self, other].map(|it| BTreeSet::from_iter(&it.external_secret_rotation_metadata));
        let rules = |it: &Self| it.rotation_rules.first().map(Schedule::to_sdk);
        agrees(&self.rotation_lambda_arn, &other.rotation_lambda_arn)
            && agrees(&self.external_secret_rotation_role_arn, &other.external_secret_rotation_role_arn)
            && (ours.is_empty() || ours == theirs)
            && (self.rotation_rules.is_empty() || rules(self) == rules(other))
    }
}
