//! Values as JSON, the form of stored state.

use serde_json::Value as Json;

use super::{Malformed, Type, Value, typing};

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
        (Json::Object(_), Type::Dynamic) => {
            Value::Typed(json["type"].to_string(), Box::new(read_as(&json["value"], &json["type"])?))
        }
        _ => return Err(Malformed("a value has the wrong type")),
    })
}

/// The inside of a dynamic value.
fn read_as(json: &Json, ty: &Json) -> Result<Value, Malformed> {
    match json {
        Json::Null => Ok(Value::Null),
        Json::Array(items) => {
            let item = |(index, item)| read_as(item, typing::of_item(ty, index)?);
            items.iter().enumerate().map(item).collect::<Result<_, _>>().map(Value::List)
        }
        Json::Object(members) => members
            .iter()
            .map(|(name, member)| Ok((name.clone(), read_as(member, typing::of_member(ty, name)?)?)))
            .collect::<Result<_, _>>()
            .map(Value::Map),
        // Without an exponent, as core spells it in a call.
        Json::Number(number) if number.is_f64() => {
            Value::number(&number.as_f64().unwrap_or_default().to_string())
        }
        _ => from_json(json, &typing::primitive(ty).ok_or(typing::MISFIT)?),
    }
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
        Value::Typed(ty, value) => {
            serde_json::json!({"type": serde_json::from_str::<Json>(ty).ok(), "value": to_json(value)})
        }
    }
}
