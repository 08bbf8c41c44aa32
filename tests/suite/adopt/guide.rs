//! The recipes of the guides to switching and to CI, run as they are written.

use super::estate;
use super::project::{NO_RESOURCE_CHANGES, Project};
use crate::rig::{Cli, Output, Running};

const GUIDE: &str =
    concat!(include_str!("../../../docs/guides/switching.md"), include_str!("../../../docs/guides/ci.md"));

/// The first block of code under `heading`.
pub fn recipe(heading: &str) -> &'static str {
    let section = GUIDE.split_once(&format!("# {heading}\n")).unwrap().1;
    section.split("```").nth(1).unwrap().split_once('\n').unwrap().1
}

/// The commands of a CI job's steps.
fn steps(heading: &str) -> String {
    let command = |line: &'static str| match line.trim() {
        step @ ("- init" | "- plan") => Some(step.replace('-', "terraform")),
        "- run: >-" => None,
        line if line.starts_with("git ") || line.starts_with('"') => Some(line.to_owned()),
        line => line.strip_prefix("- run: ").map(str::to_owned),
    };
    Vec::from_iter(recipe(heading).lines().filter_map(command)).join("\n")
}

pub fn shell(project: &Project, script: &str) -> Output {
    let mut command = project.command("sh");
    command.args(["-ec", &script.replace("terraform apply", "terraform apply -auto-approve")]);
    Running::start(command).wait()
}

both_clis! {
    fn every_recipe_works(cli: Cli) {
        let mut project = Project::with_fake_aws_provider(cli);
        project.install_on_path();
        let work = project.path("");
        estate::write(&project);
        project.write(".gitignore", ".terraform\n*.tfstate*\n*_override.tf\n");
        project.git(&work, &["init"]);
        shell(&project, "terraform init; terraform apply").expect_success();

        let first = shell(&project, recipe("Switching from hashicorp/aws, and back")).expect_success();
        let first = first.assert_says(NO_RESOURCE_CHANGES);
        shell(&project, first.stdout.lines().find(|line| line.contains("git add")).unwrap()).expect_success();
        project.git(&work, &["add", "."]);
        project.git(&work, &["commit", "-m", "Adopt"]);
        let fresh_checkout = || project.git(&work, &["clean", "-fdx", "-e", "terraform.tfstate"]);

        fresh_checkout();
        shell(&project, &steps("GitHub Actions")).assert_empty();
        shell(&project, &steps("Atlantis")).assert_empty();

        // A saved plan applies in another checkout.
        project.tf("plan -out=../saved").expect_success();
        fresh_checkout();
        shell(&project, &steps("GitHub Actions")).expect_success();
        project.tf("apply ../saved").expect_success();

        estate::upgrade(&project);
        shell(&project, recipe("Upgrading a module")).expect_success();
        project.tf("apply -auto-approve").expect_success().assert_says("1 added, 0 changed, 0 destroyed");
        fresh_checkout();
        shell(&project, &steps("GitHub Actions")).assert_error("+# adopted:");

        shell(&project, recipe("Undoing `adopt`")).expect_success().assert_says(NO_RESOURCE_CHANGES);
        assert!(project.owners().values().all(|owner| !owner.contains("hardened")));
    }
}
