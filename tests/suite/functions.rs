//! The provider functions.

use serde_json::json;

use crate::rig::{Cli, Sim, Workspace};

const POLICIES: &str = r#"
    locals {
      statement = { Effect = "Allow", Resource = "*" }
      plain     = jsonencode({ Statement = [merge(local.statement, { Action = "kms:Decrypt" })] })
      repeated  = jsonencode({ Statement = [merge(local.statement, { Action = ["kms:Decrypt", "kms:Decrypt"] })] })
      wider     = jsonencode({ Statement = [merge(local.statement, { Action = "kms:*" })] })
    }
"#;

both_clis! {
    fn policies_are_normalized_and_compared_without_calling_aws(cli: Cli) {
        let ws = Workspace::new(cli);
        ws.write("policies.tf", POLICIES);
        ws.config(r#"
            output "normal"    { value = provider::hardened::normalize_policy(local.repeated) }
            output "same"      { value = provider::hardened::policies_equal(local.plain, local.repeated) }
            output "different" { value = provider::hardened::policies_equal(local.plain, local.wider) }
        "#);
        ws.apply().expect_success();
        assert_eq!(ws.output("normal").as_str().unwrap().matches("kms:Decrypt").count(), 1);
        assert_eq!((ws.output("same"), ws.output("different")), (json!(true), json!(false)));
        assert!(ws.aws.calls().is_empty());
    }

    fn a_bad_policy_is_blamed_on_its_argument(cli: Cli) {
        let ws = Workspace::new(cli);
        ws.write("policies.tf", POLICIES);
        ws.config(r#"
            output "normal" { value = provider::hardened::normalize_policy("{") }
            output "same"   { value = provider::hardened::policies_equal(local.plain, "[]") }
        "#);
        ws.plan()
            .assert_error(r#"Invalid value for "policy" parameter"#)
            .assert_error(r#"Invalid value for "b" parameter"#);
    }
}

#[test]
fn normalizing_twice_changes_nothing() {
    let sim = Sim::new();
    let policy =
        json!({"Statement": {"Effect": "Allow", "Action": ["s3:B", "s3:A", "s3:B"], "Resource": "*"}});
    let once = sim.call("normalize_policy", &[&policy.to_string()]).value();
    assert_eq!(sim.call("normalize_policy", &[once.as_str().unwrap()]).value(), once);
}
