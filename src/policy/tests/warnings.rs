//! Each warning, and the ordinary policies that must get none.

use super::*;
use crate::policy::Target;

fn warnings(target: Target, text: &str) -> Vec<String> {
    let found = Document::parse_for(target, text).unwrap().warnings(target);
    found.iter().map(|warning| format!("{}: {}", warning.summary, warning.detail)).collect()
}

#[track_caller]
fn assert_one_warning(summary: &str, cases: &[(String, &str)]) {
    for (text, detail) in cases {
        let found = warnings(Target::KmsKey, text);
        assert!(
            matches!(&found[..], [one] if one.starts_with(summary) && one.contains(detail)),
            "{text}\n{found:?}"
        );
    }
}

fn denying(principal: Value) -> String {
    with_extra(json!({"Effect": "Deny", "Principal": principal, "Action": "kms:Put*"}))
}

fn denying_all_but(who: &str) -> String {
    with_extra(json!({"Effect": "Deny", "Principal": null, "NotPrincipal": {"AWS": who}}))
}

#[test]
fn ordinary_policies_get_no_warning() {
    let in_account = json!({"StringEquals": {"kms:CallerAccount": ACCOUNT}});
    let outsiders = json!({"StringNotEquals": {"aws:PrincipalOrgID": "o-1"}});
    for text in [
        admin_policy(),
        unversioned(&admin_policy()),
        allowing(json!(APP)),
        allowing(json!([SESSION, ACCOUNT])),
        policy(json!({"Action": ["kms:Describe*", "KMS:Get*Polic?", "kms:Put*"]})),
        policy(json!({"Action": null, "NotAction": "kms:Decrypt"})),
        policy(json!({"Action": "*", "Resource": "arn:aws:kms:*:111122223333:key/*"})),
        policy(json!({"Principal": "*", "Condition": in_account})),
        with_condition("StringEquals", "k", json!("${aws:username}")),
        with_condition("StringNotEquals", "k", json!([])),
        with_extra(json!({"Principal": {"Service": "logs.amazonaws.com"}})),
        with_extra(json!({"Effect": "Deny", "Principal": "*", "Condition": outsiders})),
        with_extra(json!({"Effect": "Deny", "Principal": "*", "Action": "kms:ScheduleKeyDeletion"})),
        denying(json!({"AWS": APP})),
        denying_all_but(APP),
    ] {
        assert_eq!(warnings(Target::KmsKey, &text), [""; 0], "{text}");
    }
}

#[test]
fn a_lockout_risk_gets_a_warning() {
    assert_one_warning(
        "The key policy risks a lockout",
        &[
            (allowing(json!(SESSION)), SESSION),
            (policy(json!({"Action": "kms:Get*"})), "No statement allows kms:PutKeyPolicy"),
            (
                policy(json!({"Action": null, "NotAction": "kms:Put*"})),
                "No statement allows kms:PutKeyPolicy",
            ),
            (policy(json!({"Principal": {"Service": "logs.amazonaws.com"}})), "No statement allows"),
            (policy(json!({"Action": "kms:Put*"})), "No statement allows kms:DescribeKey"),
            (denying(json!("*")), "statement Extra denies kms:PutKeyPolicy"),
            (denying(json!({"AWS": ACCOUNT})), "statement Extra denies"),
            (denying_all_but("444455556666"), "statement Extra denies"),
        ],
    );
}

#[test]
fn an_allow_to_everyone_gets_a_warning() {
    assert_one_warning(
        "The policy allows everyone",
        &[
            (policy(json!({"Principal": "*"})), "statement Admin allows \"*\""),
            (policy(json!({"Principal": {"AWS": [ROOT, "*"]}, "Condition": {"Bool": {}}})), "no condition"),
            (policy(json!({"Principal": null, "NotPrincipal": {"AWS": APP}})), "everyone but"),
        ],
    );
}

#[test]
fn only_a_condition_on_who_calls_narrows_an_allow_to_everyone() {
    for (operator, key, value, narrows) in [
        ("StringEquals", "kms:ViaService", "s3.us-east-1.amazonaws.com", false),
        ("Bool", "aws:SecureTransport", "true", false),
        ("StringEquals", "aws:PrincipalTag/team", "ours", false),
        ("StringEquals", "aws:ResourceAccount", ACCOUNT, false),
        ("StringNotEquals", "aws:PrincipalAccount", ACCOUNT, false),
        ("Null", "aws:PrincipalOrgID", "false", false),
        ("StringEqualsIfExists", "aws:PrincipalOrgID", "o-1", false),
        ("StringLike", "aws:PrincipalOrgID", "*", false),
        ("ArnLike", "aws:PrincipalArn", "arn:aws:iam::*:role/app", false),
        ("ArnLike", "aws:SourceArn", "arn:aws:s3:::*", false),
        ("IpAddress", "aws:SourceIp", "0.0.0.0/0", false),
        ("StringEquals", "KMS:calleraccount", ACCOUNT, true),
        ("StringEqualsIfExists", "aws:PrincipalAccount", ACCOUNT, true),
        ("ForAnyValue:StringLike", "aws:PrincipalOrgPaths", "o-1/*", true),
        ("StringEquals", "aws:ResourceOrgID", "${aws:PrincipalOrgID}", true),
        ("ArnLike", "aws:PrincipalArn", "arn:aws:iam::111122223333:role/*", true),
        ("ArnLike", "aws:SourceArn", "arn:aws:s3:::logs", true),
        ("IpAddress", "aws:SourceIp", "192.0.2.0/24", true),
    ] {
        let text = with_extra(json!({"Principal": "*", "Condition": {operator: {key: value}}}));
        let found = warnings(Target::KmsKey, &text);
        assert_eq!(found.iter().any(|it| it.contains("no condition on who calls")), !narrows, "{text}");
    }
}

#[test]
fn a_unique_id_gets_a_warning() {
    let cases = [(allowing(json!([ROOT, DELETED_ROLE])), "unique id of a role")];
    assert_one_warning("A principal is named by its unique id", &cases);
}

#[test]
fn a_statement_that_does_nothing_gets_a_warning() {
    assert_one_warning(
        "A policy statement does nothing",
        &[
            (with_extra(json!({"Action": null})), "statement Extra never applies, because it has no Action"),
            (with_extra(json!({"Resource": null, "Principal": "*"})), "no Resource"),
            (with_extra(json!({"Action": []})), "no \"kms:\" action"),
            (with_extra(json!({"Action": ["s3:*", "Decrypt"]})), "no \"kms:\" action"),
            (with_extra(json!({"Resource": "arn:aws:s3:::bucket"})), "could be this key"),
            (
                with_extra(json!({"Resource": "arn:aws:kms:eu-west-1:111122223333:alias/a"})),
                "could be this key",
            ),
            (with_extra(json!({"Resource": null, "NotResource": "*"})), "leaves out everything"),
            (
                with_extra(json!({"Condition": {"ArnLike": {"aws:SourceArn": []}}})),
                "aws:SourceArn lists no value",
            ),
        ],
    );
}

#[test]
fn a_dropped_principal_gets_a_warning() {
    assert_one_warning(
        "An empty principal is dropped",
        &[(allowing(json!(["", APP, ROOT])), "statement Admin")],
    );
}

#[test]
fn a_variable_in_the_old_policy_language_gets_a_warning() {
    let text = with_condition("StringEquals", "k", json!("${aws:username}"));
    assert_one_warning(
        "A policy variable is not expanded",
        &[(unversioned(&text), "${aws:username}"), (text.replace("2012", "2008"), "2012-10-17")],
    );
}

#[test]
fn a_secret_has_its_own_actions_and_no_lockout() {
    assert_eq!(
        warnings(Target::Secret, &policy(json!({"Action": "secretsmanager:GetSecretValue"}))),
        [""; 0]
    );
    assert!(warnings(Target::Secret, &admin_policy())[0].contains("no \"secretsmanager:\" action"));
}
