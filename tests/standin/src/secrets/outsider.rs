//! What a rotation job, or time, does to secrets. An `id` is a name or an ARN.

use std::time::Duration;

use serde_json::json;

use super::secret::Secret;
use super::{CURRENT, PENDING};
use crate::Aws;
use crate::model::Result;

impl Aws {
    /// Makes a secret as RDS does for a master password, rotated every 7 days without a function. Gives its ARN.
    pub fn add_rds_secret(&self, name: &str, value: &str) -> String {
        self.secrets("CreateSecret", json!({"Name": name, "SecretString": value})).expect("the name is free");
        self.change_secret(name, |secret| secret.owner = Some("rds".to_owned())).expect("the secret exists");
        let rules = json!({"AutomaticallyAfterDays": 7});
        let input = json!({"SecretId": name, "RotationRules": rules, "RotateImmediately": false});
        let reply = self.secrets("RotateSecret", input).expect("RDS can rotate it");
        reply["ARN"].as_str().unwrap_or_default().to_owned()
    }

    /// Makes `value` current, and gives its version id.
    pub fn rotate_secret(&self, id: &str, value: &str) -> String {
        self.put_value(id, value, CURRENT).expect("the secret can be written")
    }

    /// Stages `value` under AWSPENDING, as a rotation in progress does, and gives its version id.
    pub fn start_rotation(&self, id: &str, value: &str) -> String {
        self.put_value(id, value, PENDING).expect("the secret can be written")
    }

    /// Moves AWSCURRENT to the version that holds AWSPENDING, which keeps that label too.
    pub fn finish_rotation(&self, id: &str) {
        self.change_secret(id, |secret| {
            let pending = secret.holder(PENDING).expect("a rotation is in progress").to_owned();
            secret.attach(CURRENT, &pending);
        })
        .expect("the secret exists");
    }

    /// Purges every version without a label, and gives their ids.
    pub fn evict_versions(&self, id: &str) -> Vec<String> {
        self.try_evict_versions(id).expect("the secret exists")
    }

    /// The current string, or the current bytes in base64. `None` if GetSecretValue would fail.
    /// It does not count as a read.
    pub fn live_value(&self, id: &str) -> Option<String> {
        let input = json!({"SecretId": id});
        let live = self.as_outsider("secretsmanager", "GetSecretValue", &input, super::perform).ok()?;
        live.get("SecretString").or(live.get("SecretBinary"))?.as_str().map(str::to_owned)
    }

    /// Deletes a secret for good and frees its name, as the end of its recovery window does.
    pub fn purge_secret(&self, id: &str) {
        self.as_outsider("secretsmanager", "", &json!({"SecretId": id}), |world, request| {
            let secret = Secret::find(world, request).expect("the secret exists");
            world.secrets.remove(request, &secret.filed());
        });
    }

    /// For a while, RotateSecret cannot invoke this function, as when its permission was granted a moment ago.
    pub fn uninvocable_function_for(&self, arn: &str, time: Duration) {
        self.unknown_principal_for(arn, time);
    }

    pub(crate) fn put_value(&self, id: &str, value: &str, label: &str) -> Result<String> {
        let put = self.secrets(
            "PutSecretValue",
            json!({"SecretId": id, "SecretString": value, "VersionStages": [label]}),
        )?;
        Ok(put["VersionId"].as_str().unwrap_or_default().to_owned())
    }

    pub(crate) fn try_evict_versions(&self, id: &str) -> Result<Vec<String>> {
        self.change_secret(id, |secret| secret.evict(usize::MAX, |_| true))
    }

    fn change_secret<T>(&self, id: &str, change: impl FnOnce(&mut Secret) -> T) -> Result<T> {
        self.as_outsider("secretsmanager", "", &json!({"SecretId": id}), |world, request| {
            let mut secret = Secret::find(world, request)?;
            let result = change(&mut secret);
            secret.commit(world, request, json!({}));
            Ok(result)
        })
    }
}
