//! Refuses a policy that AWS would refuse for a key or a secret, so that the error comes at plan.
//!
//! The checks cover each statement's grammar and principals, the characters that KMS accepts, and the size limit.
//! Only the first problem is reported.

use super::problem::{Problem, quoted};
use super::statement::Statement;
use super::{Document, Target, operator};

pub fn writable(document: &Document, target: Target) -> Result<(), Problem> {
    if document.statements.is_empty() {
        return Err(Problem::overall("the policy has no statement. Add at least one under \"Statement\"."));
    }
    let bad_character =
        |text: &str| if target == Target::KmsKey { kms_character_problem(text) } else { None };
    if let Some(problem) = document.id.as_deref().and_then(bad_character) {
        return Err(Problem::new("Id", problem));
    }
    for statement in &document.statements {
        let problem = grammar_problem(statement).or_else(|| {
            free_texts(statement)
                .into_iter()
                .find_map(|(element, text)| Some((element, bad_character(text)?)))
        });
        if let Some((element, problem)) = problem {
            return Err(Problem::new(element, problem).within(&statement.label()));
        }
    }
    check_size(document, target)
}

/// The first element that AWS would refuse, and why.
fn grammar_problem(statement: &Statement) -> Option<(String, String)> {
    if statement.quirks.effect_in_wrong_case {
        let problem = format!("AWS minds the letter case. Write \"{}\".", statement.effect.name());
        return Some(("Effect".into(), problem));
    }
    if let Some(problem) = principal_problem(statement) {
        let element = if statement.has_not_principal() { "NotPrincipal" } else { "Principal" };
        return Some((element.into(), problem));
    }
    for (element, selector) in [("NotAction", &statement.actions), ("NotResource", &statement.resources)] {
        if selector.as_ref().is_some_and(|selector| selector.negated && selector.items.is_empty()) {
            let problem =
                "the list is empty, so the statement would cover everything. List what to leave out.";
            return Some((element.into(), problem.into()));
        }
    }
    Some(("Condition".into(), statement.conditions.keys().find_map(|name| operator::problem(name))?))
}

fn principal_problem(statement: &Statement) -> Option<String> {
    let listed =
        statement.principals.as_ref().map(|selector| &selector.items).filter(|items| !items.is_empty());
    let problem = match listed {
        None if statement.quirks.dropped_empty_principal => {
            "nobody is left once the empty string is dropped. Name a principal, or leave the statement out."
        }
        None => {
            "it is missing or lists nobody. Name a principal, as in {\"AWS\": \
             \"arn:aws:iam::111122223333:root\"}, or leave the statement out."
        }
        Some(items) if items.iter().any(|principal| principal.name.is_empty()) => {
            "it holds an empty string, which may be a missing value for someone who must be denied or \
             exempted. Give the value, or remove it with compact()."
        }
        Some(items) => return items.iter().find_map(|principal| principal.problem()),
    };
    Some(problem.to_owned())
}

/// Every free-form text in a statement, with the name of its element.
fn free_texts(statement: &Statement) -> Vec<(String, &str)> {
    let mut texts = Vec::from_iter(statement.sid.as_deref().map(|sid| ("Sid".to_owned(), sid)));
    texts.extend(statement.aws_principals().map(|name| ("Principal".to_owned(), name)));
    for (element, selector) in [("Action", &statement.actions), ("Resource", &statement.resources)] {
        if let Some(selector) = selector {
            texts.extend(selector.items.iter().map(|item| (selector.name(element), item.as_str())));
        }
    }
    for (_, key, values) in statement.each_condition() {
        let key_and_values = std::iter::once(key).chain(values.iter().map(String::as_str));
        texts.extend(key_and_values.map(|text| ("Condition".to_owned(), text)));
    }
    texts
}

fn kms_character_problem(text: &str) -> Option<String> {
    let rejected = text.chars().find(|c| !matches!(c, '\t' | '\n' | '\r' | ' '..='\u{ff}'))?;
    Some(format!(
        "{} holds the character {rejected:?} (U+{:04X}), and KMS accepts only Latin-1 text. Replace it.",
        quoted(text),
        u32::from(rejected)
    ))
}

fn check_size(document: &Document, target: Target) -> Result<(), Problem> {
    let json = document.to_json();
    let (size, unit, limit, service) = match target {
        Target::KmsKey => (json.len(), "bytes", 32_768, "KMS"),
        Target::Secret => (json.chars().count(), "characters", 20_480, "Secrets Manager"),
    };
    if size <= limit {
        return Ok(());
    }
    Err(Problem::overall(format!(
        "the policy is {size} {unit} once minified, and {service} accepts {limit}. Merge statements, or \
         replace a long list of principals with a condition."
    )))
}
