//! Turns JSON into a [`Document`], by the grammar that every kind of IAM policy shares.
//!
//! It accepts anything that AWS may return, so it is lenient. `check` has the stricter rules for a policy that is
//! about to be written.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::json::{self, Member, Node, Value};
use super::principal::{self, Kind, Principal};
use super::problem::{Problem, quoted, unknown};
use super::statement::{self, Conditions, Effect, Quirks, Selector, Statement};
use super::{CURRENT_VERSION, DEFAULT_VERSION, Document};

const POLICY_ELEMENTS: [&str; 3] = ["Version", "Id", "Statement"];
const STATEMENT_ELEMENTS: [&str; 9] = [
    "Sid",
    "Effect",
    "Principal",
    "NotPrincipal",
    "Action",
    "NotAction",
    "Resource",
    "NotResource",
    "Condition",
];
/// The members under which the AWS CLI's output holds a policy.
const WRAPPERS: [&str; 4] = ["Policy", "ResourcePolicy", "PolicyDocument", "PolicyVersion"];

pub fn document(text: &str) -> Result<Document, Problem> {
    let (text, ..) = encoding_rs::UTF_8.decode(text.as_bytes());
    let root = json::read(&text)?;
    let members = policy_members(&root)?;
    let statements = find(members, "Statement").map_or(&[][..], Node::one_or_many);
    Ok(Document {
        version: find(members, "Version").map(version).transpose()?,
        id: identifier(members, "Id")?,
        statements: statements
            .iter()
            .zip(1..)
            .map(|(node, n)| statement(node, n))
            .collect::<Result<_, _>>()?,
    })
}

fn policy_members<'n, 'a>(root: &'n Node<'a>) -> Result<&'n [Member<'a>], Problem> {
    if matches!(&root.value, Value::String(inner) if inner.trim_start().starts_with('{')) {
        return Err(root.position.problem(
            "this is a JSON string that holds a policy, so it was encoded twice. Remove one jsonencode(), or \
             apply jsondecode().",
        ));
    }
    let Value::Object(members) = &root.value else {
        return Err(root.position.problem(
            "a policy must be a JSON object. Write {\"Version\": \"2012-10-17\", \"Statement\": [...]}.",
        ));
    };
    if let Some(Member { name, position, .. }) = members.iter().find(|m| WRAPPERS.contains(&m.name.as_str()))
    {
        return Err(position.problem(format!(
            "this looks like the output of the AWS CLI, with the policy inside \"{name}\". Pass only the \
             policy, for example with jsondecode(...).{name}."
        )));
    }
    if let Some(Member { name, position, .. }) =
        members.iter().find(|m| STATEMENT_ELEMENTS.contains(&m.name.as_str()))
    {
        return Err(
            position.problem(format!("\"{name}\" belongs in a statement. Put it inside \"Statement\"."))
        );
    }
    refuse_unknown_members(members, &POLICY_ELEMENTS, "an element of a policy")?;
    Ok(members)
}

fn version(node: &Node) -> Result<&'static str, Problem> {
    let written = scalar(node, "Version")?;
    [CURRENT_VERSION, DEFAULT_VERSION].into_iter().find(|&known| known == written).ok_or_else(|| {
        let written = quoted(written);
        node.position
            .problem(format!("{written} is not a version of the policy language. Use \"{CURRENT_VERSION}\"."))
    })
}

fn statement(node: &Node, number: usize) -> Result<Statement, Problem> {
    let members = object(node, "a statement")?;
    let sid = identifier(members, "Sid")?;
    let label = statement::label(sid.as_deref(), number);
    let read = || {
        refuse_unknown_members(members, &STATEMENT_ELEMENTS, "an element of a statement")?;
        let effect = find(members, "Effect")
            .ok_or_else(|| node.position.problem("Effect is missing. Set it to \"Allow\" or \"Deny\"."))?;
        let mut quirks = Quirks::default();
        let effect = read_effect(effect, &mut quirks)?;
        let principals = selector(members, "Principal", |node, name| principals(node, name, &mut quirks))?;
        Ok(Statement {
            number,
            sid,
            effect,
            principals: principals.and_then(|listed| tidy_principals(listed, effect, &mut quirks)),
            actions: selector(members, "Action", strings)?,
            resources: selector(members, "Resource", strings)?,
            conditions: find(members, "Condition").map(conditions).transpose()?.unwrap_or_default(),
            quirks,
        })
    };
    read().map_err(|problem: Problem| problem.within(&label))
}

fn read_effect(node: &Node, quirks: &mut Quirks) -> Result<Effect, Problem> {
    let written = scalar(node, "Effect")?;
    let effect = [Effect::Allow, Effect::Deny]
        .into_iter()
        .find(|effect| effect.name().eq_ignore_ascii_case(written))
        .ok_or_else(|| node.position.problem(unknown("an Effect", written, &["Allow", "Deny"])))?;
    quirks.effect_in_wrong_case = effect.name() != written;
    Ok(effect)
}

/// Reads `element` or its `Not` form.
fn selector<T>(
    members: &[Member],
    element: &str,
    read: impl FnOnce(&Node, &str) -> Result<BTreeSet<T>, Problem>,
) -> Result<Option<Selector<T>>, Problem> {
    let negation = format!("Not{element}");
    match (find(members, element), find(members, &negation)) {
        (None, None) => Ok(None),
        (Some(node), None) => Ok(Some(Selector { negated: false, items: read(node, element)? })),
        (None, Some(node)) => Ok(Some(Selector { negated: true, items: read(node, &negation)? })),
        (Some(_), Some(node)) => Err(node
            .position
            .problem(format!("{element} and {negation} cannot share a statement. Keep one."))),
    }
}

fn principals(node: &Node, element: &str, quirks: &mut Quirks) -> Result<BTreeSet<Principal>, Problem> {
    let members = match &node.value {
        Value::Object(members) => members,
        Value::String(name) if matches!(name.as_str(), "*" | "") => {
            quirks.bare_wildcard = name == "*";
            return Ok([Principal::aws(name)].into());
        }
        _ if matches!(node.value, Value::Null) || node.one_or_many().is_empty() => return Ok(BTreeSet::new()),
        _ => {
            return Err(node.position.problem(format!(
                "{element} must be \"*\" or an object. Write {{\"AWS\": [...]}} or {{\"Service\": [...]}}."
            )));
        }
    };
    refuse_unknown_members(members, &Kind::ALL.map(Kind::name), "a type of principal")?;
    let mut listed = BTreeSet::new();
    for kind in Kind::ALL {
        for item in find(members, kind.name()).into_iter().flat_map(Node::one_or_many) {
            listed.insert(Principal { kind, name: scalar(item, "a principal")?.to_owned() });
        }
    }
    Ok(listed)
}

fn tidy_principals(
    mut listed: Selector<Principal>,
    effect: Effect,
    quirks: &mut Quirks,
) -> Option<Selector<Principal>> {
    principal::drop_repeated_accounts(&mut listed.items);
    // In a Deny or NotPrincipal, "" is kept so that `check` refuses it. It may be a missing value for someone who had
    // to be denied or exempted.
    if effect == Effect::Allow && !listed.negated {
        quirks.dropped_empty_principal = listed.items.extract_if(.., |p| p.name.is_empty()).count() > 0;
    }
    (listed.negated || !listed.items.is_empty()).then_some(listed)
}

fn conditions(node: &Node) -> Result<Conditions, Problem> {
    let mut conditions = Conditions::new();
    for operator in object(node, "Condition")? {
        let mut seen = HashSet::new();
        let mut keys = BTreeMap::new();
        for key in object(&operator.node, &format!("the operator {}", quoted(&operator.name)))? {
            if !seen.insert(key.name.to_ascii_lowercase()) {
                return Err(key.position.problem(format!(
                    "the condition key {} is repeated in another letter case, which AWS ignores. Merge \
                     the two.",
                    quoted(&key.name)
                )));
            }
            let values =
                key.node.one_or_many().iter().map(|v| scalar(v, "a condition value").map(str::to_owned));
            keys.insert(key.name.clone(), values.collect::<Result<_, _>>()?);
        }
        if !keys.is_empty() {
            conditions.insert(operator.name.clone(), keys);
        }
    }
    Ok(conditions)
}

fn strings(node: &Node, element: &str) -> Result<BTreeSet<String>, Problem> {
    let string = |item: &Node| match &item.value {
        Value::String(text) => Ok(text.clone()),
        _ => Err(item.must_be(element, "a string or a list of strings")),
    };
    node.one_or_many().iter().map(string).collect()
}

/// Reads a `Sid` or `Id`. An empty one counts as absent.
fn identifier(members: &[Member], element: &str) -> Result<Option<String>, Problem> {
    let node = find(members, element).filter(|node| !matches!(node.value, Value::Null));
    let text = node.map(|node| scalar(node, element)).transpose()?;
    Ok(text.filter(|text| !text.is_empty()).map(str::to_owned))
}

/// A string, number or boolean as text: IAM makes the quotes optional.
fn scalar<'n>(node: &'n Node, subject: &str) -> Result<&'n str, Problem> {
    match &node.value {
        Value::String(text) => Ok(text),
        Value::Literal(text) => Ok(text),
        _ => Err(node.must_be(subject, "a string")),
    }
}

fn object<'n, 'a>(node: &'n Node<'a>, subject: &str) -> Result<&'n [Member<'a>], Problem> {
    match &node.value {
        Value::Object(members) => Ok(members),
        _ => Err(node.must_be(subject, "an object")),
    }
}

fn find<'n, 'a>(members: &'n [Member<'a>], name: &str) -> Option<&'n Node<'a>> {
    members.iter().find(|member| member.name == name).map(|member| &member.node)
}

fn refuse_unknown_members(members: &[Member], known: &[&str], what: &str) -> Result<(), Problem> {
    match members.iter().find(|member| !known.contains(&member.name.as_str())) {
        Some(member) => Err(member.position.problem(unknown(what, &member.name, known))),
        None => Ok(()),
    }
}
