//! Resource policies: what AWS accepts, what it stores, and what it gives back.

mod evaluate;
mod principals;
mod text;

use std::sync::Arc;

use serde_json::Value;

pub(crate) use principals::{Principals, is_account_id, unique_id};

use crate::Aws;
use crate::model::{Arn, Request, World};

pub(crate) type Rewrite = Box<dyn Fn(Value) -> Value + Send>;

#[derive(Clone)]
pub(crate) struct Policy {
    document: Arc<Value>,
    /// Which principals its ARNs meant when it was written.
    generation: usize,
}

pub(crate) enum Rejection {
    Malformed(&'static str),
    InvalidPrincipal,
}

const PRINCIPAL_ELEMENTS: [&str; 2] = ["Principal", "NotPrincipal"];

impl Policy {
    /// Checks a policy, and rewrites it into the form that AWS keeps.
    pub fn accept(world: &World, request: &Request, text: &str) -> Result<Self, Rejection> {
        let mut document = text::parse(text).ok_or(Rejection::Malformed("The policy is not valid JSON"))?;
        let members = document.as_object_mut().ok_or(Rejection::Malformed("The policy is not an object"))?;
        let version = members.entry("Version").or_insert("2008-10-17".into());
        require(version == "2008-10-17" || version == "2012-10-17", "The policy's Version is unknown")?;
        require(members.keys().all(|name| text::ELEMENTS[..3].contains(&name.as_str())), "Unknown field")?;

        let mut statements = items(&document["Statement"]).to_vec();
        require(!statements.is_empty(), "Missing required field Statement")?;
        for statement in &mut statements {
            check_statement(statement)?;
            for element in PRINCIPAL_ELEMENTS {
                if let Some(principal) = statement.get_mut(element) {
                    store_principals(world, request, principal)?;
                }
            }
            collapse_single_lists(statement);
        }
        document["Statement"] = statements.into();
        if let Some(rewrite) = &world.settings.rewrite {
            document = rewrite(document);
        }
        Ok(Self::exactly(world, document))
    }

    /// A policy that AWS wrote itself.
    pub fn exactly(world: &World, document: Value) -> Self {
        Self { document: Arc::new(document), generation: world.principals.generation() }
    }

    pub fn read_back(&self, world: &World, request: &Request) -> String {
        let mut document = Value::clone(&self.document);
        let statements = document.get_mut("Statement").map_or(&mut [][..], items_mut);
        for statement in statements {
            for element in PRINCIPAL_ELEMENTS {
                let Some(names) = statement.pointer_mut(&format!("/{element}/AWS")).map(items_mut) else {
                    continue;
                };
                for name in &mut *names {
                    if let Some(id) = name
                        .as_str()
                        .and_then(|arn| world.principals.shown_as_id(arn, self.generation, request.now))
                    {
                        *name = id.into();
                    }
                }
                if world.settings.shuffle_principals {
                    world.random.shuffle(names);
                }
            }
        }
        text::print(&document)
    }
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), Rejection> {
    if holds { Ok(()) } else { Err(Rejection::Malformed(otherwise)) }
}

fn check_statement(statement: &Value) -> Result<(), Rejection> {
    let members = statement.as_object().ok_or(Rejection::Malformed("A statement is not an object"))?;
    require(members.keys().all(|name| text::ELEMENTS[3..].contains(&name.as_str())), "Unknown field")?;
    require(statement["Effect"] == "Allow" || statement["Effect"] == "Deny", "Invalid effect")?;
    for element in ["Principal", "Action", "Resource"] {
        let both = members.contains_key(element) && members.contains_key(&format!("Not{element}"));
        require(!both, "A statement has an element and its negation")?;
    }
    let has_principal = PRINCIPAL_ELEMENTS.iter().any(|element| members.contains_key(*element));
    require(has_principal, "Policy contains a statement with no principal.")
}

/// Checks each principal, turns account ids into ARNs, drops repeats and changes the order.
fn store_principals(world: &World, request: &Request, principal: &mut Value) -> Result<(), Rejection> {
    if principal == "*" {
        return Ok(());
    }
    let kinds =
        principal.as_object_mut().filter(|kinds| !kinds.is_empty()).ok_or(Rejection::InvalidPrincipal)?;
    for (kind, listed) in kinds {
        let stored = |name: &Value| match (kind.as_str(), name.as_str()?) {
            ("AWS", "*") => Some("*".to_owned()),
            ("AWS", id) if is_account_id(id) => Some(Arn::root(request.region, id)),
            ("AWS", name) => {
                let arn = world.principals.with_id(name).unwrap_or(name);
                world.principals.is_valid(request, arn).then(|| arn.to_owned())
            }
            ("Service" | "Federated" | "CanonicalUser", name) => {
                (!name.is_empty() && !name.contains('*') && world.principals.exists(name, request.now))
                    .then(|| name.to_owned())
            }
            _ => None,
        };
        let names: Option<Vec<String>> = items(listed).iter().map(stored).collect();
        let mut names = names.filter(|names| !names.is_empty()).ok_or(Rejection::InvalidPrincipal)?;
        // Accounts first and the rest backwards: an order that no client would arrive at by sorting.
        names.sort_by(|a, b| (b.ends_with(":root"), b).cmp(&(a.ends_with(":root"), a)));
        names.dedup();
        *listed = names.into();
    }
    Ok(())
}

fn collapse_single_lists(value: &mut Value) {
    match value {
        Value::Array(list) if list.len() == 1 => *value = list.remove(0),
        Value::Object(members) => members.values_mut().for_each(collapse_single_lists),
        _ => {}
    }
}

/// A list's items, where a lone value stands for a list of one.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(list) => list,
        Value::Null => &[],
        lone => std::slice::from_ref(lone),
    }
}

fn items_mut(value: &mut Value) -> &mut [Value] {
    match value {
        Value::Array(list) => list,
        lone => std::slice::from_mut(lone),
    }
}

impl Aws {
    /// Passes each policy written from now on through `rewrite`, after the usual rewriting, and stores the result.
    pub fn rewrite_policies(&self, rewrite: impl Fn(Value) -> Value + Send + 'static) {
        self.set(|settings| settings.rewrite = Some(Box::new(rewrite)));
    }
}
