//! Reduces a policy to its [`Meaning`], a form in which equivalent policies are equal.
//!
//! Lists become sets, and each value becomes a [`Term`] that compares by a folded (normalised) form: for example an
//! action in lower case, or an account id as its root ARN. The original spelling is kept for messages.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use unicode_normalization::UnicodeNormalization;

use super::principal::{Kind, Principal};
use super::statement::{Effect, Selector, Statement};
use super::{Document, operator};
use crate::arn::Arn;

#[derive(PartialEq, Eq)]
pub struct Meaning<'a> {
    pub version: &'static str,
    pub id: Option<String>,
    pub rules: BTreeSet<Rule<'a>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Rule<'a> {
    pub sid: Option<String>,
    pub access: Access<'a>,
    pub source: Uncompared<&'a Statement>,
}

/// The part of a statement that decides requests.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access<'a> {
    pub effect: Effect,
    pub principals: Option<Selector<Term<'a>>>,
    pub actions: Option<Selector<Term<'a>>>,
    pub resources: Option<Selector<Term<'a>>>,
    /// Two operators that act alike can test one key, so a key may have several sets of values.
    pub conditions: BTreeMap<Term<'a>, BTreeMap<Term<'a>, ValueSets<'a>>>,
}

pub type ValueSets<'a> = BTreeSet<BTreeSet<Term<'a>>>;

/// A value that compares by its folded form and is shown as written.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term<'a> {
    /// The type, for a principal.
    pub kind: Option<Kind>,
    folded: String,
    pub written: Uncompared<&'a str>,
}

/// Kept for messages, and ignored in comparisons.
#[derive(Clone, Copy)]
pub struct Uncompared<T>(pub T);

impl<T> PartialEq for Uncompared<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Eq for Uncompared<T> {}

impl<T> PartialOrd for Uncompared<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Uncompared<T> {
    fn cmp(&self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}

/// Computes both meanings together, because an account id folds to a root ARN that either document may contain.
pub fn of_both<'a>(ours: &'a Document, theirs: &'a Document) -> (Meaning<'a>, Meaning<'a>) {
    let accounts = Accounts::named_in([ours, theirs]);
    let fold = |principal: &Principal| accounts.fold(principal.kind, &principal.name);
    (of(ours, fold), of(theirs, fold))
}

/// The meaning of `document`. Principals for which `fold_principal` returns the same text are equal.
pub fn of(document: &Document, fold_principal: impl Fn(&Principal) -> String) -> Meaning<'_> {
    let variables = document.expands_variables();
    let rules = document.statements.iter().map(|statement| Rule {
        sid: statement.sid.as_deref().map(nfc),
        access: access(statement, variables, &fold_principal),
        source: Uncompared(statement),
    });
    Meaning { version: document.version(), id: document.id.as_deref().map(nfc), rules: rules.collect() }
}

fn access(
    statement: &Statement,
    variables: bool,
    fold_principal: impl Fn(&Principal) -> String,
) -> Access<'_> {
    let mut conditions: BTreeMap<_, BTreeMap<_, ValueSets>> = BTreeMap::new();
    for (name, keys) in &statement.conditions {
        let variables = variables && operator::takes_variables(name);
        let folded_keys = conditions.entry(Term::new(name, &operator::canonical(name))).or_default();
        for (key, values) in keys {
            let values = values.iter().map(|value| Term::template(value, variables)).collect();
            folded_keys.entry(Term::caseless(key)).or_default().insert(values);
        }
    }
    Access {
        effect: statement.effect,
        principals: terms(&statement.principals, |principal| Term {
            kind: Some(principal.kind),
            ..Term::new(&principal.name, &fold_principal(principal))
        }),
        actions: terms(&statement.actions, |action| Term::caseless(action)),
        resources: terms(&statement.resources, |resource| Term::template(resource, variables)),
        conditions,
    }
}

fn terms<'a, T>(
    selector: &'a Option<Selector<T>>,
    term: impl Fn(&'a T) -> Term<'a>,
) -> Option<Selector<Term<'a>>> {
    let Selector { negated, items } = selector.as_ref()?;
    Some(Selector { negated: *negated, items: items.iter().map(term).collect() })
}

impl<'a> Term<'a> {
    fn new(written: &'a str, folded: &str) -> Self {
        Self { kind: None, folded: nfc(folded), written: Uncompared(written) }
    }

    /// Only ASCII is folded, since AWS does not say how it treats the case of other letters.
    fn caseless(written: &'a str) -> Self {
        Self::new(written, &nfc(written).to_ascii_lowercase())
    }

    /// Text that may contain policy variables. Their names are case-insensitive, but their default values are not.
    fn template(written: &'a str, variables: bool) -> Self {
        let mut folded = nfc(written);
        let mut done = 0;
        while variables
            && let Some(start) = folded[done..].find("${").map(|at| done + at)
            && let Some(end) = folded[start..].find('}').map(|at| start + at)
        {
            let name_end = folded[start..end].find(',').map_or(end, |at| start + at);
            folded[start..name_end].make_ascii_lowercase();
            // A quoted default may hold a brace, so where such a variable ends is a guess. Fold no further.
            if folded[name_end..end].matches('\'').count() % 2 == 1 {
                break;
            }
            done = end;
        }
        Self::new(written, &folded)
    }
}

/// Terraform normalises every string, so a policy read from state may have lost its original form.
fn nfc(text: &str) -> String {
    text.nfc().collect()
}

/// The partitions in which each account's root ARN appears.
pub struct Accounts<'a>(BTreeMap<&'a str, BTreeSet<&'a str>>);

impl<'a> Accounts<'a> {
    pub fn named_in(documents: [&'a Document; 2]) -> Self {
        let mut partitions: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for root in documents.into_iter().flat_map(Document::aws_principals).filter_map(Arn::root) {
            partitions.entry(root.account).or_default().insert(root.partition);
        }
        Self(partitions)
    }

    /// Turns an account id into its root ARN, unless that could be in more than one partition.
    pub fn fold(&self, kind: Kind, name: &str) -> String {
        let partitions = self.0.get(name).filter(|partitions| kind == Kind::Aws && partitions.len() == 1);
        match partitions.and_then(BTreeSet::first) {
            Some(partition) => format!("arn:{partition}:iam::{name}:root"),
            None => name.to_owned(),
        }
    }
}
