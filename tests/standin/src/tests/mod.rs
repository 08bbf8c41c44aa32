//! The model against what AWS is known to do, through its wire format and under a paused clock.

mod fleet;
mod kms;
mod material;
mod parameters;
mod recovery;
mod secrets;
mod weather;

use http::HeaderMap;
use serde_json::{Value, json};

use crate::wire::Outcome;
use crate::{Aws, REGION};

/// Sends a request as a client, and gives the reply's body, or `None` if the connection broke.
async fn send(
    aws: &Aws,
    access_key: &str,
    service: &str,
    target: Option<&str>,
    body: &str,
) -> Option<String> {
    let mut headers = HeaderMap::new();
    let scope = format!("AWS4-HMAC-SHA256 Credential={access_key}/20250101/{REGION}/{service}/aws4_request");
    headers.insert("authorization", scope.parse().unwrap());
    if let Some(operation) = target {
        headers.insert("x-amz-target", format!("Service.{operation}").parse().unwrap());
    }
    match aws.exchange(&headers, body.as_bytes()).await {
        Outcome::Answered(response) => Some(String::from_utf8_lossy(response.body()).into_owned()),
        Outcome::Refused | Outcome::Dropped => None,
    }
}

/// Calls an action such as `kms:CreateKey`. An error is its JSON body, and a broken connection is null.
async fn call(aws: &Aws, action: &str, input: Value) -> Value {
    let (service, operation) = action.split_once(':').unwrap();
    let body = send(aws, "test", service, Some(operation), &input.to_string()).await;
    body.map_or(Value::Null, |body| serde_json::from_str(&body).unwrap())
}

async fn query(aws: &Aws, service: &str, parameters: &str) -> String {
    send(aws, "test", service, None, parameters).await.unwrap()
}

/// The text of each XML element with this name.
fn elements<'a>(xml: &'a str, name: &str) -> Vec<&'a str> {
    xml.split(&format!("<{name}>")).skip(1).filter_map(|rest| rest.split('<').next()).collect()
}

/// Makes a key as an outsider, and gives the input that names it.
fn new_key(aws: &Aws, input: Value) -> Value {
    json!({"KeyId": aws.kms("CreateKey", input).unwrap()["KeyMetadata"]["KeyId"]})
}

fn with(base: &Value, name: &str, value: impl Into<Value>) -> Value {
    let mut extended = base.clone();
    extended[name] = value.into();
    extended
}

fn seconds(count: u64) -> std::time::Duration {
    std::time::Duration::from_secs(count)
}
