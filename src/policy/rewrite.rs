//! Tells AWS's own spelling of a policy from somebody's change to it.

use std::collections::BTreeSet;

use super::Document;
use super::meaning::{self, Access, Accounts};
use super::principal::{Kind, Principal};
use crate::arn::Arn;

pub fn is_respelling(sent: &Document, stored: &Document) -> bool {
    if sent.version() != stored.version()
        || stored.statements.len() > sent.statements.len()
        || stored.names_a_deleted_principal()
    {
        return false;
    }
    let accounts = Accounts::named_in([sent, stored]);
    let stored = accesses(stored, &accounts);
    accesses(sent, &accounts) == stored || accesses(&sessions_as_roles(sent), &accounts) == stored
}

fn accesses<'a>(document: &'a Document, accounts: &Accounts) -> BTreeSet<Access<'a>> {
    let meaning = meaning::of(document, |principal| identity(principal, accounts));
    meaning.rules.into_iter().map(|rule| rule.access).collect()
}

/// One name for all spellings of a principal. In an account, the name of a role or user is unique
/// whatever its path and letter case.
fn identity(Principal { kind, name }: &Principal, accounts: &Accounts) -> String {
    match (kind, Arn::identity(name)) {
        (Kind::Aws, Some(Arn { partition, account, resource, .. })) => {
            let resource = match resource.split('/').collect::<Vec<_>>()[..] {
                [class @ ("role" | "user"), .., name] => format!("{class}/{}", name.to_ascii_lowercase()),
                _ => resource.to_owned(),
            };
            format!("arn:{partition}:iam::{account}:{resource}")
        }
        (Kind::Service, _) => name.to_ascii_lowercase(),
        _ => accounts.fold(*kind, name),
    }
}

/// The policy with each session replaced by its role. Under `NotPrincipal` that would weaken a Deny.
fn sessions_as_roles(document: &Document) -> Document {
    let as_role = |principal: &Principal| {
        let arn = Arn::identity(&principal.name).filter(|_| principal.kind == Kind::Aws)?;
        Some(Principal::aws(&format!(
            "arn:{}:iam::{}:role/{}",
            arn.partition,
            arn.account,
            arn.assumed_role()?
        )))
    };
    let mut document = document.clone();
    let selectors = document.statements.iter_mut().filter_map(|statement| statement.principals.as_mut());
    for selector in selectors.filter(|selector| !selector.negated) {
        selector.items = selector.items.iter().map(|p| as_role(p).unwrap_or_else(|| p.clone())).collect();
    }
    document
}
