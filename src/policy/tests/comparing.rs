//! Equivalence, the explanation of differences, and AWS's rewrites.

use super::*;

#[track_caller]
fn assert_equivalence(expected: bool, pairs: &[(String, String)]) {
    for (a, b) in pairs {
        for (a, b) in [(a, b), (b, a)] {
            assert_eq!(parse(a).equivalent(&parse(b)), expected, "{a}\n{b}");
            assert_eq!(explained(a, b).is_empty(), expected, "{a}\n{b}");
        }
    }
}

fn explained(old: &str, new: &str) -> Vec<String> {
    parse(old).differences(&parse(new)).iter().map(ToString::to_string).collect()
}

fn on(resource: &str) -> String {
    policy(json!({"Resource": resource}))
}

fn principal(value: Value) -> String {
    policy(json!({"Principal": value}))
}

#[test]
fn spellings_of_one_policy_are_equivalent() {
    let (first, second) = (admin(json!({})), admin(json!({"Sid": "Other"})));
    assert_equivalence(
        true,
        &[
            (allowing(json!([APP, ROOT, ROOT])), allowing(json!([ROOT, APP]))),
            (allowing(json!([ACCOUNT, ROOT])), plain()),
            (allowing(json!([APP])), allowing(json!(APP))),
            (allowing(json!(ACCOUNT)), plain()),
            (allowing(json!(ACCOUNT)), allowing(json!(CHINA_ROOT))),
            (principal(json!("*")), allowing(json!(["*"]))),
            (principal(json!({"AWS": []})), principal(json!(null))),
            (principal(json!({"AWS": ROOT, "Service": []})), plain()),
            (when("Bool", "k", json!(true)), when("Bool", "k", json!("true"))),
            (when("NumericEquals", "k", json!(300)), when("NumericEquals", "k", json!(["300"]))),
            (when("Null", "aws:SourceArn", json!(true)), when("Null", "AWS:sourcearn", json!(true))),
            (when("ArnEqualsIfExists", "k", json!(APP)), when("ArnLikeIfExists", "k", json!(APP))),
            (unversioned(&plain()), plain().replace("2012", "2008")),
            (policy(json!({"Effect": "ALLOW", "Action": "KMS:*"})), plain()),
            (policy(json!({"Sid": ""})), policy(json!({"Sid": null}))),
            (on("a/${aws:UserName}/${AWS:x, 'A'}"), on("a/${aws:username}/${aws:x, 'A'}")),
            (on("cafe\u{301}"), on("café")),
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
            (allowing(json!(CHINA_ROOT)), plain()),
            (allowing(json!([ACCOUNT, CHINA_ROOT])), plain()),
            (allowing(json!(APP)), allowing(json!(APP.replace("app", "App")))),
            (principal(json!("*")), principal(json!({"Service": "*"}))),
            (principal(json!({"Federated": ACCOUNT})), principal(json!({"Federated": ROOT}))),
            (principal(json!({"CanonicalUser": ROOT})), plain()),
            (policy(json!({"Principal": null, "NotPrincipal": {}})), principal(json!(null))),
            (policy(json!({"Action": null, "NotAction": "kms:*"})), plain()),
            (policy(json!({"Resource": []})), policy(json!({"Resource": null}))),
            (when("StringEquals", "k", json!(ACCOUNT)), when("StringEquals", "k", json!(ROOT))),
            (when("StringEquals", "k", json!("a")), when("StringEquals", "k", json!("A"))),
            (when("StringEquals", "k", json!(1.0)), when("StringEquals", "k", json!(1))),
            (when("StringEquals", "k", json!("a")), when("StringLike", "k", json!("a"))),
            (when("StringEquals", "k", json!("a")), when("StringEqualsIfExists", "k", json!("a"))),
            (when("StringEquals", "k", json!([])), plain()),
            (two_tests("a", "b"), when("ArnLike", "k", json!(["a", "b"]))),
            (two_tests("a", "b"), when("ArnLike", "k", json!("b"))),
            (unversioned(&plain()), plain()),
            (unversioned(&on("${A}")), unversioned(&on("${a}"))),
            (on("${k, 'A'}"), on("${k, 'a'}")),
            (on("${k, '}${A}'}"), on("${k, '}${a}'}")),
            (on("${A"), on("${a")),
            (policy(json!({"Sid": "admin"})), plain()),
            (plain().replacen('{', r#"{"Id":"a","#, 1), plain()),
        ],
    );
}

#[test]
fn a_difference_names_its_statement_and_element() {
    for (new, expected) in [
        (allowing(json!([ACCOUNT, APP])), format!("statement Admin: principal {APP} was added").as_str()),
        (
            principal(json!({"AWS": ROOT, "Service": "a.b"})),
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
        (when("Bool", "aws:X", json!(true)), "statement Admin: condition Bool aws:X [true] was added"),
        (unversioned(&plain()), r#"Version changed from "2012-10-17" to "2008-10-17""#),
        (
            with_extra(json!({"Principal": "*"})),
            "statement Extra was added (Allow, Principal [*], Action [kms:*], Resource [*])",
        ),
    ] {
        assert_eq!(explained(&plain(), &new), [expected]);
    }
}

#[test]
fn a_statement_without_a_sid_is_followed_when_it_moves() {
    let unnamed = |action, who| admin(json!({"Sid": null, "Action": action, "Principal": {"AWS": who}}));
    let old = policy_of(&[unnamed("kms:*", json!(ROOT)), unnamed("kms:Sign", json!([APP, ROOT]))]);
    let new = policy_of(&[unnamed("kms:Sign", json!(ROOT)), unnamed("kms:*", json!(ROOT))]);
    assert_eq!(explained(&old, &new), [format!("statement #2: principal {APP} was removed")]);
}

#[test]
fn a_unique_id_is_explained_as_a_deleted_principal() {
    let one = explained(&allowing(json!([ROOT, APP])), &allowing(json!([ROOT, DELETED_ROLE])));
    assert!(
        one[0].contains(&format!("{APP} now reads {DELETED_ROLE}, because the role was deleted")),
        "{one:?}"
    );
    let two = explained(&allowing(json!(APP)), &allowing(json!([DELETED_ROLE, "AIDAEXAMPLEID1234ABCD"])));
    assert!(two[1].ends_with("stands for a user that was deleted"), "{two:?}");
}

#[test]
fn large_policies_are_compared() {
    let many = |prefix: &str| {
        let statement = |n| admin(json!({"Sid": null, "Action": format!("{prefix}:{n}")}));
        policy_of(&(0..3000).map(statement).collect::<Vec<_>>())
    };
    assert_eq!(explained(&many("a"), &many("b")).len(), 6000);
}

#[test]
fn a_respelling_is_tolerated() {
    for (sent, stored) in [
        (allowing(json!(SESSION)), allowing(json!(SESSION.replace("sts", "iam")))),
        (allowing(json!([SESSION, ACCOUNT])), allowing(json!([APP.replace("app", "deploy"), ROOT]))),
        (allowing(json!(ROOT.replace("iam", "sts"))), plain()),
        (allowing(json!(APP)), allowing(json!(APP.replace("app", "team/App")))),
        (allowing(json!([ROOT, DELETED_ROLE])), allowing(json!([ROOT, APP]))),
        (plain(), policy(json!({"Sid": "Stmt1"})).replacen('{', r#"{"Id":"key-1","#, 1)),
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
    let sparing =
        |who| with_extra(json!({"Effect": "Deny", "Principal": null, "NotPrincipal": {"AWS": who}}));
    let deploy = APP.replace("app", "deploy");
    for (sent, stored) in [
        (plain(), with_extra(json!({}))),
        (plain(), policy(json!({"Action": ["kms:*", "s3:*"]}))),
        (plain(), policy(json!({"Resource": ["*", "a"]}))),
        (plain(), allowing(json!([ROOT, APP]))),
        (plain(), allowing(json!("*"))),
        (plain(), allowing(json!("444455556666"))),
        (plain(), allowing(json!(CHINA_ROOT))),
        (plain(), unversioned(&plain())),
        (allowing(json!(APP)), plain()),
        (allowing(json!(APP)), allowing(json!(deploy))),
        (allowing(json!(APP)), allowing(json!(APP.replace("role", "user")))),
        (allowing(json!(APP)), allowing(json!(DELETED_ROLE))),
        (allowing(json!(DELETED_ROLE)), plain()),
        (allowing(json!(DELETED_ROLE)), allowing(json!("*"))),
        (allowing(json!(DELETED_ROLE)), allowing(json!([APP, deploy]))),
        (allowing(json!(deploy)), allowing(json!(SESSION))),
        (sparing(SESSION), sparing(&deploy)),
        (with_extra(json!({"Effect": "Deny"})), plain()),
        (when("Bool", "k", json!(true)), plain()),
        (when("StringEquals", "k", json!("a")), when("StringEquals", "k", json!(["a", "b"]))),
    ] {
        assert!(!parse(&sent).tolerates_rewrite(&parse(&stored)), "{sent}\n{stored}");
    }
}
