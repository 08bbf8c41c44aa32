//! Core's rules for a provider's responses. Each check panics where core would report a bug in the provider.

use std::collections::BTreeMap;

use serde_json::Value as Json;
use terraform_provider_hardened::tfplugin::lifecycle::Instance;
use terraform_provider_hardened::tfplugin::schema::Block;
use terraform_provider_hardened::tfplugin::value::msgpack;
use terraform_provider_hardened::tfplugin::{Type, Value};

use super::config::display_json;

pub fn assert_fits_schema(address: &str, block: &Block, value: &Value) {
    let received = msgpack::decode(&msgpack::encode(value), &block.ty);
    assert!(received.as_ref() == Ok(value), "{address} does not fit its schema: {:#}", display_json(value));
}

pub fn assert_known(address: &str, value: &Value) {
    assert!(value.is_known(), "{address} has unknown values outside a plan: {:#}", display_json(value));
}

pub fn assert_storable(address: &str, block: &Block, instance: &Instance) {
    assert_fits_schema(address, block, &instance.state);
    assert_known(address, &instance.identity);
    for name in block.attributes.iter().filter(|each| each.flags.write_only).map(|each| each.name) {
        assert!(instance.state.get(name).is_null(), "{address} returned the write-only {name}");
    }
    let is_json = serde_json::from_slice::<Json>(&instance.private).is_ok();
    assert!(is_json || instance.private.is_empty(), "{address} has private data that is not JSON");
}

pub fn assert_same_identity(address: &str, before: &Value, after: &Instance) {
    let kept = before.is_null() || after.state.is_null() || *before == after.identity;
    assert!(
        kept,
        "{address} changed its identity from {} to {}",
        display_json(before),
        display_json(&after.identity)
    );
}

/// Each planned attribute must equal its configured value. It may keep its prior value if neither is null, and
/// it may be anything if it is computed and not configured.
pub fn assert_valid_plan(path: &str, block: &Block, prior: &Value, config: &Value, planned: &Value) {
    assert_eq!(config.is_null(), planned.is_null(), "invalid plan: {path} is null on one side only");
    for attribute in block.attributes.iter().filter(|each| !each.flags.write_only) {
        let path = format!("{path}.{}", attribute.name);
        let [prior, config, planned] = [prior, config, planned].map(|object| object.get(attribute.name));
        let valid = match (attribute.block(), &attribute.ty) {
            _ if planned == config => true,
            (Some(_), _) if [config, planned].contains(&&Value::Unknown) => false,
            (Some(nested), Type::Object(_)) => {
                assert_valid_plan(&path, nested, prior, config, planned);
                true
            }
            (Some(nested), Type::List(_)) => {
                for (index, (config, planned)) in config.items().iter().zip(planned.items()).enumerate() {
                    let prior = prior.items().get(index).unwrap_or(&Value::Null);
                    assert_valid_plan(&format!("{path}[{index}]"), nested, prior, config, planned);
                }
                config.items().len() == planned.items().len()
            }
            (Some(_), _) => !planned.is_null() && config.items().len() == planned.items().len(),
            (None, _) if config.is_null() => attribute.is_computed(),
            (None, _) => planned == prior && !prior.is_null(),
        };
        let [prior, config, planned] = [prior, config, planned].map(display_json);
        assert!(
            valid,
            "invalid plan: {path} is planned as {planned}, configured as {config} and was {prior}"
        );
    }
}

/// Every value that was known in `earlier` must be unchanged in `later`, which is the final plan or the result.
pub fn assert_consistent(what: &str, address: &str, block: &Block, earlier: &Value, later: &Value) {
    assert_eq!(earlier.is_null(), later.is_null(), "inconsistent {what}: {address} is null on one side only");
    for attribute in &block.attributes {
        let (name, earlier, later) = (attribute.name, earlier.get(attribute.name), later.get(attribute.name));
        let (was, now) = (display_json(earlier), display_json(later));
        let is_compatible = is_compatible(&attribute.ty, earlier, later);
        assert!(
            is_compatible,
            "inconsistent {what}: {address}.{name} was planned as {was}, but is now {now}"
        );
    }
}

fn is_compatible(ty: &Type, earlier: &Value, later: &Value) -> bool {
    match (ty, earlier, later) {
        (_, Value::Unknown, _) => true,
        (Type::List(item), Value::List(a), Value::List(b)) => items_are_compatible(item, a, b),
        (Type::Dynamic, Value::List(a), Value::List(b)) => items_are_compatible(ty, a, b),
        (Type::Dynamic, Value::Typed(_, a), Value::Typed(_, b)) => is_compatible(ty, a, b),
        (Type::Set(item), Value::List(a), Value::List(b)) => {
            b.len() <= a.len()
                && a.iter().all(|a| b.iter().any(|b| is_compatible(item, a, b)))
                && b.iter().all(|b| a.iter().any(|a| is_compatible(item, a, b)))
        }
        (Type::Map(item), Value::Map(a), Value::Map(b)) => members_are_compatible(item, a, b),
        (Type::Dynamic, Value::Map(a), Value::Map(b)) => members_are_compatible(ty, a, b),
        (Type::Object(members), Value::Map(_), Value::Map(_)) => {
            members.iter().all(|(name, ty)| is_compatible(ty, earlier.get(name), later.get(name)))
        }
        _ => earlier == later,
    }
}

fn items_are_compatible(item: &Type, earlier: &[Value], later: &[Value]) -> bool {
    earlier.len() == later.len() && earlier.iter().zip(later).all(|(a, b)| is_compatible(item, a, b))
}

fn members_are_compatible(
    member: &Type,
    earlier: &BTreeMap<String, Value>,
    later: &BTreeMap<String, Value>,
) -> bool {
    earlier.keys().eq(later.keys()) && earlier.iter().all(|(key, a)| is_compatible(member, a, &later[key]))
}

/// These show that the checks can fail. If they could not, every other test would pass unchecked.
mod tests {
    use serde_json::json;
    use terraform_provider_hardened::aws::Config;
    use terraform_provider_hardened::tfplugin::Model;

    use super::super::config::{Scope, unknown};
    use super::*;

    fn object(json: Json) -> Value {
        Scope::default().evaluate(&json, Config::block())
    }

    fn region(name: impl Into<Json>) -> Value {
        object(json!({"region": name.into()}))
    }

    #[test]
    #[should_panic(expected = "invalid plan: it.region")]
    fn a_plan_may_not_hold_a_third_spelling() {
        assert_valid_plan("it", Config::block(), &region("prior"), &region("configured"), &region("third"));
    }

    #[test]
    #[should_panic(expected = "invalid plan: it.region")]
    fn a_plan_may_not_keep_an_argument_that_was_removed() {
        assert_valid_plan("it", Config::block(), &region("prior"), &region(Json::Null), &region("prior"));
    }

    #[test]
    #[should_panic(expected = "inconsistent result: it.ignore_tags")]
    fn a_result_may_fill_in_unknowns_but_not_lose_what_was_known() {
        let keys = |keys: Json| object(json!({"ignore_tags": {"keys": keys}}));
        let planned = keys(json!(["a", unknown("b")]));
        assert!(is_compatible(&Config::block().ty, &planned, &keys(json!(["b", "a"]))));
        assert_consistent("result", "it", Config::block(), &planned, &keys(json!(["b", "c"])));
    }
}
