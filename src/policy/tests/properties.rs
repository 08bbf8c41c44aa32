//! Laws that hold for every policy, checked on generated ones against the reference evaluator.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::evaluator::{Decision, Request, decide};
use super::*;
use crate::policy::Target;

fn check<S: Strategy>(cases: u32, strategy: S, law: impl Fn(S::Value)) {
    let config =
        Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        law(value);
        Ok(())
    });
    outcome.unwrap();
}

/// The random choices that build a policy. Changing one gives a similar policy, and often an equivalent one.
fn choices() -> impl Strategy<Value = Vec<u8>> {
    vec(any::<u8>(), 52)
}

struct Builder<'a>(std::slice::Iter<'a, u8>);

impl Builder<'_> {
    fn one(&mut self, options: Value) -> Value {
        let options = options.as_array().unwrap();
        options[usize::from(*self.0.next().unwrap()) % options.len()].clone()
    }

    fn name(&mut self, options: Value) -> String {
        self.one(options).as_str().unwrap().to_owned()
    }

    fn some(&mut self, options: Value) -> Value {
        let (a, b) = (self.one(options.clone()), self.one(options));
        self.one(json!([a, a, [a], [a, b], [b, a, b], []]))
    }

    fn condition(&mut self) -> (String, Value) {
        let operator = self.name(json!([
            "StringEquals",
            "StringLike",
            "StringNotEquals",
            "StringEqualsIfExists",
            "ArnEquals",
            "ArnLike"
        ]));
        let key = self.name(json!(["test:key", "TEST:Key", "test:other"]));
        let values = self.some(json!(["a", "A", "*", 1, "1", 1.0, true, "true", ACCOUNT, ROOT]));
        (operator, json!({key: values}))
    }

    fn statement(&mut self) -> Value {
        let who = self.some(json!([ROOT, ACCOUNT, CHINA_ROOT, APP, "*", "", "logs.amazonaws.com"]));
        let actions = self.some(json!(["kms:*", "kms:Sign", "KMS:sign", "kms:Verify"]));
        let resources = self.some(json!(["*", "*", "a", "A", "${test:key}", "${TEST:Key}"]));
        let [(first, first_keys), (second, second_keys)] = [self.condition(), self.condition()];
        let conditions = json!([{}, {}, {&first: first_keys}, {&first: first_keys, second: second_keys}]);
        let [principal, action, resource] = ["Principal", "Action", "Resource"]
            .map(|element| self.name(json!([element, element, element, format!("Not{element}")])));
        json!({
            "Effect": self.one(json!(["Allow", "Allow", "allow", "Deny"])),
            principal: self.one(json!([{"AWS": who}, {"AWS": who}, {"Service": who}, "*"])),
            action: actions,
            resource: resources,
            "Condition": self.one(conditions),
        })
    }
}

fn build(choices: &[u8]) -> Value {
    let mut builder = Builder(choices.iter());
    let (a, b) = (builder.statement(), builder.statement());
    let statements = builder.one(json!([a, [a], [a, b], [b, a], [a, b, a]]));
    let version = builder.one(json!(["2012-10-17", "2012-10-17", "2008-10-17"]));
    json!({"Version": version, "Statement": statements})
}

fn decisions(policy: &Value) -> Vec<Decision> {
    let outsider = "arn:aws:iam::444455556666:role/app";
    let mut all = Vec::new();
    for caller in [("AWS", ROOT), ("AWS", APP), ("AWS", outsider), ("Service", "logs.amazonaws.com")] {
        for action in ["kms:Sign", "kms:Verify", "s3:GetObject"] {
            for resource in ["a", "A", "${test:key}"] {
                for context in [None, Some("a"), Some("A"), Some("1"), Some("true"), Some(ACCOUNT)] {
                    all.push(decide(policy, Request { caller, action, resource, context }));
                }
            }
        }
    }
    all
}

/// The evaluator models the `aws` partition, where AWS refuses a policy with an ARN from another partition.
fn has_other_partition(policy: &Value) -> bool {
    policy.to_string().contains(CHINA_ROOT)
}

#[test]
fn normalising_twice_changes_nothing() {
    check(300, choices(), |choices| {
        let once = parse(&build(&choices).to_string());
        let twice = parse(&once.to_json());
        assert_eq!(twice.to_json(), once.to_json());
        assert!(twice.equivalent(&once));
    });
}

#[test]
fn the_sent_policy_decides_requests_like_the_written_one() {
    check(200, choices(), |choices| {
        let written = build(&choices);
        let sent = serde_json::from_str(&parse(&written.to_string()).to_json()).unwrap();
        assert_eq!(has_other_partition(&sent), has_other_partition(&written));
        assert!(
            has_other_partition(&written) || decisions(&sent) == decisions(&written),
            "{written}\n{sent}"
        );
    });
}

/// Checks the laws of comparison on one pair, and tells whether they are two spellings of one policy.
fn compare(a: &Value, b: &Value) -> bool {
    let (ours, theirs) = (parse(&a.to_string()), parse(&b.to_string()));
    let equivalent = ours.equivalent(&theirs);
    assert_eq!(theirs.equivalent(&ours), equivalent, "{a}\n{b}");
    assert_eq!(ours.differences(&theirs).is_empty(), equivalent, "{a}\n{b}");
    let alike = (equivalent || ours.tolerates_rewrite(&theirs))
        && a != b
        && !has_other_partition(a)
        && !has_other_partition(b);
    assert!(!alike || decisions(a) == decisions(b), "{a}\n{b}");
    alike
}

#[test]
fn equivalent_policies_decide_alike_and_others_are_explained() {
    let respelled = Cell::new(0);
    check(1000, (choices(), any::<Index>(), any::<u8>()), |(mut choices, which, choice)| {
        let policy = build(&choices);
        *which.get_mut(&mut choices) = choice;
        respelled.set(respelled.get() + u32::from(compare(&policy, &build(&choices))));
    });
    assert!(respelled.get() >= 30, "only {} pairs put the law to the test", respelled.get());
}

#[test]
fn a_look_alike_is_equivalent_only_if_it_decides_alike() {
    let swaps = [
        ("\"a\"", "\"A\""),
        ("test:key", "TEST:Key"),
        ("kms:Sign", "KMS:sign"),
        ("StringEquals", "StringLike"),
        ("ArnEquals", "ArnLike"),
        ("IfExists", ""),
        ("1.0", "1"),
        ("2012", "2008"),
        (ROOT, ACCOUNT),
    ];
    check(300, choices(), |choices| {
        let policy = build(&choices);
        let text = policy.to_string();
        for (from, to) in swaps.into_iter().filter(|(from, _)| text.contains(from)) {
            compare(&policy, &serde_json::from_str(&text.replace(from, to)).unwrap());
        }
    });
}

#[test]
fn damaged_text_never_panics_and_both_readers_agree() {
    let punctuation = Vec::from_iter("{}[]\",:\\$é\n\u{301}".chars());
    let damage = prop_oneof![any::<char>(), proptest::sample::select(punctuation)];
    check(1000, (choices(), vec((any::<Index>(), damage), 0..3)), |(choices, edits)| {
        let mut text: Vec<char> = build(&choices).to_string().chars().collect();
        for (at, c) in edits {
            *at.get_mut(&mut text) = c;
        }
        let text = String::from_iter(text);
        for target in [Target::KmsKey, Target::Secret] {
            match (Document::parse(&text), Document::parse_for(target, &text)) {
                (Ok(lenient), strict) => {
                    assert!(lenient.warnings(target).iter().all(|warning| warning.detail.ends_with('.')));
                    assert!(strict.iter().all(|strict| strict.equivalent(&lenient)));
                }
                (Err(problem), strict) => assert_eq!(strict.unwrap_err(), problem),
            }
        }
    });
}
