//! A `safeguards` block survives every run of adopt, and covers every mirrored provider block.

use super::project::{KEY, OVERRIDE, PROVIDERS, Project, STOPPED, local, remote};
use crate::rig::Cli;

const PROTECT: &str = "safeguards { deletion_protection = true }";
const IN_MODULE: &str = ".terraform/modules/m/zz_hardened_override.tf";

const BLOCKS: &str = r#"
provider "aws" { region = "us-east-1" }
provider "aws" {
  alias  = "west"
  region = "us-west-2"
}
"#;

fn module() -> String {
    format!("provider \"aws\" {{ region = \"eu-west-1\" }}\n{KEY}")
}

fn adopted() -> Project {
    let project = Project::with(&[("main.tf", &(remote("m", "") + BLOCKS + KEY))]);
    project.download(&[("m", &module())]);
    project.adopt(&[]).expect_success();
    project
}

fn type_in(project: &Project, region: &str, block: &str) {
    project.edit(PROVIDERS, &format!("\"{region}\"\n"), &format!("\"{region}\"\n{block}\n"));
}

#[test]
fn safeguards_of_the_default_block_are_kept_and_copied_to_the_others() {
    let project = adopted();
    type_in(&project, "us-east-1", PROTECT);
    project.edit("main.tf", "us-east-1", "us-east-2");
    project.download(&[("m", &module())]);
    project.adopt(&[]).expect_success();
    project.adopt(&["--check"]).expect_success();

    project.assert_code(PROVIDERS, &format!("region = \"us-east-2\" {PROTECT}"));
    project.assert_code(OVERRIDE, &format!("provider \"hardened\" {{ alias = \"west\" {PROTECT} }}"));
    project.assert_code(IN_MODULE, &format!("provider \"hardened\" {{ {PROTECT} }}"));

    project.edit(PROVIDERS, PROTECT, "");
    project.adopt(&[]).expect_success();
    assert!(
        !project.code(OVERRIDE).contains("safeguards") && !project.code(IN_MODULE).contains("safeguards")
    );
}

#[test]
fn a_block_with_its_own_safeguards_gets_no_copy_and_keeps_them() {
    let (project, own) = (adopted(), "safeguards { allow_destroy = var.doomed }");
    type_in(&project, "us-east-1", PROTECT);
    type_in(&project, "us-west-2", own);
    project.adopt(&[]).expect_success();
    project.assert_code(PROVIDERS, &format!("\"us-west-2\" {own}"));
    assert!(!project.code(OVERRIDE).contains("safeguards"));

    project.edit("main.tf", "\"west\"", "\"oregon\"");
    project.assert_refused(&[], "they would be lost");
}

#[test]
fn safeguards_may_be_in_the_users_own_file() {
    let block = format!("provider \"hardened\" {{\n  {PROTECT}\n}}\n");
    let json = r#"{"provider": {"hardened": {"safeguards": {"deletion_protection": true}}}}"#;
    for (name, text, mirrored_in) in [
        ("mine.tf", &*block, OVERRIDE),
        ("mine.tf.json", json, OVERRIDE),
        ("mine_override.tf", &block, PROVIDERS),
    ] {
        let project = adopted();
        project.write(name, text);
        project.adopt(&[]).expect_success();
        assert_eq!(project.read(name), text);
        project.assert_code(mirrored_in, "provider \"hardened\" { region = \"us-east-1\" }");
        project.assert_code(IN_MODULE, PROTECT);
    }
}

#[test]
fn a_variable_of_the_root_is_not_copied_into_a_module() {
    let project = adopted();
    type_in(&project, "us-east-1", "safeguards { deletion_protection = !var.scratch }");
    project.assert_refused(&[], "these safeguards use var.scratch");
}

#[test]
fn a_block_that_cannot_take_safeguards_is_reported() {
    let project = adopted();
    type_in(&project, "us-east-1", PROTECT);
    project.write("override.tf", "module \"m\" { count = 2 }");
    project.download(&[("m", &format!("provider \"aws\" {{}}\n{KEY}"))]);
    project.adopt(&[]).expect_success().assert_says("The safeguards do not reach .terraform/modules/m");
    assert!(!project.code(IN_MODULE).contains("safeguards"));
}

both_clis! {
    fn safeguards_protect_a_key_under_every_kind_of_provider_block(cli: Cli) {
        let project = Project::with_fake_aws_provider(cli);
        let source = project.publish("legacy", "v1", &[("main.tf", &module())]);
        let west = "resource \"aws_kms_key\" \"west\" { provider = aws.west }\n";
        project.config(&(local("m", &source) + BLOCKS + KEY + west));
        project.get_adopt_init();
        project.tf("apply -auto-approve").expect_success();

        type_in(&project, "us-east-1", PROTECT);
        project.tf("destroy -auto-approve").assert_error(STOPPED);
        project.tf("get -update").expect_success();
        project.adopt(&[]).expect_success();
        project.tf("plan").assert_empty();
        for address in ["aws_kms_key.k", "aws_kms_key.west", "module.m.aws_kms_key.k"] {
            project.tf(&format!("destroy -auto-approve -target={address}")).assert_error("deletion_protection");
        }
        assert_eq!(project.aws.count("ScheduleKeyDeletion"), 0);
    }
}
