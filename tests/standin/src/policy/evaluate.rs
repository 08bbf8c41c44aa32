//! What a policy lets a caller do. Conditions are not evaluated: the caller gets the benefit of the doubt.

use serde_json::Value;

use super::{Policy, items};
use crate::model::{Arn, Request, wildcard_match};

impl Policy {
    pub fn allows(&self, request: &Request, action: &str) -> bool {
        self.statements().any(|statement| is_allow(statement) && applies(statement, request, action))
            && !self.denies(request, action)
    }

    pub fn denies(&self, request: &Request, action: &str) -> bool {
        self.statements().any(|statement| {
            !is_allow(statement) && !is_conditional(statement) && applies(statement, request, action)
        })
    }

    /// Whether it allows anyone at all, unconditionally.
    pub fn is_public(&self) -> bool {
        self.statements().filter(|statement| is_allow(statement) && !is_conditional(statement)).any(
            |statement| {
                statement.get("NotPrincipal").is_some()
                    || aws_principals(&statement["Principal"]).any(|name| name == "*")
            },
        )
    }

    fn statements(&self) -> impl Iterator<Item = &Value> {
        items(&self.document["Statement"]).iter()
    }
}

fn applies(statement: &Value, request: &Request, action: &str) -> bool {
    matches(statement, "Principal", |principal| aws_principals(principal).any(|name| covers(name, request)))
        && matches(statement, "Action", |actions| {
            texts(actions).any(|pattern| wildcard_match(pattern, action))
        })
        && matches(statement, "Resource", |resources| texts(resources).next().is_some())
}

fn is_allow(statement: &Value) -> bool {
    statement["Effect"] == "Allow"
}

fn is_conditional(statement: &Value) -> bool {
    statement["Condition"].as_object().is_some_and(|operators| !operators.is_empty())
}

/// Whether `element` passes the test, or its `Not` form fails it.
fn matches(statement: &Value, element: &str, test: impl Fn(&Value) -> bool) -> bool {
    match statement.get(element) {
        Some(listed) => test(listed),
        None => statement.get(format!("Not{element}")).is_some_and(|listed| !test(listed)),
    }
}

fn texts(value: &Value) -> impl Iterator<Item = &str> {
    items(value).iter().filter_map(Value::as_str)
}

fn aws_principals(principal: &Value) -> impl Iterator<Item = &str> {
    texts(principal.get("AWS").unwrap_or(principal))
}

/// Whether a principal is everyone, the caller, its account, or the role that it is a session of.
fn covers(principal: &str, request: &Request) -> bool {
    let session_role =
        request.caller.split_once(":assumed-role/").and_then(|(_, rest)| rest.split('/').next());
    let is_account_or_role = |arn: Arn| {
        let role = arn.resource.strip_prefix("role/").and_then(|path| path.rsplit('/').next());
        arn.account == request.account && (arn.resource == "root" || (role.is_some() && role == session_role))
    };
    principal == "*" || principal == request.caller || Arn::parse(principal).is_some_and(is_account_or_role)
}
