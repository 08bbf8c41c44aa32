//! `adopt --recursive`, and roots that share a local module.

use super::estate::REQUIRES_AWS;
use super::project::{GUARD, KEY, OVERRIDE, Project, STOPPED, local, remote};
use crate::rig::Cli;

fn root(region: &str) -> String {
    format!("provider \"aws\" {{ region = \"{region}\" }}\n{}", local("app", "../../modules/app"))
}

fn write_repository(project: &Project) {
    project.write("envs/dev/main.tf", &root("eu-west-1"));
    project.write("envs/prod/main.tf", &root("us-west-2"));
    project.write("modules/app/main.tf", &format!("{REQUIRES_AWS}{KEY}"));
}

#[test]
fn every_root_is_handed_over_checked_and_handed_back_together() {
    let project = Project::with(&[
        (".hidden/main.tf", &(KEY.replace("{}", "{ novel = 1 }") + &KEY.replace("\"k\"", "\"fits\""))),
        ("bucket/main.tf", "resource \"aws_s3_bucket\" \"b\" {}"),
        ("modules/unused/main.tf", KEY),
        ("ignored/main.tf", KEY),
        (".gitignore", "ignored/\n"),
    ]);
    write_repository(&project);
    let original = project.files();
    project
        .adopt(&["--recursive", "--dry-run"])
        .expect_success()
        .assert_says(&format!("modules/app/{OVERRIDE}"));
    project.adopt(&["--recursive", "--check"]).assert_error("Would write:");
    assert_eq!(project.files(), original);

    project
        .adopt(&["--recursive"])
        .expect_success()
        .assert_says("Handed over: .hidden: 1 block envs/dev: 1 block envs/prod: 1 block")
        .assert_says("Staying with hashicorp/aws: .hidden the root module aws_kms_key.k: it sets `novel`")
        .assert_says("4 roots: 0 refused, 1 with nothing to hand over. 3 blocks handed over, 1 staying")
        .assert_says("run adopt in it: modules/unused")
        .assert_says(&format!("git add -f -- .hidden/{GUARD}"));
    assert!(!project.has(&format!("ignored/{GUARD}")) && !project.has(&format!("modules/app/{GUARD}")));
    project.adopt(&["--recursive", "--check"]).expect_success();
    project.adopt(&["envs/prod", "--check"]).expect_success();

    project
        .adopt(&["--recursive", "--undo"])
        .expect_success()
        .assert_says("In envs/dev, envs/prod: Handed back");
    project.adopt(&["--recursive", "--check"]).expect_success();
    project.adopt(&["--recursive", "--undo"]).expect_success();
    assert_eq!(project.files(), original);
}

#[test]
fn a_root_that_is_refused_is_named_and_the_others_go_on() {
    let project =
        Project::with(&[("envs/new one/main.tf", &remote("m", "")), ("envs/bad/main.tf", "\n\n{{")]);
    write_repository(&project);
    project
        .adopt(&["envs", "--recursive"])
        .assert_error("Run `terraform -chdir='envs/new one' get`")
        .assert_says("envs/bad: main.tf:3: cannot parse")
        .assert_says(&format!("envs/prod/{OVERRIDE} modules/app/"));
    assert!(project.has(&format!("envs/dev/{GUARD}")) && project.has(&format!("envs/prod/{GUARD}")));
}

#[test]
fn one_root_may_pass_the_provider_that_another_lets_a_shared_module_inherit() {
    let passing = local("outer", "../outer").replace('}', "providers = { aws = aws }\n}");
    let project = Project::with(&[
        ("passes/main.tf", &passing),
        ("inherits/main.tf", &local("outer", "../outer")),
        ("outer/main.tf", &local("inner", "./inner")),
        ("outer/inner/main.tf", KEY),
    ]);
    project.adopt(&["--recursive"]).expect_success().assert_says("2 roots: 0 refused");
    project.adopt(&["--recursive", "--check"]).expect_success();
}

#[test]
fn roots_that_want_different_files_in_a_shared_module_are_not_both_written() {
    let project = Project::with(&[]);
    write_repository(&project);
    project.adopt(&["--recursive"]).expect_success();
    project.adopt(&["envs/prod", "--undo", "--only", "module.app"]).expect_success();
    project.adopt(&["--recursive"]).assert_error("envs/prod: it shares a folder with envs/dev");
    assert!(project.has(&format!("modules/app/{OVERRIDE}")));
}

both_clis! {
    fn a_root_that_shares_a_module_is_stopped_until_it_is_adopted_too(cli: Cli) {
        let project = Project::with_fake_aws_provider(cli);
        write_repository(&project);
        project.adopt(&["envs/dev"]).expect_success();
        project.tf("-chdir=envs/prod init").expect_success();
        project.tf("-chdir=envs/prod apply -auto-approve -target=module.app.aws_kms_key.k").assert_error(STOPPED);

        // By itself the module can be validated, but not run under a provider block that has no mirror.
        project.tf("-chdir=modules/app init").expect_success();
        project.tf("-chdir=modules/app validate").expect_success();
        project.write("modules/app/generated.tf", "provider \"aws\" { region = \"us-west-2\" }\n");
        project.tf("-chdir=modules/app apply -auto-approve").assert_error(STOPPED);
        project.remove("modules/app/generated.tf");
        assert!(project.aws.calls().is_empty());

        project.adopt(&["--recursive"]).expect_success();
        project.tf("-chdir=envs/prod init").expect_success();
        project.tf("-chdir=envs/prod apply -auto-approve").expect_success();
        assert_eq!(project.aws.in_region("us-west-2").keys().len(), 1);
    }
}
