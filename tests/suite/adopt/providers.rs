//! Requiring the provider, mirroring provider blocks, and passing them down.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::project::{KEY, OVERRIDE, PROVIDERS, Project, UNCOMMITTED, WEST, local, remote};

#[test]
fn a_block_is_mirrored_with_its_expressions_and_overrides() {
    let main = r#"
provider "aws" {
  version = "~> 6.0"
  region  = "eu-west-1"
  profile = var.a == 1 ? "x=${var.b}" : null # why
  dynamic "assume_role" {
    for_each = var.roles
    content {
      policy = <<-JSON
        {"a": "\n"}
      JSON
    }
  }
  default_tags { tags = { old = 1 } }
}
"#;
    let changes = r#"{"provider": {"aws": {
      "region": "${lookup(var.m, \"a\\\"b\")}",
      "default_tags": {"tags": {"${var.key}": "a \"b\" \\n\n$${c} %{ if true }\"%{ endif }"}}
    }}}"#;
    let project = Project::with(&[("main.tf", main), ("key.tf", KEY), ("override.tf.json", changes)]);
    project.adopt(&[]).expect_success();
    let expected = r#"
provider "hardened" {
  profile = var.a == 1 ? "x=${var.b}" : null
  region  = "${lookup(var.m, "a\"b")}"

  dynamic "assume_role" {
    for_each = var.roles
    content {
      policy = <<-JSON
        {"a": "\n"}
      JSON
    }
  }

  default_tags {
    tags = { "${var.key}" = "a \"b\" \\n\n$${c} %{ if true }\"%{ endif }" }
  }
}
"#;
    assert!(project.read(PROVIDERS).ends_with(expected), "{}", project.read(PROVIDERS));
}

#[test]
fn a_block_that_cannot_be_mirrored_keeps_its_resources_until_the_user_writes_one() {
    let main = WEST.replace("region", "novel") + &remote("m", "providers = { aws = aws.west }") + KEY;
    let project = Project::with(&[("main.tf", &main)]);
    project.download(&[("m", KEY)]);
    project
        .adopt(&[])
        .expect_success()
        .assert_says("module.m aws_kms_key.k: its provider block sets `novel` (main.tf:3)");
    assert!(!project.has(UNCOMMITTED) && !project.code(PROVIDERS).contains("west"));

    project.write("mine.tf", &WEST.replace("aws", "hardened"));
    project
        .adopt(&[])
        .expect_success()
        .assert_says("mine.tf:1 is used as it is")
        .assert_says("in `novel`, `region`");
    project.assert_code(UNCOMMITTED, "providers = { aws = aws.west hardened = hardened.west }");
    assert!(!project.code(PROVIDERS).contains("west"));
}

#[test]
fn a_copied_credential_is_pointed_out() {
    let main = "provider \"aws\" {\n  access_key = var.id\n  secret_key = \"hunter2\"\n}\n";
    let output = Project::with(&[("aws.tf", main), ("main.tf", KEY)]).adopt(&[]).expect_success();
    output
        .assert_says("`secret_key` at aws.tf:3")
        .assert_never_says("access_key")
        .assert_never_says("hunter2");
}

#[test]
fn a_credential_from_a_private_file_is_copied_only_into_a_private_file() {
    let mode =
        |project: &Project, name| fs::metadata(project.path(name)).unwrap().permissions().mode() & 0o777;
    for (name, setting) in [
        ("override.tf", "secret_key = sensitive(\"hunter2\")"),
        ("ignored.tf", "token = <<-END\nhunter2\nEND"),
        ("owner_only.tf", "assume_role_with_web_identity {\nweb_identity_token = \"hunter2\"\n}"),
        ("ignored.tf", "https_proxy = \"http://me:hunter2@proxy.example.test\""),
    ] {
        let block = format!("provider \"aws\" {{\nregion = \"eu-west-1\"\n{setting}\n}}\n");
        let project = Project::with(&[("main.tf", KEY), (name, &block)]);
        project.write(".gitignore", "/ignored.tf\n");
        if name == "owner_only.tf" {
            fs::set_permissions(project.path(name), fs::Permissions::from_mode(0o600)).unwrap();
        }
        project.assert_refused(&[], "git would commit the copy").assert_never_says("hunter2");

        project.write(".gitignore", "/ignored.tf\n*_override.*\n");
        project
            .adopt(&[])
            .expect_success()
            .assert_says(&format!("private files: {UNCOMMITTED}"))
            .assert_never_says("hunter2");
        let holders = project.files().into_iter().filter(|(_, text)| text.contains("hunter2")).map(|it| it.0);
        assert_eq!(Vec::from_iter(holders), [project.path(name), project.path(UNCOMMITTED)]);
        assert_eq!(mode(&project, UNCOMMITTED), 0o600);
        project.assert_code(PROVIDERS, "region = \"eu-west-1\"");
    }
}

#[test]
fn a_checkout_without_the_private_file_leaves_the_copy_ignored_for_the_others() {
    let private = "provider \"aws\" { secret_key = \"hunter2\" }";
    let project = Project::with(&[("main.tf", KEY), ("override.tf", private)]);
    project.adopt(&[]).expect_success();
    project.remove("override.tf");
    project.adopt(&[]).expect_success();
    assert!(!project.has(UNCOMMITTED) && project.has(".gitignore"));
}

#[test]
fn the_source_is_given_remembered_or_found() {
    let project = Project::with(&[("main.tf", KEY)]);
    project.assert_refused(&["--source", "a/${b}/hardened"], "write a provider's address");
    project.adopt(&["--source", "registry.example.test/team/hardened"]).expect_success();
    project.adopt(&["--check"]).expect_success();
    project.assert_code(OVERRIDE, "source = \"registry.example.test/team/hardened\"");

    let required = "terraform {\nrequired_providers {\nhardened = { source = \"team/hardened\" }\n}\n}\n";
    project.write("versions.tf", required);
    project.assert_refused(&[], "versions.tf:3: `hardened` is \"team/hardened\" here");

    let project =
        Project::with(&[("main.tf", &local("m", "./m")), ("versions.tf", required), ("m/main.tf", KEY)]);
    project.adopt(&[]).expect_success();
    project.assert_code(&format!("m/{OVERRIDE}"), "source = \"team/hardened\"");
    assert!(!project.has(OVERRIDE));
}

#[test]
fn a_modules_own_requirement_and_other_providers_survive_the_override() {
    let module = r#"
terraform {
  required_providers {
    ours = { source = "terraform.local/local/hardened", version = "~> 0.1", configuration_aliases = [ours.own] }
  }
}
resource "aws_kms_key" "k" { provider = aws.far }
"#;
    let call = remote("m", "providers = { \"aws.far\" = \"aws.west\", ours.own = hardened, helm = helm.a }");
    let project = Project::with(&[("main.tf", &(call + WEST))]);
    project.download(&[("m", module)]);
    project.adopt(&[]).expect_success();
    let in_module = format!(".terraform/modules/m/{OVERRIDE}");
    project.assert_code(&in_module, "version = \"~> 0.1\" configuration_aliases = [ours.far, ours.own]");
    project.assert_code(&in_module, "provider = ours.far");
    project.assert_code(
        UNCOMMITTED,
        "aws.far = aws.west ours.own = hardened helm = helm.a ours.far = hardened.west",
    );
}

#[test]
fn every_caller_of_a_shared_folder_passes_the_provider() {
    let call = |name| local(name, "./wrap").replace('}', "providers = { aws = aws.west }\n}");
    let wrap = remote("m", "providers = { aws.far = aws }");
    let project = Project::with(&[("main.tf", &(call("a") + &call("b") + WEST)), ("wrap/main.tf", &wrap)]);
    let key = KEY.replace("{}", "{ provider = aws.far }");
    project.download(&[("a.m", &key), ("b.m", &key)]);
    project.adopt(&["--only", "module.a"]).expect_success();

    assert_eq!(project.code(OVERRIDE).matches("hardened = hardened.west").count(), 2);
    let other = project.code(&format!(".terraform/modules/b.m/{OVERRIDE}"));
    assert!(other.contains("required_providers") && !other.contains("aws_kms_key"), "{other}");
}

#[test]
fn an_override_that_would_win_over_ours_is_refused() {
    let late = "resource \"aws_kms_key\" \"k\" { provider = aws.west }";
    let project = Project::with(&[("main.tf", KEY), ("west.tf", WEST), ("zzz_override.tf", late)]);
    project.assert_refused(&[], "zzz_override.tf:1: this `provider` would win");

    fs::rename(project.path("zzz_override.tf"), project.path("override.tf")).unwrap();
    project.adopt(&[]).expect_success();
    project.assert_code(OVERRIDE, "provider = hardened.west");
}
