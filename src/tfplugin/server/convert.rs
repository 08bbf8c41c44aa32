//! Values and diagnostics, to and from their protobuf messages.

use super::proto;
use super::proto::attribute_path::step::Selector;
use crate::tfplugin::schema::Block;
use crate::tfplugin::value::{Malformed, json, msgpack};
use crate::tfplugin::{Diagnostic, PathStep, Result, Severity, Type, Value};

pub fn decode_as(encoded: Option<proto::DynamicValue>, ty: &Type) -> Result<Value> {
    let decoded = match encoded {
        Some(encoded) if !encoded.msgpack.is_empty() => msgpack::decode(&encoded.msgpack, ty),
        Some(encoded) if !encoded.json.is_empty() => json::decode(&encoded.json, ty),
        _ => Ok(Value::Null),
    };
    decoded.map_err(|Malformed(problem)| {
        Diagnostic::error(
            "The CLI sent a value that does not fit the schema",
            format!("Decoding failed: {problem}. Run `terraform init -upgrade`, and plan again."),
        )
    })
}

pub fn decode(encoded: Option<proto::DynamicValue>, block: &Block) -> Result<Value> {
    decode_as(encoded, &block.ty)
}

pub fn decode_identity(encoded: Option<proto::Identity>, block: &Block) -> Result<Value> {
    decode(encoded.and_then(|identity| identity.data), block)
}

pub fn encode(value: &Value) -> Option<proto::DynamicValue> {
    Some(proto::DynamicValue { msgpack: msgpack::encode(value), json: Vec::new() })
}

pub fn encode_identity(value: &Value) -> Option<proto::Identity> {
    (!value.is_null()).then(|| proto::Identity { data: encode(value) })
}

pub fn path(steps: &[PathStep]) -> proto::AttributePath {
    let step = |step: &PathStep| proto::attribute_path::Step {
        selector: Some(match step {
            PathStep::Attribute(name) => Selector::AttributeName((*name).to_owned()),
            PathStep::Index(index) => Selector::ElementKeyInt(*index as i64),
        }),
    };
    proto::AttributePath { steps: steps.iter().map(step).collect() }
}

pub fn diagnostics(diagnostics: Vec<Diagnostic>) -> Vec<proto::Diagnostic> {
    let convert = |diagnostic: Diagnostic| proto::Diagnostic {
        severity: match diagnostic.severity {
            Severity::Error => proto::diagnostic::Severity::Error.into(),
            Severity::Warning => proto::diagnostic::Severity::Warning.into(),
        },
        summary: diagnostic.summary,
        detail: diagnostic.detail,
        attribute: (!diagnostic.path.is_empty()).then(|| path(&diagnostic.path)),
    };
    diagnostics.into_iter().map(convert).collect()
}
