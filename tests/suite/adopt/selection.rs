//! Which resources are handed over, and why the others stay.

use serde_json::json;
use terraform_provider_hardened::aws::Host;
use terraform_provider_hardened::provider;

use super::project::{GUARD, KEY, OVERRIDE, Project, remote};

#[test]
fn every_shared_type_in_the_catalog_is_known() {
    let catalog = provider::plugin(Host::default()).catalog;
    let resources = catalog.resources.keys().map(|ty| ("resource", ty));
    let shared = resources.chain(catalog.data_sources.keys().map(|ty| ("data", ty)));
    let shared = Vec::from_iter(shared.filter(|(_, ty)| ty.starts_with("aws_")));
    let main =
        String::from_iter(shared.iter().map(|(keyword, ty)| format!("{keyword} \"{ty}\" \"x\" {{}}\n")));
    let output = Project::with(&[("main.tf", &main)]).adopt(&[]).expect_success();
    for (keyword, ty) in shared {
        assert!(
            output.says(&format!("{}{ty}.x", if keyword == "data" { "data." } else { " " })),
            "{ty}: {output}"
        );
    }
}

#[test]
fn a_configuration_for_every_resource_type_is_handed_over_whole() {
    let estate = include_str!("../../fixtures/estate.tf");
    let project = Project::with(&[("main.tf", estate), ("west.tf", "provider \"aws\" { alias = \"west\" }")]);
    project.adopt(&[]).expect_success().assert_never_says("Staying");
    assert_eq!(
        project.code(OVERRIDE).matches("provider = hardened").count(),
        estate.matches("resource \"").count()
    );
}

#[test]
fn what_this_provider_lacks_keeps_a_resource_with_hashicorp_aws() {
    let key = |body: &str| format!("resource \"aws_kms_key\" \"x\" {{\n{body}\n}}\n");
    let read = |value: &str| key("") + &format!("output \"o\" {{\nvalue = {value}\n}}\n");
    let secret = |body: &str| format!("resource \"aws_secretsmanager_secret\" \"x\" {{\n{body}\n}}\n");
    for (text, reason) in [
        (key("novel = null"), "it sets `novel` (x.tf:2)"),
        (key("arn = \"computed\""), "it sets `arn`"),
        (key("novel {}"), "it sets `novel`"),
        (secret("replica {\nnovel = 1\n}"), "it sets `replica.novel`"),
        (
            secret("dynamic \"replica\" {\nfor_each = []\ncontent {\nnovel = 1\n}\n}"),
            "it sets `replica.novel`",
        ),
        (key("lifecycle {\nignore_changes = [tags[\"a\"], novel]\n}"), "x.tf:3 uses its attribute `novel`"),
        (key("provisioner \"local-exec\" {\ncommand = self.novel\n}"), "attribute `novel`"),
        (read("try(aws_kms_key.x[0].novel, null)"), "x.tf:5 uses its attribute `novel`"),
        (read("\"a ${one(aws_kms_key.x[*].novel)}\""), "attribute `novel`"),
        (read("[for key in aws_kms_key.x : key.novel]"), "attribute `novel`"),
        (key("") + &remote("m", "for_each = aws_kms_key.x\nv = each.value.novel"), "attribute `novel`"),
        (key("") + "import {\nto = aws_kms_key.x\nid = \"a\"\nprovider = aws\n}", "import block (x.tf:4)"),
        ("resource \"aws_kms_alias\" \"x\" {}".to_owned(), "it does not set `target_key_id`"),
        ("ephemeral \"aws_secretsmanager_random_password\" \"x\" {}".to_owned(), "ignores overrides"),
    ] {
        let project = Project::with(&[("main.tf", KEY), ("x.tf", &text)]);
        project.download(&[("m", "")]);
        project.adopt(&[]).expect_success().assert_says("Staying with hashicorp/aws").assert_says(reason);
        assert!(
            project.code(OVERRIDE).contains("\"k\"") && !project.code(OVERRIDE).contains("\"x\""),
            "{text}"
        );
    }
}

#[test]
fn json_is_judged_as_native_syntax_is() {
    let replica =
        |name: &str| json!({"dynamic": {"replica": {"for_each": [], "content": {name: "eu-west-1"}}}});
    let main = json!({
        "variable": {"v": {"default": "${ is not a template here"}},
        "resource": {
            "aws_secretsmanager_secret": {"fits": replica("region"), "novel": replica("novel")},
            "aws_kms_key": [{"ignoring": {"lifecycle": {"ignore_changes": ["novel"]}}}, {"read": {"//": "note"}}],
        },
        "locals": {"a": ["${aws_kms_key.read.novel}"]},
    });
    let project = Project::with(&[("main.tf.json", &main.to_string())]);
    project.adopt(&[]).expect_success().assert_says("it sets `replica.novel` (main.tf.json)");
    assert_eq!(project.code(OVERRIDE).matches("provider =").count(), 1);
    project.assert_code(OVERRIDE, "\"fits\" { provider = hardened }");
}

#[test]
fn other_providers_and_the_users_own_switches_are_left_alone() {
    let main = r#"
terraform {
  required_providers {
    amazon = { source = "registry.terraform.io/hashicorp/aws" }
    aws    = { source = "someone/aws" }
  }
}
resource "aws_kms_key" "fork" {}
resource "aws_kms_key" "renamed" { provider = "amazon" }
resource "aws_kms_key" "switched" { provider = amazon }
resource "aws_s3_bucket" "bucket" { provider = amazon }
"#;
    let by_hand = "resource \"aws_kms_key\" \"switched\" { provider = hardened }";
    let project = Project::with(&[("main.tf", main), ("hardened_override.tf", by_hand)]);
    project
        .adopt(&[])
        .expect_success()
        .assert_says("by your own files: the root module aws_kms_key.switched");
    assert!(
        project
            .code(OVERRIDE)
            .ends_with("} } } resource \"aws_kms_key\" \"renamed\" { provider = hardened }")
    );
}

#[test]
fn an_upgrade_cannot_send_a_resource_back_unasked() {
    let project = Project::with(&[("main.tf", &remote("m", ""))]);
    project.download(&[("m", KEY)]);
    project.adopt(&[]).expect_success();
    let renamed = "resource \"aws_kms_key\" \"new\" { novel = 1 }\nmoved {\nfrom = aws_kms_key.k\nto = aws_kms_key.new\n}";
    project.download(&[("m", renamed)]);

    project.assert_refused(&[], "adopt --undo --only module.m.aws_kms_key.new");
    project.adopt(&["--undo", "--only", "module.m.aws_kms_key.new"]).expect_success();
    project.adopt(&["--check"]).expect_success();
}

#[test]
fn another_provider_or_an_earlier_release_cannot_send_a_resource_back() {
    let project = Project::with(&[("main.tf", KEY)]);
    project.adopt(&[]).expect_success();
    project.config(&KEY.replace("{}", "{ provider = fork }"));
    project.assert_refused(&[], "it names the provider `fork`");

    project.config(KEY);
    project.edit(GUARD, "# adopted: aws_kms_key.k", "# adopted: aws_kms_novel.k");
    project.assert_refused(&[], "handed over by a later release");
}

#[test]
fn with_nothing_to_hand_over_nothing_is_written() {
    let project = Project::with(&[("main.tf", "resource \"aws_s3_bucket\" \"b\" {}")]);
    project.adopt(&[]).expect_success().assert_says("nothing to hand over");
    assert!(!project.has(GUARD));
}

#[test]
fn the_report_gives_the_untaint_command_for_a_tainted_key() {
    let project = Project::with(&[("main.tf", &remote("m", "for_each = var.names"))]);
    project.download(&[("m", KEY)]);
    project.adopt(&[]).expect_success().assert_says("terraform untaint ADDRESS");

    let instances = json!([{"index_key": 0}, {"index_key": 1, "status": "tainted"}]);
    let key = json!({
        "module": "module.m[\"a b\"]", "mode": "managed", "type": "aws_kms_key", "name": "k", "instances": instances,
    });
    project.write(".terraform/environment", "prod");
    project.write("terraform.tfstate.d/prod/terraform.tfstate", &json!({"resources": [key]}).to_string());
    let output = project.adopt(&[]).expect_success().assert_never_says("k[0]");
    output.assert_says("terraform untaint 'module.m[\"a b\"].aws_kms_key.k[1]'");
}
