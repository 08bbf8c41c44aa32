//! Values as JSON, the form of stored state.

use serde_json::Value as Json;

use super::{Malformed, Type, Value};

pub fn decode(bytes: &[u8], ty: &Type) -> Result<Value, Malformed> {
    from_json(&parse(bytes)?, ty)
}

pub fn parse(bytes: &[u8]) -> Result<Json, Malformed> {
    serde_json::from_slice(bytes).map_err(|_| Malformed("invalid JSON"))
}

/// Missing attributes become null and extra ones are dropped, so state of another schema version opens.
pub fn from_json(json: &Json, ty: &Type) -> Result<Value, Malformed> {
    let all = |items: &[Json], ty| items.iter().map(|item| from_json(item, ty)).collect::<Result<_, _>>();
    Ok(match (json, ty) {
        (Json::Null, _) => Value::Null,
        (Json::Bool(flag), Type::Bool) => Value::Bool(*flag),
        (Json::Number(number), Type::Number) => Value::number(&number.to_string())?,
        (Json::String(text), Type::Number) => Value::number(text)?,
        (Json::String(text), Type::String) => Value::String(text.clone()),
        (Json::Array(items), Type::List(item)) => Value::List(all(items, item)?),
        (Json::Array(items), Type::Set(item)) => Value::set_of(all(items, item)?),
        (Json::Object(members), Type::Map(item)) => Value::Map(
            members
                .iter()
                .map(|(name, member)| Ok((name.clone(), from_json(member, item)?)))
                .collect::<Result<_, _>>()?,
        ),
        (Json::Object(_), Type::Object(attributes)) => Value::Map(
            attributes
                .iter()
                .map(|(&name, ty)| Ok((name.to_owned(), from_json(&json[name], ty)?)))
                .collect::<Result<_, _>>()?,
        ),
        _ => return Err(Malformed("a value has the wrong type")),
    })
}

/// JSON has no unknown, so one becomes null.
pub fn to_json(value: &Value) -> Json {
    match value {
        Value::Null | Value::Unknown => Json::Null,
        Value::Bool(flag) => Json::from(*flag),
        Value::Integer(number) => Json::from(*number),
        Value::Decimal(text) | Value::String(text) => Json::from(text.as_str()),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Map(members) => members.iter().map(|(name, member)| (name, to_json(member))).collect(),
    }
}
