//! What is accepted, what is sent for it, and what is refused.

use super::*;
use crate::policy::Target;

const CLEAN: &str = concat!(
    r#"{"Version":"2012-10-17","Statement":[{"Sid":"Admin","Effect":"Allow","#,
    r#""Principal":{"AWS":"arn:aws:iam::111122223333:root"},"Action":"kms:*","Resource":"*"}]}"#
);

#[track_caller]
fn sent(text: &str) -> String {
    Document::parse_for(Target::KmsKey, text).unwrap().to_json()
}

#[track_caller]
fn assert_refused(text: &str, expected: &str) {
    let message = Document::parse_for(Target::KmsKey, text).unwrap_err().to_string();
    assert!(message.contains(expected), "expected {expected:?} in: {message}");
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let lone_statement = json!({"Version": "2012-10-17", "Statement": admin(json!({}))});
    let indented = format!("{lone_statement:#}");
    for text in [
        format!("\u{feff}{indented}"),
        indented.replace('\n', "\r\n"),
        indented.replace("  ", "\t"),
        format!("\n\n{}\n", indented.replace('\n', "\n\n")),
        CLEAN.replace("Admin", r"\u0041dmin"),
        policy(json!({"Action": ["kms:*", "kms:*"], "Condition": {}})),
    ] {
        assert_eq!(sent(&text), CLEAN, "{text}");
    }
}

#[test]
fn repeated_and_empty_principals_are_not_sent() {
    for listed in [json!([APP, ROOT, ROOT]), json!(["", APP, ROOT]), json!([ACCOUNT, ROOT, APP])] {
        assert_eq!(
            sent(&allowing(listed)),
            CLEAN.replace(&format!("{ROOT:?}"), &json!([APP, ROOT]).to_string())
        );
    }
}

#[test]
fn values_are_sent_as_written() {
    let numbers = with_condition("NumericEquals", "k", json!("N"))
        .replace("\"N\"", "[1.10, 12345678901234567890123, 1e3]");
    assert!(sent(&numbers).contains(r#"["1.10","12345678901234567890123","1e3"]"#));
    assert!(sent(&policy(json!({"Principal": "*"}))).contains(r#""Principal":"*""#));
    assert!(sent(&allowing(json!("*"))).contains(r#""Principal":{"AWS":"*"}"#));
    assert!(sent(&allowing(json!(111122223333_u64))).contains(r#"{"AWS":"111122223333"}"#));
    assert!(!sent(&unversioned(&admin_policy())).contains("Version"));
}

#[test]
fn text_that_terraform_would_normalise_is_escaped() {
    assert!(parse(&policy(json!({"Resource": "cafe\u{301}"}))).to_json().contains(r"cafe\u0301"));
}

#[test]
fn a_syntax_error_names_its_line_column_and_cause() {
    for (text, expected) in [
        ("{\n  \"Id\": \"é\" \"Version\"", "line 2, column 13: invalid JSON: expected `,` or `}`"),
        ("{\r\n  \"Id\": \"a\",\r\n}", "line 2, column 12: invalid JSON: a trailing comma"),
        (r#"{"Statement": [{}, ]}"#, "column 18: invalid JSON: a trailing comma"),
        ("{“Id”: 1}", "line 1, column 2: invalid JSON: a curly quote"),
        ("{\n\u{a0}\"Id\": 1}", "line 2, column 1: invalid JSON: a non-breaking space"),
        ("{\"Id\":\u{200b}1}", "invisible character (U+200B)"),
        ("{\n // why\n}", "line 2, column 2: invalid JSON: a comment"),
        ("# why\n{}", "a comment"),
        ("{'Id': 1}", "a single quote"),
        ("```json\n{}\n```", "Markdown"),
        (r#"{\"Id\": 1}"#, "encoded twice"),
        (r#"{"Id" = 1}"#, "jsonencode()"),
        (r#"{"Statement": ${list}}"#, "templatefile()"),
        (r#"{"Id": 012345678901}"#, "Put it in quotes"),
        (r#"{"Id": "a\d"}"#, "unknown escape"),
        (r#"{"Id": "\ud800"}"#, "column 8: a \\u escape here is only half"),
        ("{\"Id\": \"a\n}", "line 1, column 9: invalid JSON: a string holds a line break"),
        ("{\"Statement\": [\n", "line 1, column 16: invalid JSON: the text ends too early"),
        ("{} {}", "column 4: invalid JSON: more text follows"),
    ] {
        assert_refused(text, expected);
    }
}

#[test]
fn the_error_says_what_was_given_instead_of_a_policy() {
    for (text, expected) in [
        (" \n", "the policy is empty"),
        ("policies/key.json", "file()"),
        ("%7B%22Version%22", "URL-encoded"),
        ("{\0}\0", "U+0000"),
        ("[]", "must be a JSON object"),
        ("{}", "no statement"),
        (&json!(CLEAN).to_string(), "encoded twice"),
        (&json!({"Policy": CLEAN, "PolicyName": "default"}).to_string(), "output of the AWS CLI"),
        (&json!({"ARN": "a", "ResourcePolicy": CLEAN}).to_string(), "jsondecode(...).ResourcePolicy"),
        (&admin(json!({})).to_string(), "belongs in a statement"),
    ] {
        assert_refused(text, expected);
    }
}

#[test]
fn a_grammar_error_names_its_position() {
    for (text, expected) in [
        (r#"{"Id": "a", "\u0049d": "b"}"#.into(), "line 1, column 13: the key \"Id\" is repeated"),
        (CLEAN.replace("Statement", "Statements"), "Did you mean \"Statement\"?"),
        (
            CLEAN.replace("Action", "actions"),
            "statement Admin, line 1, column 123: \"actions\" is not an element",
        ),
        (CLEAN.replace("Action", "Comment"), "Use one of: Sid, Effect"),
        (CLEAN.replace("AWS", "aws"), "Did you mean \"AWS\"?"),
        (CLEAN.replace("2012-10-17", "2024-01-01"), "Use \"2012-10-17\""),
        (policy(json!({"Sid": null, "Effect": null})), "statement #1, line 1, column 15: Effect is missing"),
        (policy(json!({"Effect": "Alow"})), "Did you mean \"Allow\"?"),
        (policy(json!({"Effect": "allow"})), "statement Admin, Effect: AWS minds the letter case"),
        (policy(json!({"NotAction": "kms:Decrypt"})), "Action and NotAction cannot share"),
        (policy(json!({"Action": null, "NotAction": []})), "would cover everything"),
        (policy(json!({"Action": [["kms:*"]]})), "flatten()"),
        (policy(json!({"Condition": []})), "Condition must be an object"),
        (policy(json!({"Condition": {"Bool": {"a:b": true, "A:B": false}}})), "another letter case"),
        (with_condition("Bool", "k", json!(null)), "here is null"),
        (
            with_condition("ForAnyValues:StringEqual", "k", json!("v")),
            "Did you mean \"ForAnyValue:StringEquals\"?",
        ),
    ] {
        assert_refused(&text, expected);
    }
}

#[test]
fn a_malformed_or_missing_principal_is_refused() {
    for (principal, expected) in [
        (json!(null), "statement Admin, Principal: it is missing or lists nobody"),
        (json!({"AWS": []}), "lists nobody"),
        (json!({"AWS": [""]}), "nobody is left"),
        (json!(ROOT), "must be \"*\" or an object"),
        (json!({"AWS": "arn:aws:iam::111122223333:role/*"}), "wildcard"),
        (json!({"Service": "*"}), "wildcard"),
        (json!({"AWS": "arn:aws:iam::${account}:root"}), "placeholder"),
        (json!({"AWS": format!("{APP} ")}), "a space"),
        (json!({"AWS": "arn:aws:iam:::root"}), "no 12-digit account id"),
        (json!({"AWS": "1111-2222-3333"}), "all 12 digits"),
        (json!({"AWS": "arn:aws:iam::111122223333:group/dev"}), "is a group"),
        (json!({"AWS": "arn:aws:iam::111122223333:role/"}), "is not an account, role, user or session"),
        (json!({"AWS": "app"}), "is not a principal"),
        (json!({"AWS": "logs.amazonaws.com"}), "List it under \"Service\""),
        (json!({"Service": APP}), "is not a service"),
    ] {
        assert_refused(&policy(json!({"Principal": principal})), expected);
    }
}

#[test]
fn an_empty_principal_in_a_deny_or_not_principal_is_refused_even_once_normalised() {
    let listed = json!({"AWS": ["", APP]});
    for changes in
        [json!({"Effect": "Deny", "Principal": listed}), json!({"Principal": null, "NotPrincipal": listed})]
    {
        let text = policy(changes);
        assert_refused(&text, "Principal: it holds an empty string");
        assert_refused(&parse(&text).to_json(), "Principal: it holds an empty string");
    }
}

#[test]
fn every_real_form_of_principal_is_accepted() {
    let cloudfront = "arn:aws:iam::cloudfront:user/CloudFront Origin Access Identity E1";
    let linked = "arn:aws:iam::111122223333:role/aws-service-role/rds.amazonaws.com/AWSServiceRoleForRDS";
    let user = "arn:aws-us-gov:iam::111122223333:user/a+b@example.com";
    let text = policy(json!({"Principal": {
        "AWS": ["*", "444455556666", CHINA_ROOT, SESSION, cloudfront, linked, user],
        "Service": "logs.cn-north-1.amazonaws.com.cn",
        "Federated": "accounts.google.com",
        "CanonicalUser": "79a59df900b949e5",
    }}));
    let principals = Document::parse_for(Target::KmsKey, &text).unwrap().principals();
    assert_eq!(principals, ["444455556666", CHINA_ROOT, user, linked, cloudfront, SESSION]);
}

#[test]
fn a_principal_of_two_statements_is_listed_once() {
    assert_eq!(parse(&with_extra(json!({"Principal": {"AWS": [ROOT, APP]}}))).principals(), [APP, ROOT]);
}

#[test]
fn only_kms_is_limited_to_latin_1() {
    let dash = policy(json!({"Sid": "a–b"}));
    assert_refused(&dash, "Sid: \"a–b\" holds the character '–' (U+2013)");
    assert_refused(&with_condition("StringEquals", "k", json!("\u{1}")), "Condition: \"\\u{1}\" holds");
    assert_refused(&CLEAN.replacen('{', r#"{"Id":"€","#, 1), "Id: ");
    assert!(Document::parse_for(Target::Secret, &dash).is_ok());
    assert!(sent(&policy(json!({"Sid": "café"}))).contains("café"));
}

#[test]
fn size_is_measured_once_minified() {
    for (target, limit, filler) in [(Target::KmsKey, 32_768, "a"), (Target::Secret, 20_480, "é")] {
        let of_size = |size: usize| {
            let text = CLEAN.replace("Admin", &filler.repeat(size - CLEAN.len() + "Admin".len()));
            Document::parse_for(target, &(text + &" ".repeat(50_000)))
        };
        assert!(of_size(limit).is_ok());
        assert!(of_size(limit + 1).unwrap_err().to_string().contains(&format!("accepts {limit}")));
    }
    assert_refused(&CLEAN.replace("Admin", &"é".repeat(17_000)), "bytes once minified");
}

#[test]
fn absurd_nesting_and_size_are_refused() {
    assert_refused(&("[".repeat(100_000) + &"]".repeat(100_000)), "nested more deeply");
    assert_refused(&"[".repeat(100_000), "ends too early");
    assert_refused(&" ".repeat(2_000_000), "far more than any policy");
}
