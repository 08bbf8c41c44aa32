//! The type that comes with a dynamic value, as core spells it: `["object",{"port":"number"}]`.

use serde_json::Value as Json;

use super::{Malformed, Type};

pub const MISFIT: Malformed = Malformed("a dynamic value does not fit its type");

pub fn primitive(ty: &Json) -> Option<Type> {
    [Type::Bool, Type::Number, Type::String].into_iter().find(|known| known.to_json() == *ty)
}

pub fn is_sequence(ty: &Json) -> bool {
    matches!(ty[0].as_str(), Some("list" | "set" | "tuple"))
}

pub fn of_item(ty: &Json, index: usize) -> Result<&Json, Malformed> {
    match ty[0].as_str() {
        Some("list" | "set") => ty.get(1),
        Some("tuple") => ty[1].get(index),
        _ => None,
    }
    .ok_or(MISFIT)
}

pub fn of_member<'a>(ty: &'a Json, name: &str) -> Result<&'a Json, Malformed> {
    match ty[0].as_str() {
        Some("map") => ty.get(1),
        Some("object") => ty[1].get(name),
        _ => None,
    }
    .ok_or(MISFIT)
}
