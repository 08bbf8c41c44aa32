//! adopt parses any syntax that the CLIs accept.

use super::project::{KEY, OVERRIDE, PROVIDERS, Project, UNCOMMITTED, remote};
use crate::rig::Cli;

const UNUSUAL: &str = r#"
locals {
  wrapped = { for n in [1, 2] : n => n == 1 ? "a" :
  "b" }
  twice = { Team = "a", Team = "b" }
  marker = <<-END
    BEGIN
    END;
  END
  negated = (!
  true)
  numbers = [1e3, 2E-2, 1.5e+3]
  keys = {
    null = 1
    for_each = local.twice.Team
    (local.twice.Team) = "$${x} %%{y} $ % \u00e9 # /*"
  }
  splats = [[{ a = 1 }][*].a, [{ a = 1 }].*.a, [1].0]
  empty = <<END
END
}
"#;

both_clis! {
    fn valid_but_unusual_syntax_is_adopted(cli: Cli) {
        let project = Project::with_fake_aws_provider(cli);
        let source = project.publish("label", "v1", &[("main.tf", &format!("{UNUSUAL}{KEY}"))]);
        project.config(&format!("module \"label\" {{ source = {source:?} }}"));
        project.get_adopt_init();
        project.tf("validate").expect_success();
        project.assert_code(&format!(".terraform/modules/label/{OVERRIDE}"), "provider = hardened");
    }
}

#[test]
fn an_attribute_is_found_on_either_side_of_an_operator() {
    for value in
        ["1 == aws_kms_key.k.novel", "!aws_kms_key.k[local.i].novel", "{ (aws_kms_key.k.novel) = 1 }"]
    {
        let project = Project::with(&[("main.tf", &format!("{KEY}locals {{ a = {value} }}"))]);
        project.adopt(&[]).expect_success().assert_says("uses its attribute `novel`");
    }
    let unrelated =
        "locals { a = [f(aws_kms_key.k).novel, aws_kms_key.k.tags.novel, local.m[aws_kms_key.k].novel] }";
    Project::with(&[("main.tf", &format!("{KEY}{unrelated}"))])
        .adopt(&[])
        .expect_success()
        .assert_never_says("Staying");
}

#[test]
fn a_provider_named_null_and_a_number_with_an_exponent_are_copied() {
    let block = "provider \"aws\" {\n  alias = \"a\"\n  max_retries = 1e1\n}\n";
    let main = remote("m", "providers = { null = null.b, aws = aws.a }") + block;
    let project = Project::with(&[("main.tf", &main)]);
    project.download(&[("m", KEY)]);
    project.adopt(&[]).expect_success();
    project.assert_code(PROVIDERS, "max_retries = 1e1");
    project.assert_code(UNCOMMITTED, "null = null.b");
}
