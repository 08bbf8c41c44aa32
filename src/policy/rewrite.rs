//! Distinguishes the changes that AWS makes when it stores a policy from a real edit.
//!
//! AWS may change `Sid`s, the `Id` and the spelling of a principal, and may show a role or user as its unique id. So
//! these comparisons look only at the access that is granted, with one name for all spellings of a principal.

use std::collections::BTreeSet;

use super::Document;
use super::meaning::{self, Access, Accounts};
use super::principal::{Kind, Principal, kind_of_unique_id};
use crate::arn::Arn;

pub fn is_respelling(sent: &Document, stored: &Document) -> bool {
    if sent.version() != stored.version()
        || stored.statements.len() > sent.statements.len()
        || sent.lacks_an_id_of(stored)
    {
        return false;
    }
    let accounts = Accounts::named_in([sent, stored]);
    let name = |principal: &Principal| canonical_name(principal, &accounts);
    let shown = accesses(stored, name);
    accesses(sent, name) == shown
        || accesses(&sessions_as_roles(sent), name) == shown
        || has_ids_for_arns(stored, sent)
}

/// Whether the two differ only in that `by_id` has unique ids where `by_arn` has the same number of roles or users.
/// Which id belongs to which ARN cannot be checked without calling IAM.
pub fn has_ids_for_arns(by_arn: &Document, by_id: &Document) -> bool {
    let accounts = Accounts::named_in([by_arn, by_id]);
    let name = |principal: &Principal| canonical_name(principal, &accounts);
    let [ours, theirs] = [by_arn, by_id].map(|document| {
        document.aws_principals().map(|it| name(&Principal::aws(it))).collect::<BTreeSet<_>>()
    });
    let (arns, ids) = (&ours - &theirs, &theirs - &ours);
    let masked = |principal: &Principal| match name(principal) {
        name if arns.contains(&name) || ids.contains(&name) => "(someone)".to_owned(),
        name => name,
    };
    !ids.is_empty()
        && ids.len() == arns.len()
        && ids.iter().all(|id| kind_of_unique_id(id).is_some())
        && arns.iter().all(|arn| arn.contains('/'))
        && by_arn.version() == by_id.version()
        && accesses(by_arn, masked) == accesses(by_id, masked)
}

fn accesses(document: &Document, name: impl Fn(&Principal) -> String) -> BTreeSet<Access<'_>> {
    meaning::of(document, name).rules.into_iter().map(|rule| rule.access).collect()
}

/// One name for all spellings of a principal. In an account, the name of a role or user is unique
/// whatever its path and letter case.
fn canonical_name(Principal { kind, name }: &Principal, accounts: &Accounts) -> String {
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
