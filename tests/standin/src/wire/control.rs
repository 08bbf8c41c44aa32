//! The routes by which a script acts as the outsider. The crate's docs list them.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use http::{Response, StatusCode};
use serde::Deserialize;
use serde_json::json;

use super::respond;
use crate::model::{ApiError, Reply, fail};
use crate::{Aws, Group, Instance, REGION};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Input {
    region: Option<String>,
    secret_id: String,
    value: String,
    name: String,
    instances: usize,
    public: usize,
    reset: bool,
    latency_ms: u64,
}

pub(super) fn handle(aws: &Aws, route: &str, body: &[u8]) -> Response<Bytes> {
    let input = if body.is_empty() { Ok(Input::default()) } else { serde_json::from_slice(body) };
    let input = input.map_err(|error| ApiError::new("BadInput", error.to_string()));
    let (status, output) = match input.and_then(|input| perform(aws, route, &input)) {
        Ok(output) => (StatusCode::OK, output),
        Err(error) => (StatusCode::BAD_REQUEST, json!({"error": error.to_string()})),
    };
    respond(status, "application/json", output.to_string())
}

fn perform(aws: &Aws, route: &str, input: &Input) -> Reply {
    let aws = aws.in_region(input.region.as_deref().unwrap_or(REGION));
    match route {
        "rotate-secret" => {
            Ok(json!({"version_id": aws.put_value(&input.secret_id, &input.value, "AWSCURRENT")?}))
        }
        "evict-versions" => Ok(json!({"evicted": aws.try_evict_versions(&input.secret_id)?})),
        "live-value" => {
            let live = aws.secrets("GetSecretValue", json!({"SecretId": input.secret_id}))?;
            Ok(json!({"value": live["SecretString"], "version_id": live["VersionId"]}))
        }
        "add-group" if input.name.is_empty() => fail("BadInput", "a group needs a name"),
        "add-group" => {
            let instance = |n| if n < input.public { Instance::new().public() } else { Instance::new() };
            let group = (0..input.instances).map(instance).fold(Group::new(&input.name), Group::instance);
            Ok(json!({"ids": aws.add_group(group)}))
        }
        "keep-distance" => {
            aws.latency(Duration::from_millis(input.latency_ms));
            aws.enforce_quotas();
            Ok(json!({}))
        }
        "calls" => {
            let mut counts = BTreeMap::<String, usize>::new();
            for call in if input.reset { aws.take_calls() } else { aws.calls() } {
                *counts.entry(call.operation).or_default() += 1;
            }
            Ok(json!(counts))
        }
        _ => fail("UnknownRoute", route),
    }
}
