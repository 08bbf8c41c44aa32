//! RotateSecret, and the function that it starts. Schedules are stored, but never fire.

use std::sync::Arc;

use serde_json::{Value, json};

use super::schedule::Schedule;
use super::secret::Secret;
use super::values::{Version, requested_id};
use super::{CURRENT, PENDING, invalid_request};
use crate::model::{Arn, Reply, Request, Time, World, fail};

#[derive(Clone, Default)]
pub(super) struct Rotation {
    /// `None` until rotation is first set up.
    pub enabled: Option<bool>,
    pub function: Option<String>,
    pub last: Option<Time>,
    schedule: Option<Schedule>,
    configured: Time,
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
        Some(self.last.unwrap_or(self.configured) + schedule.interval)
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
    let Some(function) = given.map(str::to_owned).or(secret.rotation.function.take()) else {
        return invalid_request("No Lambda rotation function ARN is associated with this secret.");
    };
    if Arn::parse(&function).is_none_or(|arn| arn.service != "lambda")
        || !world.principals.exists(&function, request.now)
    {
        return fail("AccessDeniedException", "Secrets Manager cannot invoke the specified Lambda function.");
    }
    if secret.holder(PENDING).is_some_and(|pending| Some(pending) != secret.holder(CURRENT)) {
        return invalid_request("A previous rotation isn't complete. That rotation will be reattempted.");
    }
    let version = Version {
        id: id.clone(),
        field: "SecretString",
        value: secret.rotated_value(world),
        key: secret.key.clone(),
        created: request.now + world.settings.rotation_takes,
    };
    secret.attach(PENDING, &id);
    secret.check_label_quota()?;
    secret.rotation = Rotation {
        enabled: Some(true),
        function: Some(function),
        last: secret.rotation.last,
        schedule: rules.or(secret.rotation.schedule),
        configured: request.now,
        running: Some(Run {
            version: Arc::new(version),
            is_test: request.flag("RotateImmediately") == Some(false),
        }),
    };
    Ok(secret.commit(world, request, json!({"VersionId": id})))
}

pub(super) fn cancel(world: &mut World, request: &Request) -> Reply {
    Secret::update(world, request, |secret, _| {
        secret.rotation.enabled = secret.rotation.enabled.and(Some(false));
        let interrupted = secret.rotation.running.take();
        Ok(json!({"VersionId": interrupted.map(|run| run.version.id.clone())}))
    })
}
