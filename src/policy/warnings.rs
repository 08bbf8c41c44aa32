//! What AWS would accept but the user may not have meant.

use super::problem::{Warning, quoted};
use super::statement::{Effect, Statement};
use super::{CURRENT_VERSION, Document, Target, audience, lockout, principal};

pub fn all(document: &Document, target: Target) -> Vec<Warning> {
    let mut found = Vec::new();
    if target == Target::KmsKey {
        found.extend(lockout::risk(document));
    }
    for statement in &document.statements {
        found.extend(dropped_principal(statement));
        found.extend(unique_id(statement));
        found.extend(never_applies(statement, target).or_else(|| public(statement, target)));
        if !document.expands_variables() {
            found.extend(literal_variable(statement));
        }
    }
    found
}

fn dropped_principal(statement: &Statement) -> Option<Warning> {
    statement.quirks.dropped_empty_principal.then(|| {
        let detail = format!(
            "In {}, Principal lists an empty string, which is left out of what is sent. If it comes from a \
             conditional that is off, wrap the list in compact().",
            statement.label()
        );
        Warning::new("An empty principal is dropped", detail)
    })
}

fn unique_id(statement: &Statement) -> Option<Warning> {
    let (id, kind) =
        statement.aws_principals().find_map(|name| Some((name, principal::kind_of_unique_id(name)?)))?;
    let detail = format!(
        "In {}, {} is the unique id of a {kind}. AWS shows one in place of a {kind} that was deleted, and \
         may then refuse it. If you copied it from AWS, remove it. If the {kind} exists, its ARN is clearer.",
        statement.label(),
        quoted(id)
    );
    Some(Warning::new("A principal is named by its unique id", detail))
}

fn never_applies(statement: &Statement, target: Target) -> Option<Warning> {
    let reason = statement.why_it_never_applies(target)?;
    let detail = format!(
        "The policy's {} never applies, because {reason}. Correct it or remove it. Resource \"*\" means \
         this {}.",
        statement.label(),
        target.noun()
    );
    Some(Warning::new("A policy statement does nothing", detail))
}

fn public(statement: &Statement, target: Target) -> Option<Warning> {
    let is_public = statement.effect == Effect::Allow
        && statement.names_the_public()
        && !audience::is_narrowed(statement);
    is_public.then(|| {
        let who = if statement.has_not_principal() { "everyone but its NotPrincipal" } else { "\"*\"" };
        let about_who = if statement.conditions.is_empty() { "" } else { " on who calls" };
        let detail = format!(
            "The policy's {} allows {who} with no condition{about_who}, which opens this {} to every AWS \
             account. Name the principals, or add a condition such as aws:PrincipalAccount or \
             aws:PrincipalOrgID.",
            statement.label(),
            target.noun()
        );
        Warning::new("The policy allows everyone", detail)
    })
}

fn literal_variable(statement: &Statement) -> Option<Warning> {
    let resources = statement.resources.iter().flat_map(|selector| &selector.items);
    let values = statement.each_condition().flat_map(|(_, _, values)| values);
    let text = resources.chain(values).find(|text| text.contains("${"))?;
    let detail = format!(
        "In {}, {} is matched as it stands, because only the current policy language has variables. Set \
         \"Version\" to \"{CURRENT_VERSION}\".",
        statement.label(),
        quoted(text)
    );
    Some(Warning::new("A policy variable is not expanded", detail))
}
