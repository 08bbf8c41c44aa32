//! Warns about what AWS would accept but the user probably did not mean.
//!
//! [`all`] runs every check. Most look at one statement. The lockout check, which is only for key policies, looks at
//! the whole document.

use std::collections::BTreeSet;

use super::principal::{self, account_of, whole_account};
use super::problem::{Warning, excerpt, quoted};
use super::statement::{Effect, Statement};
use super::{CURRENT_VERSION, Document, Target, operator};
use crate::arn::Arn;

pub fn all(document: &Document, target: Target) -> Vec<Warning> {
    let mut found = Vec::new();
    if target == Target::KmsKey {
        found.extend(lockout_risk(document));
    }
    for statement in &document.statements {
        found.extend(dropped_principal(statement));
        found.extend(unique_id(statement));
        found.extend(never_applies(statement, target).or_else(|| public_access(statement, target)));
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

fn public_access(statement: &Statement, target: Target) -> Option<Warning> {
    let is_public =
        statement.effect == Effect::Allow && statement.names_the_public() && !restricts_callers(statement);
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

/// Condition keys that identify the caller and are in every signed request, so `IfExists` and `ForAllValues:` do not
/// weaken a test of them.
const CALLER_KEYS: [&str; 4] =
    ["aws:PrincipalAccount", "aws:PrincipalArn", "aws:userid", "kms:CallerAccount"];
/// Condition keys that identify the caller, but are only in some requests. An outsider cannot choose their values,
/// unlike a user name, a tag or an encryption context.
const OPTIONAL_CALLER_KEYS: [&str; 20] = [
    "aws:PrincipalOrgID",
    "aws:PrincipalOrgPaths",
    "aws:PrincipalServiceName",
    "aws:PrincipalServiceNamesList",
    "aws:SourceAccount",
    "aws:SourceArn",
    "aws:SourceOrgID",
    "aws:SourceOrgPaths",
    "aws:SourceOwner",
    "aws:SourceIp",
    "aws:SourceVpc",
    "aws:SourceVpcArn",
    "aws:SourceVpce",
    "aws:VpceAccount",
    "aws:VpceOrgID",
    "aws:VpceOrgPaths",
    "aws:Ec2InstanceSourceVpc",
    "ec2:SourceInstanceARN",
    "lambda:SourceFunctionArn",
    "ssm:SourceInstanceARN",
];
/// These keys restrict the caller only when they are compared with a `${aws:Principal...}` variable.
const RESOURCE_KEYS: [&str; 3] = ["aws:ResourceAccount", "aws:ResourceOrgID", "aws:ResourceOrgPaths"];

/// Whether a condition restricts who may call, as opposed to how or for what.
fn restricts_callers(statement: &Statement) -> bool {
    statement.each_condition().any(|(operator, key, values)| {
        let is_among = |keys: &[&str]| keys.iter().any(|known| known.eq_ignore_ascii_case(key));
        let matches = operator::requires_match(operator);
        if is_among(&RESOURCE_KEYS) {
            return matches && values.iter().all(|value| value.to_lowercase().starts_with("${aws:principal"));
        }
        let tests_the_caller = (is_among(&CALLER_KEYS) && operator::requires_match_if_present(operator))
            || (is_among(&OPTIONAL_CALLER_KEYS) && matches);
        tests_the_caller && !values.iter().any(|value| matches_anyone(value))
    })
}

/// Whether the value is a pattern that matches any account, or the range of all IP addresses.
fn matches_anyone(value: &str) -> bool {
    match value.splitn(6, ':').collect::<Vec<_>>()[..] {
        // An ARN without an account names a bucket, and bucket names are globally unique.
        ["arn", _, _, _, "", resource] => resource.starts_with('*'),
        ["arn", _, _, _, account, ..] => account.contains(['*', '?']),
        ["arn", ..] => true,
        _ => value.ends_with("/0") || value.trim_end_matches(['*', '?']).is_empty(),
    }
}

const ADMIN_ACTION: &str = "kms:PutKeyPolicy";
const READ_ACTIONS: [&str; 2] = ["kms:DescribeKey", "kms:GetKeyPolicy"];

/// Warns about a key policy that could leave nobody able to manage the key.
///
/// Conditions cannot be evaluated here. To avoid false alarms on ordinary policies, a conditional Allow is assumed to
/// apply, and a conditional Deny is assumed not to.
fn lockout_risk(document: &Document) -> Option<Warning> {
    let cause = match allowed_principals(document, ADMIN_ACTION) {
        Err(cause) => format!("{cause} Only AWS Support could then change the policy."),
        Ok(administrators) => only_sessions(&administrators).or_else(|| {
            let cause = READ_ACTIONS.iter().find_map(|action| allowed_principals(document, action).err())?;
            Some(format!("{cause} Terraform could then no longer read the key."))
        })?,
    };
    let detail = format!(
        "{cause} Make sure that the account (arn:aws:iam::ACCOUNT:root) or a lasting role is allowed kms:*."
    );
    Some(Warning::new("The key policy risks a lockout", detail))
}

/// The principals that may call `action`, or why there are none.
fn allowed_principals<'a>(document: &'a Document, action: &str) -> Result<BTreeSet<&'a str>, String> {
    let (allows, denies): (Vec<_>, Vec<_>) = document
        .statements
        .iter()
        .filter(|statement| {
            statement.covers_action(action) && statement.why_it_never_applies(Target::KmsKey).is_none()
        })
        .partition(|statement| statement.effect == Effect::Allow);

    let mut allowed = BTreeSet::new();
    for allow in allows {
        if allow.names_the_public() {
            allowed.insert("*");
        } else if !allow.has_not_principal() {
            allowed.extend(allow.aws_principals());
        }
    }
    if allowed.is_empty() {
        return Err(format!("No statement allows {action} to an account, role or user."));
    }
    for deny in denies.into_iter().filter(|deny| is_unconditional(deny)) {
        remove_denied(&mut allowed, deny);
        if allowed.is_empty() {
            return Err(format!("The policy's {} denies {action} to everyone who has it.", deny.label()));
        }
    }
    Ok(allowed)
}

fn is_unconditional(deny: &Statement) -> bool {
    let on_any_key = deny.resources.as_ref().is_some_and(|r| !r.negated && r.items.contains("*"));
    on_any_key && deny.conditions.is_empty()
}

fn remove_denied(allowed: &mut BTreeSet<&str>, deny: &Statement) {
    let named: BTreeSet<_> = deny.aws_principals().collect();
    let whole_accounts: BTreeSet<_> = named.iter().copied().filter_map(whole_account).collect();
    let is_named = |name: &str| {
        named.contains("*")
            || named.contains(name)
            || account_of(name).is_some_and(|account| whole_accounts.contains(account))
    };
    if !deny.has_not_principal() {
        return allowed.retain(|name| !is_named(name));
    }
    // A whole account, or "*", keeps its access if `NotPrincipal` exempts any of its members.
    let exempt_accounts: BTreeSet<_> = named.iter().copied().filter_map(account_of).collect();
    allowed.retain(|name| {
        is_named(name) || *name == "*" || whole_account(name).is_some_and(|a| exempt_accounts.contains(a))
    });
}

fn only_sessions(administrators: &BTreeSet<&str>) -> Option<String> {
    administrators.iter().all(|name| Arn::identity(name).is_some_and(|arn| arn.is_session())).then(|| {
        let sessions: Vec<_> = administrators.iter().copied().map(excerpt).collect();
        format!(
            "Only a temporary session may call {ADMIN_ACTION}: {}. A later run under another session name \
             could not manage the key. The aws_iam_session_context data source gives a session's role.",
            sessions.join(", ")
        )
    })
}
