//! Whether a statement's conditions limit who may call, as opposed to how or for what.

use super::operator;
use super::statement::Statement;

/// Condition keys that every signed request has, so that `IfExists` and `ForAllValues:` loosen nothing.
const OF_EVERY_CALLER: [&str; 4] =
    ["aws:PrincipalAccount", "aws:PrincipalArn", "aws:userid", "kms:CallerAccount"];
/// A stranger cannot choose these either, unlike a user name, a tag or an encryption context.
const OF_SOME_CALLERS: [&str; 20] = [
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
/// These limit the caller only when they are compared with something of the caller's.
const OF_THE_RESOURCE: [&str; 3] = ["aws:ResourceAccount", "aws:ResourceOrgID", "aws:ResourceOrgPaths"];

pub fn is_narrowed(statement: &Statement) -> bool {
    statement.each_condition().any(|(operator, key, values)| {
        let is_among = |keys: &[&str]| keys.iter().any(|known| known.eq_ignore_ascii_case(key));
        let matches = operator::needs_a_match(operator);
        if is_among(&OF_THE_RESOURCE) {
            return matches && values.iter().all(|value| value.to_lowercase().starts_with("${aws:principal"));
        }
        let tests_the_caller = (is_among(&OF_EVERY_CALLER) && operator::asks_for_a_match(operator))
            || (is_among(&OF_SOME_CALLERS) && matches);
        tests_the_caller && !values.iter().any(|value| fits_anyone(value))
    })
}

/// A pattern that leaves the account open, or the range of all addresses.
fn fits_anyone(value: &str) -> bool {
    match value.splitn(6, ':').collect::<Vec<_>>()[..] {
        // An empty account is a bucket's, whose name is unique.
        ["arn", _, _, _, "", resource] => resource.starts_with('*'),
        ["arn", _, _, _, account, ..] => account.contains(['*', '?']),
        ["arn", ..] => true,
        _ => value.ends_with("/0") || value.trim_end_matches(['*', '?']).is_empty(),
    }
}
