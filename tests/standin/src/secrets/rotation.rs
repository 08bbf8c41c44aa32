//! RotateSecret, and the function that it starts. Schedules are stored, but never fire.

use std::sync::Arc;

use serde_json::{Value, json};

use super::schedule::Schedule;
use super::secret::Secret;
use super::values::{Version, requested_id};
use super::{CURRENT, PENDING, invalid_request};
use crate::model::{Arn, Reply, Request, Result, Time, World, fail};

#[derive(Clone, Default)]
pub(super) struct Rotation {
    /// `None` until rotation is first set up.
    pub enabled: Option<bool>,
    pub function: Option<String>,
    pub partner_role: Option<String>,
    pub partner_metadata: Option<Value>,
    pub last: Option<Time>,
    schedule: Option<Schedule>,
    configured: Time,
    /// When a value was last put, if that moved the schedule.
    postponed: Option<Time>,
    running: Option<Run>,
}

/// A run of the function. Its version holds AWSPENDING, and has no value until the run ends.
#[derive(Clone)]
struct Run {
    version: Arc<Version>,
    /// A test of the configuration, which leaves nothing behind.
    is_test: bool,
}

impl Rotation {
    pub fn rules(&self) -> Option<Value> {
        self.schedule.as_ref().map(|schedule| schedule.describe(self.last.is_some()))
    }

    pub fn next(&self) -> Option<Time> {
        let schedule = self.schedule.as_ref().filter(|_| self.enabled == Some(true))?;
        Some(self.last.max(self.postponed).unwrap_or(self.configured) + schedule.interval)
    }

    /// A put counts as a rotation.
    pub fn postpone(&mut self, now: Time) {
        if self.schedule.as_ref().is_some_and(Schedule::is_relative) {
            self.postponed = Some(now);
        }
    }

    /// The schedule and the function stay.
    pub fn switch_off(&mut self) {
        self.enabled = self.enabled.and(Some(false));
    }
}

impl Secret {
    /// Ends the function's run, if its time has come.
    pub(super) fn finish_rotation(&mut self, now: Time) {
        let Some(Run { version, is_test }) = self.rotation.running.take_if(|run| run.version.created <= now)
        else {
            return;
        };
        if is_test {
            self.labels.retain(|_, holder| *holder != version.id);
            return;
        }
        self.attach(CURRENT, &version.id);
        self.rotation.last = Some(version.created);
        if self.version(&version.id).is_none() {
            self.versions.push(version);
        }
    }

    /// What the function writes: a new password, inside the current value if that is a JSON object.
    fn rotated_value(&self, world: &World) -> String {
        let password = world.random.alphanumeric(32);
        let current = self.holder(CURRENT).and_then(|id| self.version(id));
        match current.and_then(|version| serde_json::from_str(&version.value).ok()) {
            Some(Value::Object(mut members)) => {
                members.insert("password".to_owned(), password.into());
                Value::Object(members).to_string()
            }
            _ => password,
        }
    }
}

pub(super) fn rotate(world: &mut World, request: &Request) -> Reply {
    let mut secret = Secret::find_writable(world, request)?;
    let id = requested_id(world, request)?;
    let rules = request
        .input
        .get("RotationRules")
        .map(|rules| Schedule::parse(&request.within(rules)))
        .transpose()?;
    if secret.version(&id).is_some() || secret.holder(PENDING) == Some(&id) {
        return Ok(secret.named(json!({"VersionId": id})));
    }
    let given = request.optional("RotationLambdaARN", 0..=2048)?.filter(|arn| !arn.is_empty());
    let function = given.map(str::to_owned).or(secret.rotation.function.take());
    let role = request.optional("ExternalSecretRotationRoleArn", 20..=2048)?;
    let partner_role = role.map(str::to_owned).or(secret.rotation.partner_role.take());
    let partner_metadata = requested_metadata(world, request)?.or(secret.rotation.partner_metadata.take());
    let is_managed = secret.owner.is_some() || (secret.partner_type.is_some() && partner_role.is_some());
    let is_invocable = |function: &str| {
        Arn::parse(function).is_some_and(|arn| arn.service == "lambda")
            && world.principals.exists(function, request.now)
    };
    if function.is_none() && !is_managed {
        return invalid_request("No Lambda rotation function ARN is associated with this secret.");
    }
    if function.as_deref().is_some_and(|function| !is_invocable(function)) {
        return fail("AccessDeniedException", "Secrets Manager cannot invoke the specified Lambda function.");
    }
    if secret.holder(PENDING).is_some_and(|pending| Some(pending) != secret.holder(CURRENT)) {
        return invalid_request("A previous rotation isn't complete. That rotation will be reattempted.");
    }
    let version = Version {
        id: id.clone(),
        field: "SecretString",
        value: secret.rotated_value(world),
        key: super::key_of_version(world, request, secret.key.as_deref()),
        created: request.now + world.settings.rotation_takes,
    };
    secret.attach(PENDING, &id);
    secret.check_label_quota()?;
    secret.rotation = Rotation {
        enabled: Some(true),
        function,
        partner_role,
        partner_metadata,
        last: secret.rotation.last,
        schedule: rules.or(secret.rotation.schedule),
        configured: request.now,
        postponed: None,
        running: Some(Run {
            version: Arc::new(version),
            is_test: request.flag("RotateImmediately") == Some(false),
        }),
    };
    Ok(secret.commit(world, request, json!({"VersionId": id})))
}

/// AWS promises no order for the pairs.
fn requested_metadata(world: &World, request: &Request) -> Result<Option<Value>> {
    let pairs = request.list("ExternalSecretRotationMetadata");
    for pair in pairs.iter().map(|pair| request.within(pair)) {
        pair.required("Key", 1..=256)?;
        pair.required("Value", 1..=2048)?;
    }
    Ok((!pairs.is_empty()).then(|| world.any_order(pairs.iter().rev().cloned()).into()))
}

pub(super) fn cancel(world: &mut World, request: &Request) -> Reply {
    Secret::update(world, request, |secret, _| {
        secret.rotation.switch_off();
        let interrupted = secret.rotation.running.take();
        Ok(json!({"VersionId": interrupted.map(|run| run.version.id.clone())}))
    })
}
