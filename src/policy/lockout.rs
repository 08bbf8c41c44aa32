//! Finds key policies that could leave nobody able to manage the key.
//!
//! Conditions cannot be judged here. An Allow with one is taken to apply and a Deny with one is not,
//! so that ordinary policies raise no alarm.

use std::collections::BTreeSet;

use super::principal::{account_of, whole_account};
use super::problem::{Warning, excerpt};
use super::statement::{Effect, Statement};
use super::{Document, Target};
use crate::arn::Arn;

const ADMINISTER: &str = "kms:PutKeyPolicy";
const READ: [&str; 2] = ["kms:DescribeKey", "kms:GetKeyPolicy"];

pub fn risk(document: &Document) -> Option<Warning> {
    let cause = match holders(document, ADMINISTER) {
        Err(cause) => format!("{cause} Only AWS Support could then change the policy."),
        Ok(administrators) => only_sessions(&administrators).or_else(|| {
            let cause = READ.iter().find_map(|action| holders(document, action).err())?;
            Some(format!("{cause} Terraform could then no longer read the key."))
        })?,
    };
    let detail = format!(
        "{cause} Make sure that the account (arn:aws:iam::ACCOUNT:root) or a lasting role is allowed kms:*."
    );
    Some(Warning::new("The key policy risks a lockout", detail))
}

/// The principals that may call `action`, or why there are none.
fn holders<'a>(document: &'a Document, action: &str) -> Result<BTreeSet<&'a str>, String> {
    let (allows, denies): (Vec<_>, Vec<_>) = document
        .statements
        .iter()
        .filter(|statement| {
            statement.covers_action(action) && statement.why_it_never_applies(Target::KmsKey).is_none()
        })
        .partition(|statement| statement.effect == Effect::Allow);

    let mut holders = BTreeSet::new();
    for allow in allows {
        if allow.names_the_public() {
            holders.insert("*");
        } else if !allow.has_not_principal() {
            holders.extend(allow.aws_principals());
        }
    }
    if holders.is_empty() {
        return Err(format!("No statement allows {action} to an account, role or user."));
    }
    for deny in denies.into_iter().filter(|deny| is_unconditional(deny)) {
        remove_denied(&mut holders, deny);
        if holders.is_empty() {
            return Err(format!("The policy's {} denies {action} to everyone who has it.", deny.label()));
        }
    }
    Ok(holders)
}

fn is_unconditional(deny: &Statement) -> bool {
    let on_any_key = deny.resources.as_ref().is_some_and(|r| !r.negated && r.items.contains("*"));
    on_any_key && deny.conditions.is_empty()
}

fn remove_denied(holders: &mut BTreeSet<&str>, deny: &Statement) {
    let named: BTreeSet<_> = deny.aws_principals().collect();
    let whole_accounts: BTreeSet<_> = named.iter().copied().filter_map(whole_account).collect();
    let is_named = |holder: &str| {
        named.contains("*")
            || named.contains(holder)
            || account_of(holder).is_some_and(|account| whole_accounts.contains(account))
    };
    if !deny.has_not_principal() {
        return holders.retain(|holder| !is_named(holder));
    }
    // A holder that is a whole account, or everybody, lives on in any member that is spared.
    let spared_accounts: BTreeSet<_> = named.iter().copied().filter_map(account_of).collect();
    holders.retain(|holder| {
        is_named(holder)
            || *holder == "*"
            || whole_account(holder).is_some_and(|a| spared_accounts.contains(a))
    });
}

fn only_sessions(administrators: &BTreeSet<&str>) -> Option<String> {
    administrators.iter().all(|name| Arn::identity(name).is_some_and(|arn| arn.is_session())).then(|| {
        let sessions: Vec<_> = administrators.iter().copied().map(excerpt).collect();
        format!(
            "Only a temporary session may call {ADMINISTER}: {}. A later run under another session name \
             could not manage the key. The aws_iam_session_context data source gives a session's role.",
            sessions.join(", ")
        )
    })
}
