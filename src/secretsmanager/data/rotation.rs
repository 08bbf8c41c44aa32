//! `data "hardened_secretsmanager_secret_rotation"`.

use aws_sdk_secretsmanager::types::RotationRulesType;

use crate::aws::{Aws, Cx, region, timestamp};
use crate::secretsmanager::handle::Handle;
use crate::secretsmanager::secret_id;
use crate::tfplugin::{Diagnostic, Lookup, Result, model};

model! {
    /// Tells whether and when a secret is rotated.
    pub struct RotationData {
        secret_id: String = secret_id::argument(),
        region: String = region::argument(),
        /// The secret's ARN.
        id: String = computed(),
        /// Whether rotation is on.
        rotation_enabled: bool = computed(),
        /// The ARN of the function that rotates the secret; empty if there is none.
        rotation_lambda_arn: String = computed(),
        /// The schedule, if one was ever set. AWS keeps it while rotation is off.
        rotation_rules: Vec<Rules> = computed(),
        /// When the secret was last rotated, in RFC 3339.
        last_rotated_date: Option<String> = computed(),
        /// When the next rotation is due, in RFC 3339.
        next_rotation_date: Option<String> = computed(),
    }
}

model! {
    /// A schedule.
    pub struct Rules {
        /// Days between rotations; 0 if there is an expression.
        automatically_after_days: i64 = computed(),
        /// A `rate()` or `cron()` expression, in UTC; or empty.
        schedule_expression: String = computed(),
        /// How long the window for a rotation stays open; or empty.
        duration: String = computed(),
    }
}

impl Lookup for RotationData {
    type Provider = Aws;

    const NOUN: &'static str = "the rotation of secret";

    fn label(&self) -> &str {
        &self.secret_id
    }

    async fn read(self, cx: &Cx) -> Result<Self> {
        let secret = Handle::open(cx, &self.secret_id, &self.region).await?;
        let live = secret.require_found(|| secret.describe_if_exists()).await?;
        if live.deleted_date.is_some() {
            return Err(Diagnostic::failure(secret.advice_to_restore()));
        }
        Ok(Self {
            last_rotated_date: timestamp(live.last_rotated_date()),
            next_rotation_date: timestamp(live.next_rotation_date()),
            rotation_enabled: live.rotation_enabled == Some(true),
            rotation_lambda_arn: live.rotation_lambda_arn.unwrap_or_default(),
            rotation_rules: Vec::from_iter(live.rotation_rules.map(Rules::from)),
            id: live.arn.unwrap_or_default(),
            region: secret.region,
            ..self
        })
    }
}

impl From<RotationRulesType> for Rules {
    fn from(rules: RotationRulesType) -> Self {
        // AWS adds a day count that it derives from the expression.
        let days = rules.automatically_after_days.filter(|_| rules.schedule_expression.is_none());
        Self {
            automatically_after_days: days.unwrap_or(0),
            schedule_expression: rules.schedule_expression.unwrap_or_default(),
            duration: rules.duration.unwrap_or_default(),
        }
    }
}
