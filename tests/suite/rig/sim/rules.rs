//! What core demands of a provider's answers. Each check panics where core would blame the provider.

use std::collections::BTreeMap;

use serde_json::Value as Json;
use terraform_provider_hardened::tfplugin::lifecycle::Instance;
use terraform_provider_hardened::tfplugin::schema::Block;
use terraform_provider_hardened::tfplugin::value::msgpack;
use terraform_provider_hardened::tfplugin::{Type, Value};

use super::config::shown;

pub fn fits(address: &str, block: &Block, value: &Value) {
    let received = msgpack::decode(&msgpack::encode(value), &block.ty);
    assert!(received.as_ref() == Ok(value), "{address} does not fit its schema: {:#}", shown(value));
}

pub fn known(address: &str, value: &Value) {
    assert!(value.is_known(), "{address} has unknown values outside a plan: {:#}", shown(value));
}

pub fn storable(address: &str, block: &Block, instance: &Instance) {
    fits(address, block, &instance.state);
    known(address, &instance.identity);
    for name in block.attributes.iter().filter(|each| each.flags.write_only).map(|each| each.name) {
        assert!(instance.state.get(name).is_null(), "{address} returned the write-only {name}");
    }
    let is_json = serde_json::from_slice::<Json>(&instance.private).is_ok();
    assert!(is_json || instance.private.is_empty(), "{address} has private data that is not JSON");
}

pub fn same_identity(address: &str, before: &Value, after: &Instance) {
    let kept = before.is_null() || after.state.is_null() || *before == after.identity;
    assert!(kept, "{address} changed its identity from {} to {}", shown(before), shown(&after.identity));
}

/// Each attribute is as configured; or as before, if neither is null; or computed and not configured.
pub fn valid_plan(path: &str, block: &Block, prior: &Value, config: &Value, planned: &Value) {
    assert_eq!(config.is_null(), planned.is_null(), "invalid plan: {path} is null on one side only");
    for attribute in block.attributes.iter().filter(|each| !each.flags.write_only) {
        let path = format!("{path}.{}", attribute.name);
        let [prior, config, planned] = [prior, config, planned].map(|object| object.get(attribute.name));
        let valid = match (attribute.block(), &attribute.ty) {
            _ if planned == config => true,
            (Some(_), _) if [config, planned].contains(&&Value::Unknown) => false,
            (Some(nested), Type::Object(_)) => {
                valid_plan(&path, nested, prior, config, planned);
                true
            }
            (Some(nested), Type::List(_)) => {
                for (index, (config, planned)) in config.items().iter().zip(planned.items()).enumerate() {
                    let prior = prior.items().get(index).unwrap_or(&Value::Null);
                    valid_plan(&format!("{path}[{index}]"), nested, prior, config, planned);
                }
                config.items().len() == planned.items().len()
            }
            (Some(_), _) => !planned.is_null() && config.items().len() == planned.items().len(),
            (None, _) if config.is_null() => attribute.is_computed(),
            (None, _) => planned == prior && !prior.is_null(),
        };
        let [prior, config, planned] = [prior, config, planned].map(shown);
        assert!(
            valid,
            "invalid plan: {path} is planned as {planned}, configured as {config} and was {prior}"
        );
    }
}

/// Whatever was known in `earlier` recurs in `later`, which is the final plan or the result.
pub fn consistent(what: &str, address: &str, block: &Block, earlier: &Value, later: &Value) {
    assert_eq!(earlier.is_null(), later.is_null(), "inconsistent {what}: {address} is null on one side only");
    for attribute in &block.attributes {
        let (name, earlier, later) = (attribute.name, earlier.get(attribute.name), later.get(attribute.name));
        let (was, now) = (shown(earlier), shown(later));
        let recurs = recurs(&attribute.ty, earlier, later);
        assert!(recurs, "inconsistent {what}: {address}.{name} was planned as {was}, but is now {now}");
    }
}

fn recurs(ty: &Type, earlier: &Value, later: &Value) -> bool {
    match (ty, earlier, later) {
        (_, Value::Unknown, _) => true,
        (Type::List(item), Value::List(a), Value::List(b)) => items_recur(item, a, b),
        (Type::Dynamic, Value::List(a), Value::List(b)) => items_recur(ty, a, b),
        (Type::Dynamic, Value::Typed(_, a), Value::Typed(_, b)) => recurs(ty, a, b),
        (Type::Set(item), Value::List(a), Value::List(b)) => {
            b.len() <= a.len()
                && a.iter().all(|a| b.iter().any(|b| recurs(item, a, b)))
                && b.iter().all(|b| a.iter().any(|a| recurs(item, a, b)))
        }
        (Type::Map(item), Value::Map(a), Value::Map(b)) => members_recur(item, a, b),
        (Type::Dynamic, Value::Map(a), Value::Map(b)) => members_recur(ty, a, b),
        (Type::Object(members), Value::Map(_), Value::Map(_)) => {
            members.iter().all(|(name, ty)| recurs(ty, earlier.get(name), later.get(name)))
        }
        _ => earlier == later,
    }
}

fn items_recur(item: &Type, earlier: &[Value], later: &[Value]) -> bool {
    earlier.len() == later.len() && earlier.iter().zip(later).all(|(a, b)| recurs(item, a, b))
}

fn members_recur(member: &Type, earlier: &BTreeMap<String, Value>, later: &BTreeMap<String, Value>) -> bool {
    earlier.keys().eq(later.keys()) && earlier.iter().all(|(key, a)| recurs(member, a, &later[key]))
}

/// A check that cannot fail would let every test pass.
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
        valid_plan("it", Config::block(), &region("prior"), &region("configured"), &region("third"));
    }

    #[test]
    #[should_panic(expected = "invalid plan: it.region")]
    fn a_plan_may_not_keep_an_argument_that_was_removed() {
        valid_plan("it", Config::block(), &region("prior"), &region(Json::Null), &region("prior"));
    }

    #[test]
    #[should_panic(expected = "inconsistent result: it.ignore_tags")]
    fn a_result_may_fill_in_unknowns_but_not_lose_what_was_known() {
        let keys = |keys: Json| object(json!({"ignore_tags": {"keys": keys}}));
        let planned = keys(json!(["a", unknown("b")]));
        assert!(recurs(&Config::block().ty, &planned, &keys(json!(["b", "a"]))));
        consistent("result", "it", Config::block(), &planned, &keys(json!(["b", "c"])));
    }
}
