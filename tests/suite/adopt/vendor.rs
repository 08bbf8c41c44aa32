//! `adopt --vendor` and `install --here`: a fresh clone needs nothing but the CLI.

use std::fs;

use super::estate;
use super::guide::{recipe, shell};
use super::project::{KEY, Project, STOPPED, UNCOMMITTED, local, remote};
use crate::rig::Cli;

both_clis! {
    fn a_fresh_clone_needs_only_init_and_a_new_version_stops_the_plan(cli: Cli) {
        let mut project = Project::with_fake_aws_provider(cli);
        project.install_on_path();
        let work = project.path("");
        estate::write(&project);
        let plain = project.publish("plain", "v1", &[("main.tf", "")]);
        project.write("plain.tf", &local("plain", &plain));
        project.write(".gitignore", ".terraform\n*.tfstate*\n*_override.tf\n");
        project.git(&work, &["init"]);
        project.tf("get").expect_success();
        let report = project.adopt(&["--vendor"]).expect_success().assert_never_says("Do not commit").stdout;
        shell(&project, report.lines().find(|line| line.contains("git add")).unwrap()).expect_success();
        project.git(&work, &["add", "."]);
        project.git(&work, &["commit", "-m", "Adopt"]);
        project.adopt(&["--check"]).expect_success();

        fs::remove_dir_all(project.path(".terraform")).unwrap();
        project.git(&work, &["checkout", "."]);
        project.tf("init").expect_success();
        project.tf("apply -auto-approve").expect_success();
        assert!(project.owners().values().all(|owner| owner.contains("hardened")));

        project.publish("plain", "v2", &[("notes.txt", "")]);
        project.edit("plain.tf", "v1", "v2");
        project.tf("init").expect_success();
        project.tf("plan").assert_error(STOPPED).assert_says("the version of plain");
        estate::upgrade(&project);
        shell(&project, recipe("Upgrading a module")).expect_success();
        project.tf("plan").expect_success().assert_says("1 to add");
        assert!(!project.has(UNCOMMITTED) && !project.has(".terraform/modules/plain/.git"));
    }
}

#[test]
fn what_cannot_be_committed_is_refused() {
    let mut project = Project::with(&[("main.tf", &remote("m", ""))]);
    project.download(&[("m", KEY)]);
    let source = "\"Source\":\"git::https://me:hunter2@example.test/m\",\"Key\"";
    project.edit(".terraform/modules/modules.json", "\"Key\"", source);
    project.assert_refused(&["--vendor"], "holds a credential").assert_never_says("hunter2");

    fs::rename(project.path(".terraform"), project.path("data")).unwrap();
    project.edit("data/modules/modules.json", ".terraform", "data");
    project.env("TF_DATA_DIR", "data");
    project.assert_refused(&["--vendor"], "Unset TF_DATA_DIR");
}
