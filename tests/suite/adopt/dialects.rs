//! Folders that OpenTofu reads differently.

use super::project::{KEY, OVERRIDE, Project, STOPPED, local, remote};
use crate::rig::Cli;

both_clis! {
    fn each_cli_gets_overrides_for_the_files_that_it_reads(cli: Cli) {
        let project = Project::with_fake_aws_provider(cli);
        project.config(&local("m", "./m"));
        project.write("m/main.tf", &KEY.replace("\"k\"", "\"terraform\""));
        project.write("m/main.tofu", &KEY.replace("\"k\"", "\"tofu\""));
        project.get_adopt_init();
        project.tf("apply -auto-approve").expect_success();
        let expected = (format!("module.m.aws_kms_key.{}", cli.name()), "hardened".to_owned());
        assert_eq!(project.owners(), [expected].into());
    }
}

#[test]
fn a_provider_block_with_for_each_is_mirrored_with_its_keys() {
    let project = Project::with_fake_aws_provider(Cli::Tofu);
    let main = r#"
locals {
  regions = toset(["eu-west-1", "us-west-2"])
}
provider "aws" {
  alias    = "by_region"
  for_each = local.regions
  region   = each.key
}
resource "aws_kms_key" "k" {
  for_each = toset(["eu-west-1"])
  provider = aws.by_region[each.key]
}
module "m" {
  source    = "./m"
  for_each  = toset(["us-west-2"])
  providers = { aws = aws.by_region[each.key] }
}
"#;
    project.write("main.tofu", main);
    project.write("m/main.tf", KEY);
    project.get_adopt_init();
    project.tf("apply -auto-approve").expect_success();
    let owners = Vec::from_iter(project.owners().into_values());
    assert_eq!(owners, ["hardened.by_region[\"eu-west-1\"]", "hardened.by_region[\"us-west-2\"]"]);
    assert_eq!(project.aws.in_region("us-west-2").keys().len(), 1);
}

#[test]
fn a_cli_whose_modules_were_not_there_is_stopped() {
    let project = Project::with_fake_aws_provider(Cli::Tofu);
    project.config(KEY);
    let source = project.publish("vault", "v1", &[("main.tf", KEY)]);
    project.write("extra.tofu", &local("vault", &source));
    project.adopt(&[]).expect_success().assert_says("Run `tofu get`");
    project.tf("init").expect_success();
    project.tf("plan").assert_error("Run `tofu get`").assert_never_says(STOPPED);

    project.adopt(&[]).expect_success();
    project.tf("plan").expect_success();
}

#[test]
fn a_tofu_file_is_removed_once_both_clis_need_the_same_text() {
    let project = Project::with(&[("main.tf", &remote("m", ""))]);
    project.download(&[("m", KEY)]);
    project.write(".terraform/modules/m/main.tofu", "");
    project.adopt(&[]).expect_success();
    assert_eq!(project.code(".terraform/modules/m/zz_hardened_override.tofu"), "");

    project.remove(".terraform/modules/m/main.tofu");
    project.adopt(&[]).expect_success();
    assert!(project.files().keys().all(|path| path.extension() != Some("tofu".as_ref())));
    project.assert_code(&format!(".terraform/modules/m/{OVERRIDE}"), "provider = hardened");
}
