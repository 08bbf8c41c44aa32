//! From HTTP to calls and back: awsJson1.1, awsQuery and ec2Query.

mod control;
mod memory;
mod server;
mod xml;

use std::time::Duration;

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Response, StatusCode};
use serde_json::{Value, json};

pub use server::Server;

use crate::model::Reply;
use crate::{Call, REGION};

/// What a client gets for its request.
pub(crate) enum Outcome {
    Answered(Response<Bytes>),
    Refused,
    Dropped,
}

pub(crate) fn decode(headers: &HeaderMap, body: &[u8], at: Duration) -> Call {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let scope = header(AUTHORIZATION.as_str()).and_then(|value| value.split_once("Credential="));
    let scope: Vec<&str> = scope.map_or(Vec::new(), |(_, scope)| scope.split('/').collect());
    // Only STS takes unsigned requests.
    let (access_key, region, service) = match scope[..] {
        [access_key, _date, region, service, ..] => (access_key, region, service),
        _ => ("", REGION, "sts"),
    };
    let (operation, input) = match header("x-amz-target").and_then(|target| target.split_once('.')) {
        Some((_, operation)) => (operation.to_owned(), serde_json::from_slice(body).unwrap_or_default()),
        None => {
            let input: Value = form_urlencoded::parse(body).collect();
            (input["Action"].as_str().unwrap_or_default().to_owned(), input)
        }
    };
    let reads = ["Describe", "Get", "List", "Validate", "AssumeRole", "Encrypt", "Decrypt"];
    Call {
        is_write: !reads.iter().any(|verb| operation.starts_with(verb)),
        service: service.to_owned(),
        operation,
        region: region.to_owned(),
        access_key: access_key.to_owned(),
        input,
        actions: Vec::new(),
        error: None,
        output: Value::Null,
        at,
    }
}

pub(crate) fn encode(call: &Call, reply: &Reply, request_id: &str) -> Response<Bytes> {
    const JSON: &str = "application/x-amz-json-1.1";
    let (content_type, body) = match (call.service.as_str(), reply) {
        ("kms" | "secretsmanager" | "ssm", Ok(output)) => (JSON, output.to_string()),
        ("ssm", Err(error)) if error.message.is_empty() => (JSON, json!({"__type": error.code}).to_string()),
        ("kms" | "ssm", Err(error)) => {
            (JSON, json!({"__type": error.code, "message": error.message}).to_string())
        }
        ("secretsmanager", Err(error)) => {
            (JSON, json!({"__type": error.code, "Message": error.message}).to_string())
        }
        ("ec2", _) => ("text/xml", xml::ec2_reply(&call.operation, reply, request_id)),
        _ => ("text/xml", xml::query_reply(&call.operation, reply, request_id)),
    };
    let status = reply.as_ref().map_or_else(|error| error.status(), |_| StatusCode::OK);
    let mut response = respond(status, content_type, body);
    if let Ok(id) = HeaderValue::from_str(request_id) {
        response.headers_mut().insert("x-amzn-requestid", id);
    }
    response
}

pub(crate) fn garbage() -> Response<Bytes> {
    respond(StatusCode::OK, "text/html", &b"\xff\xfe<html>{\"Please sign in to the network"[..])
}

fn respond(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response<Bytes> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
