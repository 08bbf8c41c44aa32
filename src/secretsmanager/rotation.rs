//! `hardened_secretsmanager_secret_rotation`.

use super::handle::{Described, Handle};
use super::schedule::Schedule;
use super::secret_id;
use crate::aws::{Arn, AwsError, Cx, non_empty};
use crate::managed::{AwsResource, Claim, Facts, Loss, Owner, Place, Unfinished, presence};
use crate::tfplugin::{Diagnostic, Draft, Model, Plan, Result, model};

model! {
    /// Has Secrets Manager rotate a secret on a schedule. A destroy also cancels a rotation that is in progress,
    /// which can leave `AWSPENDING` on its version.
    pub struct Rotation {
        secret_id: String = secret_id::attribute(),
        /// The ARN of the function that rotates the secret. Omit it only for a secret that a service manages.
        rotation_lambda_arn: String = empty_by_default().empty_is_omitted().check(Arn::check),
        rotation_rules: Vec<Schedule> = blocks(1, 1),
        /// Whether to rotate at once whenever the function or the schedule is set. If false, AWS only tests the function,
        /// and a rotation that an earlier schedule in days or `rate()` had set may still happen.
        rotate_immediately: bool = default(true),
        /// The secret's ARN.
        id: String = computed(),
        /// Whether rotation is on.
        rotation_enabled: bool = optional_computed(),
        ..place: Place,
    }
}

model! {
    pub struct RotationIdentity {
        /// The secret's ARN.
        secret_id: String = required(),
    }
}

impl AwsResource for Rotation {
    type Identity = RotationIdentity;
    type Live = Described;

    const NOUN: &'static str = "the rotation of secret";
    const OWNER: Option<Owner> = secret_id::owner("secret_id");
    const IF_UNFINISHED: Unfinished = Unfinished::Warn;
    // As in hashicorp/aws, whose version 0 lacks only `rotate_immediately`.
    const SCHEMA_VERSION: i64 = 1;

    fn facts(&self) -> Facts<'_, RotationIdentity> {
        let home = secret_id::most_exact(&[&self.id, &self.secret_id]);
        Facts {
            label: &self.secret_id,
            home,
            identity: RotationIdentity { secret_id: self.id.clone() },
            claim: Claim::one(secret_id::stem(home), "rotation"),
            loss: Loss::Setting(Diagnostic::warning(
                format!("This plan switches off the rotation of secret {:?}", self.secret_id),
                "The value stays. To keep it rotating, use a `removed` block with `destroy = false`.",
            )),
        }
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        let schedules = config.get(Self::rotation_rules).unwrap_or_default();
        let ambiguous = schedules.iter().find(|it| it.days().is_some() != it.schedule_expression.is_empty());
        let advice = "Set exactly one of `automatically_after_days` and `schedule_expression`.";
        Vec::from_iter(ambiguous.map(|_| Diagnostic::invalid(Self::rotation_rules, advice)))
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        let configures = plan.changes(Self::rotation_rules)
            || plan.changes(Self::rotation_lambda_arn)
            || !plan.replacing().is_empty();
        if (configures || !plan.assumed.is_empty())
            && plan.planned.get(Self::rotate_immediately) != Some(false)
        {
            let detail = "Applying it starts a rotation, which replaces the live value. To wait for the schedule \
                          instead, set `rotate_immediately = false`.";
            let condition = if configures { "" } else { ", if that turns out to be another secret" };
            cx.warn(Diagnostic::warning(format!("This plan rotates the secret at once{condition}"), detail));
        }
        Ok(())
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        let secret = Handle::of(cx, self).await?;
        (self.id, self.rotation_enabled) = (self.configure(&secret).await?, true);
        self.confirm(&secret).await;
        Ok(())
    }

    async fn look(&self, cx: &Cx) -> Result<Option<Described>> {
        // The schedule and the function stay visible after rotation is switched off.
        let counts = |live: &Described| live.rotation_enabled == Some(true) || live.deleted_date.is_some();
        Ok(Handle::of(cx, self).await?.look().await?.filter(counts))
    }

    async fn refresh(&mut self, cx: &Cx, live: Described) -> Result<()> {
        if live.deleted_date.is_some() {
            Handle::of(cx, self).await?.warn_of_deletion();
        }
        if live.deleted_date.is_none() && !self.is_shown_by(&live) {
            self.rotation_lambda_arn = live.rotation_lambda_arn().unwrap_or_default().to_owned();
            self.rotation_rules = live.rotation_rules.iter().map(Schedule::from_sdk).collect();
        }
        (self.id, self.rotation_enabled) = (live.arn().unwrap_or(&self.id).to_owned(), true);
        Ok(())
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        if self.rotation_lambda_arn != planned.rotation_lambda_arn
            || self.rotation_rules != planned.rotation_rules
        {
            let secret = Handle::of(cx, self).await?;
            planned.configure(&secret).await?;
            planned.confirm(&secret).await;
        }
        Ok(())
    }

    async fn delete(&self, cx: &Cx) -> Result<Option<()>> {
        let secret = Handle::of(cx, self).await?;
        let cancel = || secret.client.cancel_rotate_secret().secret_id(&secret.id).send();
        secret.remove("secretsmanager:CancelRotateSecret", cancel).await
    }

    async fn import(cx: &Cx, id: &str, region: &str) -> Result<Self> {
        let secret = Handle::open(cx, id, region).await?;
        let arn = secret.expect(|| secret.look()).await?.arn.unwrap_or_default();
        Ok(Self { secret_id: secret.id, id: arn, ..Self::with_defaults() })
    }
}

impl Rotation {
    /// Returns the secret's ARN.
    async fn configure(&self, secret: &Handle<'_>) -> Result<String> {
        // The token names the version that the rotation makes, so a repeated request makes no second one.
        let request =
            secret.client.rotate_secret().secret_id(&secret.id).client_request_token(uuid::Uuid::new_v4());
        let request = request
            .set_rotation_lambda_arn(non_empty(&self.rotation_lambda_arn))
            .set_rotation_rules(self.rotation_rules.first().map(Schedule::to_sdk))
            .rotate_immediately(self.rotate_immediately);
        let cannot_invoke = |error: &AwsError| error.says("AccessDeniedException", "cannot invoke");
        let attempt = || secret.write("secretsmanager:RotateSecret", || request.clone().send());
        let error = match secret.cx.wait_out_lag().retry(cannot_invoke, attempt).await {
            Ok(reply) => return Ok(reply.arn.unwrap_or_else(|| secret.id.clone())),
            Err(error) => error,
        };
        // A repeat is refused while the rotation that the first attempt started is running.
        if error.in_doubt {
            let shielded = secret.cx.shielded(secret.cx.budget.remaining());
            if let Some(arn) = self.confirm(&secret.under(&shielded)).await.and_then(|live| live.arn) {
                return Ok(arn);
            }
        }
        Err(if cannot_invoke(&error) {
            error.advising("Allow secretsmanager.amazonaws.com, and this caller, to invoke the function (lambda:InvokeFunction).")
        } else if error.says("InvalidRequestException", "previous rotation") {
            error.advising(
                "Wait for that rotation to finish. If it has failed, remove its AWSPENDING label with \
                 `aws secretsmanager update-secret-version-stage`.",
            )
        } else if error.says("InvalidRequestException", "No Lambda") {
            error.advising("Set `rotation_lambda_arn`.")
        } else if error.in_doubt {
            Diagnostic::from(error).and("If rotation is on now and not in the state, import it: applying again would rotate once more.")
        } else {
            secret.explain(error).await
        })
    }

    async fn confirm(&self, secret: &Handle<'_>) -> Option<Described> {
        let shows = |live: &Described| live.rotation_enabled == Some(true) && self.is_shown_by(live);
        presence::await_visible(secret.cx, || async { Ok(secret.look().await?.filter(shows)) }).await
    }

    fn is_shown_by(&self, live: &Described) -> bool {
        let live_rules = live.rotation_rules.iter().map(|rules| Schedule::from_sdk(rules).to_sdk());
        // AWS keeps the function when a request names none, so there is no way to ask for none.
        let function = &self.rotation_lambda_arn;
        (function.is_empty() || Some(&**function) == live.rotation_lambda_arn())
            && live_rules.eq(self.rotation_rules.iter().map(Schedule::to_sdk))
    }
}
