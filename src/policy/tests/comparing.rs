//! Equivalence, the explanation of differences, and AWS's rewrites.

use super::*;

#[track_caller]
fn assert_equivalence(expected: bool, pairs: &[(String, String)]) {
    for (a, b) in pairs {
        for (a, b) in [(a, b), (b, a)] {
            assert_eq!(parse(a).equivalent(&parse(b)), expected, "{a}\n{b}");
            assert_eq!(differences_between(a, b).is_empty(), expected, "{a}\n{b}");
        }
    }
}

fn differences_between(old: &str, new: &str) -> Vec<String> {
    parse(old).differences(&parse(new)).iter().map(ToString::to_string).collect()
}

fn with_resource(resource: &str) -> String {
    policy(json!({"Resource": resource}))
}

fn with_principal(value: Value) -> String {
    policy(json!({"Principal": value}))
}

#[test]
fn spellings_of_one_policy_are_equivalent() {
    let (first, second) = (admin(json!({})), admin(json!({"Sid": "Other"})));
    assert_equivalence(
        true,
        &[
            (allowing(json!([APP, ROOT, ROOT])), allowing(json!([ROOT, APP]))),
            (allowing(json!([ACCOUNT, ROOT])), admin_policy()),
            (allowing(json!([APP])), allowing(json!(APP))),
            (allowing(json!(ACCOUNT)), admin_policy()),
            (allowing(json!(ACCOUNT)), allowing(json!(CHINA_ROOT))),
            (with_principal(json!("*")), allowing(json!(["*"]))),
            (with_principal(json!({"AWS": []})), with_principal(json!(null))),
            (with_principal(json!({"AWS": ROOT, "Service": []})), admin_policy()),
            (with_condition("Bool", "k", json!(true)), with_condition("Bool", "k", json!("true"))),
            (
                with_condition("NumericEquals", "k", json!(300)),
                with_condition("NumericEquals", "k", json!(["300"])),
            ),
            (
                with_condition("Null", "aws:SourceArn", json!(true)),
                with_condition("Null", "AWS:sourcearn", json!(true)),
            ),
            (
                with_condition("ArnEqualsIfExists", "k", json!(APP)),
                with_condition("ArnLikeIfExists", "k", json!(APP)),
            ),
            (unversioned(&admin_policy()), admin_policy().replace("2012", "2008")),
            (policy(json!({"Effect": "ALLOW", "Action": "KMS:*"})), admin_policy()),
            (policy(json!({"Sid": ""})), policy(json!({"Sid": null}))),
            (
                with_resource("a/${aws:UserName}/${AWS:x, 'A'}"),
                with_resource("a/${aws:username}/${aws:x, 'A'}"),
            ),
            (with_resource("cafe\u{301}"), with_resource("café")),
            (policy_of(&[first.clone(), second.clone()]), policy_of(&[second, first.clone(), first])),
        ],
    );
}

#[test]
fn policies_that_only_look_alike_differ() {
    let two_tests = |a, b| policy(json!({"Condition": {"ArnEquals": {"k": a}, "ArnLike": {"k": b}}}));
    assert_equivalence(
        false,
        &[
            (allowing(json!(CHINA_ROOT)), admin_policy()),
            (allowing(json!([ACCOUNT, CHINA_ROOT])), admin_policy()),
            (allowing(json!(APP)), allowing(json!(APP.replace("app", "App")))),
            (with_principal(json!("*")), with_principal(json!({"Service": "*"}))),
            (with_principal(json!({"Federated": ACCOUNT})), with_principal(json!({"Federated": ROOT}))),
            (with_principal(json!({"CanonicalUser": ROOT})), admin_policy()),
            (policy(json!({"Principal": null, "NotPrincipal": {}})), with_principal(json!(null))),
            (policy(json!({"Action": null, "NotAction": "kms:*"})), admin_policy()),
            (policy(json!({"Resource": []})), policy(json!({"Resource": null}))),
            (
                with_condition("StringEquals", "k", json!(ACCOUNT)),
                with_condition("StringEquals", "k", json!(ROOT)),
            ),
            (
                with_condition("StringEquals", "k", json!("a")),
                with_condition("StringEquals", "k", json!("A")),
            ),
            (with_condition("StringEquals", "k", json!(1.0)), with_condition("StringEquals", "k", json!(1))),
            (with_condition("StringEquals", "k", json!("a")), with_condition("StringLike", "k", json!("a"))),
            (
                with_condition("StringEquals", "k", json!("a")),
                with_condition("StringEqualsIfExists", "k", json!("a")),
            ),
            (with_condition("StringEquals", "k", json!([])), admin_policy()),
            (two_tests("a", "b"), with_condition("ArnLike", "k", json!(["a", "b"]))),
            (two_tests("a", "b"), with_condition("ArnLike", "k", json!("b"))),
            (unversioned(&admin_policy()), admin_policy()),
            (unversioned(&with_resource("${A}")), unversioned(&with_resource("${a}"))),
            (with_resource("${k, 'A'}"), with_resource("${k, 'a'}")),
            (with_resource("${k, '}${A}'}"), with_resource("${k, '}${a}'}")),
            (with_resource("${A"), with_resource("${a")),
            (policy(json!({"Sid": "admin"})), admin_policy()),
            (admin_policy().replacen('{', r#"{"Id":"a","#, 1), admin_policy()),
        ],
    );
}

#[test]
fn a_difference_names_its_statement_and_element() {
    for (new, expected) in [
        (allowing(json!([ACCOUNT, APP])), format!("statement Admin: principal {APP} was added").as_str()),
        (
            with_principal(json!({"AWS": ROOT, "Service": "a.b"})),
            "statement Admin: principal a.b (Service) was added",
        ),
        (policy(json!({"Action": []})), "statement Admin: action kms:* was removed"),
        (policy(json!({"Resource": null})), "statement Admin: Resource [*] was removed"),
        (
            policy(json!({"Action": null, "NotAction": "a"})),
            "statement Admin: Action [kms:*] became NotAction [a]",
        ),
        (policy(json!({"Effect": "Deny"})), r#"statement Admin: Effect changed from "Allow" to "Deny""#),
        (policy(json!({"Sid": "Boss"})), r#"statement Admin: Sid changed from "Admin" to "Boss""#),
        (
            with_condition("Bool", "aws:X", json!(true)),
            "statement Admin: condition Bool aws:X [true] was added",
        ),
        (unversioned(&admin_policy()), r#"Version changed from "2012-10-17" to "2008-10-17""#),
        (
            with_extra(json!({"Principal": "*"})),
            "statement Extra was added (Allow, Principal [*], Action [kms:*], Resource [*])",
        ),
    ] {
        assert_eq!(differences_between(&admin_policy(), &new), [expected]);
    }
}

#[test]
fn a_statement_without_a_sid_is_followed_when_it_moves() {
    let unnamed = |action, who| admin(json!({"Sid": null, "Action": action, "Principal": {"AWS": who}}));
    let old = policy_of(&[unnamed("kms:*", json!(ROOT)), unnamed("kms:Sign", json!([APP, ROOT]))]);
    let new = policy_of(&[unnamed("kms:Sign", json!(ROOT)), unnamed("kms:*", json!(ROOT))]);
    assert_eq!(differences_between(&old, &new), [format!("statement #2: principal {APP} was removed")]);
}

#[test]
fn a_unique_id_is_explained_as_a_deleted_principal() {
    let one = differences_between(&allowing(json!([ROOT, APP])), &allowing(json!([ROOT, DELETED_ROLE])));
    assert!(
        one[0].contains(&format!("{APP} now reads {DELETED_ROLE}, because the role was deleted")),
        "{one:?}"
    );
    let two =
        differences_between(&allowing(json!(APP)), &allowing(json!([DELETED_ROLE, "AIDAEXAMPLEID1234ABCD"])));
    assert!(two[1].ends_with("stands for a user that was deleted"), "{two:?}");
}

#[test]
fn large_policies_are_compared() {
    let many = |prefix: &str| {
        let statement = |n| admin(json!({"Sid": null, "Action": format!("{prefix}:{n}")}));
        policy_of(&(0..3000).map(statement).collect::<Vec<_>>())
    };
    assert_eq!(differences_between(&many("a"), &many("b")).len(), 6000);
}

#[test]
fn a_respelling_is_tolerated() {
    for (sent, stored) in [
        (allowing(json!(SESSION)), allowing(json!(SESSION.replace("sts", "iam")))),
        (allowing(json!([SESSION, ACCOUNT])), allowing(json!([APP.replace("app", "deploy"), ROOT]))),
        (allowing(json!(ROOT.replace("iam", "sts"))), admin_policy()),
        (allowing(json!(APP)), allowing(json!(APP.replace("app", "team/App")))),
        (allowing(json!([ROOT, DELETED_ROLE])), allowing(json!([ROOT, APP]))),
        (admin_policy(), policy(json!({"Sid": "Stmt1"})).replacen('{', r#"{"Id":"key-1","#, 1)),
    ] {
        assert!(!parse(&sent).equivalent(&parse(&stored)), "{stored}");
        assert!(parse(&sent).tolerates_rewrite(&parse(&stored)), "{stored}");
    }
}

#[test]
fn a_unique_id_stands_in_for_one_role_and_for_nothing_else() {
    let sent = parse(&allowing(json!([ACCOUNT, APP])));
    assert!(sent.reads_with_ids(&parse(&allowing(json!([ROOT, DELETED_ROLE])))));
    for stored in [
        allowing(json!([ROOT, APP])),
        allowing(json!([APP, DELETED_ROLE])),
        allowing(json!([ROOT, APP, DELETED_ROLE])),
        policy(json!({"Principal": {"AWS": [ROOT, DELETED_ROLE]}, "Action": "kms:Decrypt"})),
    ] {
        assert!(!sent.reads_with_ids(&parse(&stored)), "{stored}");
    }
}

#[test]
fn any_other_rewrite_stays_drift() {
    let exempting =
        |who| with_extra(json!({"Effect": "Deny", "Principal": null, "NotPrincipal": {"AWS": who}}));
    let deploy = APP.replace("app", "deploy");
    for (sent, stored) in [
        (admin_policy(), with_extra(json!({}))),
        (admin_policy(), policy(json!({"Action": ["kms:*", "s3:*"]}))),
        (admin_policy(), policy(json!({"Resource": ["*", "a"]}))),
        (admin_policy(), allowing(json!([ROOT, APP]))),
        (admin_policy(), allowing(json!("*"))),
        (admin_policy(), allowing(json!("444455556666"))),
        (admin_policy(), allowing(json!(CHINA_ROOT))),
        (admin_policy(), unversioned(&admin_policy())),
        (allowing(json!(APP)), admin_policy()),
        (allowing(json!(APP)), allowing(json!(deploy))),
        (allowing(json!(APP)), allowing(json!(APP.replace("role", "user")))),
        (allowing(json!(APP)), allowing(json!(DELETED_ROLE))),
        (allowing(json!(DELETED_ROLE)), admin_policy()),
        (allowing(json!(DELETED_ROLE)), allowing(json!("*"))),
        (allowing(json!(DELETED_ROLE)), allowing(json!([APP, deploy]))),
        (allowing(json!(deploy)), allowing(json!(SESSION))),
        (exempting(SESSION), exempting(&deploy)),
        (with_extra(json!({"Effect": "Deny"})), admin_policy()),
        (with_condition("Bool", "k", json!(true)), admin_policy()),
        (
            with_condition("StringEquals", "k", json!("a")),
            with_condition("StringEquals", "k", json!(["a", "b"])),
        ),
    ] {
        assert!(!parse(&sent).tolerates_rewrite(&parse(&stored)), "{sent}\n{stored}");
    }
}
