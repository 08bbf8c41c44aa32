//! The traces that calls leave: the day on which a secret was last read, and the use of its key.

use std::collections::BTreeMap;

use serde_json::Value;

use super::is_customer_key;
use super::secret::Secret;
use crate::kms;
use crate::model::{Arn, Request, Time, View, World, days, epoch_date};

/// Midnight UTC, by ARN, so each region has its own. A read is no write that another could lag behind.
#[derive(Clone, Default)]
pub(crate) struct ReadDays(BTreeMap<String, Time>);

/// For a call that succeeded with `output`.
pub(crate) fn leave_traces(world: &mut World, request: &Request, output: &Value) {
    let operation = match request.operation {
        "GetSecretValue" => "Decrypt",
        "PutSecretValue" => "GenerateDataKey",
        // Secrets Manager tries a key that it is given.
        "CreateSecret" | "UpdateSecret" if request.text("KmsKeyId").is_some() => "Decrypt",
        _ => return,
    };
    let Some(arn) = output["ARN"].as_str() else { return };
    if request.operation == "GetSecretValue" {
        world.read_days.0.insert(arn.to_owned(), days(request.now.as_secs() / days(1).as_secs()));
    }
    let request = Request { view: View::Fresh, input: &serde_json::json!({"SecretId": arn}), ..*request };
    let key = Secret::find(world, &request).ok().and_then(|secret| secret.key);
    if let Some(key) = key.filter(|key| is_customer_key(key)) {
        kms::note_use(world, &request, &key, operation);
    }
}

/// Adds `LastAccessedDate` to a secret's description, and to that of each of its replicas.
pub(super) fn with_read_days(world: &World, mut described: Value) -> Value {
    let arn = described["ARN"].as_str().unwrap_or_default().to_owned();
    let day = |arn: &str| world.read_days.0.get(arn).copied().map(epoch_date).into();
    described["LastAccessedDate"] = day(&arn);
    for replica in described["ReplicationStatus"].as_array_mut().into_iter().flatten() {
        replica["LastAccessedDate"] = day(&Arn::moved(&arn, replica["Region"].as_str().unwrap_or_default()));
    }
    described
}
