//! A small model of how IAM decides a request. It reads plain JSON and shares no code with the engine.

use serde_json::Value;

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The type of the caller, and its name.
    pub caller: (&'a str, &'a str),
    pub action: &'a str,
    pub resource: &'a str,
    /// The value of the only condition key that a request can have, `test:key`.
    pub context: Option<&'a str>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Decision {
    Allowed,
    Denied,
    Unmentioned,
}

pub fn decide(policy: &Value, request: Request) -> Decision {
    let variables = policy["Version"] == "2012-10-17";
    let applying =
        items(&policy["Statement"]).iter().filter(|statement| applies(statement, request, variables));
    let effects: Vec<_> = applying.map(|statement| text(&statement["Effect"]).to_lowercase()).collect();
    match effects.iter().any(|effect| effect == "deny") {
        true => Decision::Denied,
        false if effects.is_empty() => Decision::Unmentioned,
        false => Decision::Allowed,
    }
}

fn applies(statement: &Value, request: Request, variables: bool) -> bool {
    let expand = |value: &Value| match request.context.filter(|_| variables) {
        Some(context) => text(value).replace("${test:key}", context).replace("${TEST:Key}", context),
        None if variables && text(value).contains("${") => "matches nothing".to_owned(),
        None => text(value),
    };
    let element = |name: &str, matches: &dyn Fn(&Value) -> bool| match statement.get(format!("Not{name}")) {
        Some(excluded) => !matches(excluded),
        None => matches(&statement[name]),
    };
    let action = request.action.to_lowercase();
    element("Principal", &|listed| names(listed, request.caller))
        && element("Action", &|listed| items(listed).iter().any(|a| like(&text(a).to_lowercase(), &action)))
        && element("Resource", &|listed| items(listed).iter().any(|r| like(&expand(r), request.resource)))
        && members(&statement["Condition"]).all(|(operator, keys)| {
            members(keys).all(|(key, values)| {
                let actual = request.context.filter(|_| key.eq_ignore_ascii_case("test:key"));
                holds(operator, &items(values).iter().map(expand).collect::<Vec<_>>(), actual)
            })
        })
}

fn names(listed: &Value, (kind, name): (&str, &str)) -> bool {
    let account = name.split(':').nth(4).unwrap_or("none");
    let is_caller = |listed: String| match kind {
        "AWS" => [name, account, &format!("arn:aws:iam::{account}:root")].contains(&listed.as_str()),
        _ => listed == name,
    };
    listed == "*"
        || items(&listed["AWS"]).iter().any(|item| item == "*")
        || items(&listed[kind]).iter().map(text).any(is_caller)
}

fn holds(operator: &str, values: &[String], actual: Option<&str>) -> bool {
    let Some(actual) = actual else { return operator.contains("Not") || operator.ends_with("IfExists") };
    let by_pattern = operator.starts_with("Arn") || operator.contains("Like");
    values.iter().any(|value| if by_pattern { like(value, actual) } else { value == actual })
        != operator.contains("Not")
}

fn like(pattern: &str, actual: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == actual, |prefix| actual.starts_with(prefix))
}

fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
