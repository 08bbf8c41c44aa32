//! Describes how two policies differ, by statement and element.
//!
//! Statements that both policies have are ignored. The rest are paired up where one looks like an edit of another,
//! and each pair is compared element by element. An unpaired statement was added or removed.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;

use super::meaning::{Access, Meaning, Rule, Term, ValueSets};
use super::principal::{Kind, kind_of_unique_id};
use super::problem::{excerpt, quoted};
use super::statement::Selector;

/// One way in which a policy differs from another, such as "statement Admin: principal X was added".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference(String);

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub fn differences(old: &Meaning, new: &Meaning) -> Vec<Difference> {
    let mut found = Vec::new();
    found.extend(changed("Version", Some(old.version), Some(new.version)));
    found.extend(changed("Id", old.id.as_deref(), new.id.as_deref()));

    let Pairing { mut pairs, removed, added } = Pairing::of(old, new);
    pairs.sort_by_key(|(old, _)| old.source.0.number);
    for (old, new) in pairs {
        let label = old.source.0.label();
        found.extend(rule_changes(old, new).into_iter().map(|change| format!("{label}: {change}")));
    }
    for (rules, verb) in [(removed, "removed"), (added, "added")] {
        let describe =
            |rule: &Rule| format!("{} was {verb} ({})", rule.source.0.label(), outline(&rule.access));
        found.extend(rules.into_iter().map(describe));
    }
    found.into_iter().map(Difference).collect()
}

/// The statements that only one side has, matched up where one looks like an edit of another.
struct Pairing<'r, 'a> {
    pairs: Vec<(&'r Rule<'a>, &'r Rule<'a>)>,
    removed: Vec<&'r Rule<'a>>,
    added: Vec<&'r Rule<'a>>,
}

impl<'r, 'a> Pairing<'r, 'a> {
    fn of(old: &'r Meaning<'a>, new: &'r Meaning<'a>) -> Self {
        let only_in = |side: &'r Meaning<'a>, other: &'r Meaning<'a>| {
            let mut rules: Vec<_> = side.rules.difference(&other.rules).collect();
            rules.sort_by_key(|rule| rule.source.0.number);
            rules
        };
        let mut pairing = Self { pairs: Vec::new(), removed: only_in(old, new), added: only_in(new, old) };
        pairing.pair_by(|rule| Some(&rule.access));
        pairing.pair_by(|rule| rule.sid.as_ref());
        pairing.pair_by(|rule| rule.sid.is_none().then_some((rule.access.effect, &rule.access.actions)));
        pairing.pair_by(|rule| rule.sid.is_none().then_some((rule.access.effect, &rule.access.principals)));
        pairing
    }

    fn pair_by<K: Ord>(&mut self, key: impl Fn(&'r Rule<'a>) -> Option<K>) {
        let mut unpaired: BTreeMap<K, VecDeque<_>> = BTreeMap::new();
        for &rule in &self.added {
            if let Some(key) = key(rule) {
                unpaired.entry(key).or_default().push_back(rule);
            }
        }
        let mut paired = BTreeSet::new();
        self.removed.retain(|&old| {
            let Some(new) = key(old).and_then(|key| unpaired.get_mut(&key)?.pop_front()) else { return true };
            self.pairs.push((old, new));
            paired.insert(new.source.0.number);
            false
        });
        self.added.retain(|rule| !paired.contains(&rule.source.0.number));
    }
}

fn rule_changes(old: &Rule, new: &Rule) -> Vec<String> {
    let mut found = Vec::from_iter(changed("Sid", old.sid.as_deref(), new.sid.as_deref()));
    let (old, new) = (&old.access, &new.access);
    found.extend(changed("Effect", Some(old.effect.name()), Some(new.effect.name())));
    for ((element, old), (_, new)) in selectors(old).into_iter().zip(selectors(new)) {
        found.extend(selector_changes(element, old, new));
    }
    found.extend(condition_changes(old, new));
    found
}

fn selectors<'r, 'a>(access: &'r Access<'a>) -> [(&'static str, Option<&'r Selector<Term<'a>>>); 3] {
    [
        ("Principal", access.principals.as_ref()),
        ("Action", access.actions.as_ref()),
        ("Resource", access.resources.as_ref()),
    ]
}

fn changed(element: &str, old: Option<&str>, new: Option<&str>) -> Option<String> {
    match (old, new) {
        (Some(old), Some(new)) if old != new => {
            Some(format!("{element} changed from {} to {}", quoted(old), quoted(new)))
        }
        (Some(old), None) => Some(format!("{element} {} was removed", quoted(old))),
        (None, Some(new)) => Some(format!("{element} {} was added", quoted(new))),
        _ => None,
    }
}

fn selector_changes(
    element: &str,
    old: Option<&Selector<Term>>,
    new: Option<&Selector<Term>>,
) -> Vec<String> {
    match (old, new) {
        (None, None) => Vec::new(),
        (Some(old), None) => vec![format!("{} was removed", listing(element, old))],
        (None, Some(new)) => vec![format!("{} was added", listing(element, new))],
        (Some(old), Some(new)) if old.negated != new.negated => {
            vec![format!("{} became {}", listing(element, old), listing(element, new))]
        }
        (Some(old), Some(new)) => {
            let noun = if old.negated { old.name(element) } else { element.to_lowercase() };
            item_changes(&noun, &old.items, &new.items)
        }
    }
}

fn item_changes(noun: &str, old: &BTreeSet<Term>, new: &BTreeSet<Term>) -> Vec<String> {
    let removed: Vec<_> = old.difference(new).collect();
    let added: Vec<_> = new.difference(old).collect();
    let deleted = |term: &Term| kind_of_unique_id(term.written.0).filter(|_| term.kind == Some(Kind::Aws));
    if let ([arn], [id]) = (&removed[..], &added[..])
        && let Some(identity) = deleted(id)
        && arn.written.0.contains(&format!("{identity}/"))
    {
        let (arn, id) = (show(arn), show(id));
        return vec![format!(
            "{noun} {arn} now reads {id}, because the {identity} was deleted (a new {identity} of that name \
             is not covered until the policy is written again)"
        )];
    }
    let removals = removed.into_iter().map(|term| format!("{noun} {} was removed", show(term)));
    let additions = added.into_iter().map(|term| match deleted(term) {
        Some(identity) => format!("{noun} {} stands for a {identity} that was deleted", show(term)),
        None => format!("{noun} {} was added", show(term)),
    });
    removals.chain(additions).collect()
}

fn condition_changes(old: &Access, new: &Access) -> Vec<String> {
    let mut found = Vec::new();
    let none = BTreeMap::new();
    for operator in old.conditions.keys().chain(new.conditions.keys()).collect::<BTreeSet<_>>() {
        let [old, new] = [old, new].map(|access| access.conditions.get(operator).unwrap_or(&none));
        for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let change = match (old.get(key), new.get(key)) {
                (Some(old), Some(new)) if old != new => {
                    format!("changed from {} to {}", values(old), values(new))
                }
                (Some(old), None) => format!("{} was removed", values(old)),
                (None, Some(new)) => format!("{} was added", values(new)),
                _ => continue,
            };
            found.push(format!("condition {} {} {change}", show(operator), show(key)));
        }
    }
    found
}

fn outline(access: &Access) -> String {
    let mut parts = vec![access.effect.name().to_owned()];
    parts.extend(
        selectors(access).into_iter().filter_map(|(element, selector)| Some(listing(element, selector?))),
    );
    if !access.conditions.is_empty() {
        parts.push("with a Condition".to_owned());
    }
    parts.join(", ")
}

fn listing(element: &str, selector: &Selector<Term>) -> String {
    format!("{} {}", selector.name(element), list(&selector.items))
}

fn values(sets: &ValueSets) -> String {
    sets.iter().map(list).collect::<Vec<_>>().join(" and ")
}

fn list(terms: &BTreeSet<Term>) -> String {
    format!("[{}]", terms.iter().map(show).collect::<Vec<_>>().join(", "))
}

fn show(term: &Term) -> String {
    let written = term.written.0;
    let text =
        if written.is_empty() || written.contains([' ', ',']) { quoted(written) } else { excerpt(written) };
    match term.kind {
        None | Some(Kind::Aws) => text,
        Some(kind) => format!("{text} ({})", kind.name()),
    }
}
