//! A policy statement as it was written, and questions about which requests it covers.

use std::collections::{BTreeMap, BTreeSet};

use wildmatch::WildMatch;

use super::principal::{Kind, Principal};
use super::problem::excerpt;
use super::{Target, operator};
use crate::arn::Arn;

#[derive(Clone, Debug)]
pub struct Statement {
    /// Its position in the policy, from 1.
    pub number: usize,
    pub sid: Option<String>,
    pub effect: Effect,
    pub principals: Option<Selector<Principal>>,
    pub actions: Option<Selector<String>>,
    pub resources: Option<Selector<String>>,
    pub conditions: Conditions,
    pub quirks: Quirks,
}

/// Values by condition key, by operator.
pub type Conditions = BTreeMap<String, BTreeMap<String, BTreeSet<String>>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Allow,
    Deny,
}

/// An element such as `Action`, or its `Not` form.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Selector<T> {
    pub negated: bool,
    pub items: BTreeSet<T>,
}

/// Details of how the statement was written that the parsed fields do not keep.
#[derive(Clone, Debug, Default)]
pub struct Quirks {
    pub effect_in_wrong_case: bool,
    pub dropped_empty_principal: bool,
    /// The principal was `"*"` and not `{"AWS": "*"}`. Trust policies accept only the latter.
    pub bare_wildcard: bool,
}

impl Effect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Allow => "Allow",
            Self::Deny => "Deny",
        }
    }
}

impl<T> Selector<T> {
    /// `element`, or its `Not` form.
    pub fn name(&self, element: &str) -> String {
        format!("{}{element}", if self.negated { "Not" } else { "" })
    }
}

/// How messages name a statement: by its `Sid`, or else by its position.
pub fn label(sid: Option<&str>, number: usize) -> String {
    match sid {
        Some(sid) => format!("statement {}", excerpt(sid)),
        None => format!("statement #{number}"),
    }
}

impl Statement {
    pub fn label(&self) -> String {
        label(self.sid.as_deref(), self.number)
    }

    /// The `AWS` principals under `Principal` or `NotPrincipal`.
    pub fn aws_principals(&self) -> impl Iterator<Item = &str> {
        let all = self.principals.iter().flat_map(|selector| &selector.items);
        all.filter(|principal| principal.kind == Kind::Aws).map(|principal| principal.name.as_str())
    }

    pub fn has_not_principal(&self) -> bool {
        self.principals.as_ref().is_some_and(|selector| selector.negated)
    }

    /// Whether it names everybody, or everybody but a few.
    pub fn names_the_public(&self) -> bool {
        self.aws_principals().any(|name| name == "*") != self.has_not_principal()
    }

    /// Each condition as its operator, key and values.
    pub fn each_condition(&self) -> impl Iterator<Item = (&str, &str, &BTreeSet<String>)> {
        self.conditions.iter().flat_map(|(operator, keys)| {
            keys.iter().map(move |(key, values)| (operator.as_str(), key.as_str(), values))
        })
    }

    pub fn covers_action(&self, action: &str) -> bool {
        self.actions.as_ref().is_some_and(|selector| {
            selector.items.iter().any(|pattern| wildcard_match(pattern, action)) != selector.negated
        })
    }

    /// Why the statement can never apply to `target`, if that is certain.
    pub fn why_it_never_applies(&self, target: Target) -> Option<String> {
        let (service, noun) = (target.service(), target.noun());
        let Some(actions) = &self.actions else { return Some("it has no Action".into()) };
        let Some(resources) = &self.resources else { return Some("it has no Resource".into()) };
        if !actions.negated && !actions.items.iter().any(|action| may_be_action_of(target, action)) {
            return Some(format!("its Action lists no \"{service}:\" action"));
        }
        if !resources.negated && !resources.items.iter().any(|resource| may_be_arn_of(target, resource)) {
            return Some(format!("its Resource lists nothing that could be this {noun}"));
        }
        for (element, selector) in [("NotAction", actions), ("NotResource", resources)] {
            if selector.negated && selector.items.contains("*") {
                return Some(format!("its {element} leaves out everything"));
            }
        }
        let (_, key, _) = self
            .each_condition()
            .find(|(operator, _, values)| values.is_empty() && operator::requires_match(operator))?;
        Some(format!("its condition on {} lists no value", excerpt(key)))
    }
}

fn may_be_action_of(target: Target, pattern: &str) -> bool {
    match pattern.split_once(':') {
        Some((service, _)) => wildcard_match(service, target.service()),
        None => pattern.contains('*'),
    }
}

fn may_be_arn_of(target: Target, pattern: &str) -> bool {
    match Arn::parse(pattern) {
        Some(Arn { service, resource, .. }) => {
            wildcard_match(service, target.service()) && !resource.starts_with("alias/")
        }
        // A bare key id may work, so only an alias and an empty string are ruled out.
        _ => !pattern.is_empty() && !pattern.starts_with("alias/"),
    }
}

/// Matches `*` and `?`, in any letter case.
fn wildcard_match(pattern: &str, name: &str) -> bool {
    WildMatch::new_case_insensitive(pattern).matches(name)
}
