//! `--only`, `--all` and `--undo`, and what later runs remember of them.

use super::project::{GUARD, KEY, OVERRIDE, PROVIDERS, Project, local, remote};

const VERSION: &str = "resource \"aws_secretsmanager_secret_version\" \"v\" { secret_id = \"db\" }\n";

fn three_modules() -> Project {
    let project = Project::with(&[("main.tf", &["a", "ab", "c"].map(|name| remote(name, "")).concat())]);
    project.download(&[("a", KEY), ("ab", KEY), ("c", &format!("{KEY}{VERSION}"))]);
    project
}

/// The module and the name of each overridden resource.
fn overridden(project: &Project) -> Vec<String> {
    let in_module = |key: &'static str| {
        let path = format!(".terraform/modules/{key}/{OVERRIDE}");
        let text = if project.has(&path) { project.read(&path) } else { String::new() };
        let headers = text.lines().filter(|line| line.starts_with("resource"));
        Vec::from_iter(headers.map(|line| format!("{key}.{}", line.split('"').nth(3).unwrap())))
    };
    ["a", "ab", "c"].map(in_module).concat()
}

#[test]
fn only_is_remembered_and_adds_up() {
    let project = three_modules();
    project.adopt(&["--only", "module.a"]).expect_success().assert_says("as --only or --undo asked: 3");
    project.adopt(&[]).expect_success();
    assert_eq!(overridden(&project), ["a.k"]);
    project.adopt(&["--only", "module.c.aws_kms_key.k"]).expect_success();
    assert_eq!(overridden(&project), ["a.k", "c.k"]);
    project.adopt(&["--all"]).expect_success();
    project.adopt(&["--only", "module.a"]).expect_success();
    assert_eq!(overridden(&project), ["a.k", "ab.k", "c.k", "c.v"], "only --undo hands anything back");
}

#[test]
fn an_address_that_names_nothing_is_refused() {
    let project = three_modules();
    project.assert_refused(&["--only", "module.b"], "module.b is neither a module nor a resource");
    project.assert_refused(&["--only", "module.a[\"x\"].aws_kms_key.k[0]"], "Write module.a.aws_kms_key.k");
    project.assert_refused(&["--only", ""], "write an address");
}

#[test]
fn a_limited_switch_follows_moved_blocks_and_reports_what_it_cannot_follow() {
    let project = three_modules();
    project.adopt(&["--only", "module.a.aws_kms_key.k", "--only", "module.c.aws_kms_key.k"]).expect_success();
    let moved = |from, to| format!("moved {{\nfrom = aws_kms_key.{from}\nto = aws_kms_key.{to}[0]\n}}\n");
    let renamed = KEY.replace("\"k\"", "\"last\"");
    project.download(&[
        ("a", &(moved("mid", "last") + &moved("k", "mid") + &renamed)),
        ("ab", KEY),
        ("c", &renamed),
    ]);

    project.adopt(&[]).expect_success().assert_says("before you plan: module.c.aws_kms_key.k Handed over");
    assert_eq!(overridden(&project), ["a.last"]);
    project.adopt(&["--check"]).expect_success();
}

#[test]
fn calls_of_one_folder_change_hands_together() {
    let project =
        Project::with(&[("main.tf", &(local("a", "./m") + &local("b", "./m"))), ("m/main.tf", KEY)]);
    project
        .adopt(&["--only", "module.a"])
        .expect_success()
        .assert_says("the same block as module.a.aws_kms_key.k");
    project.assert_refused(&["--undo", "--only", "module.a"], "can only change hands together");
    project.adopt(&["--undo", "--only", "module.a", "--only", "module.b"]).expect_success();
    assert!(!project.has(&format!("m/{OVERRIDE}")));
}

#[test]
fn undo_takes_two_steps_and_a_plain_run_between_them_changes_nothing() {
    let project = three_modules();
    let original = project.files();
    project.adopt(&[]).expect_success();
    let warning = project.adopt(&["--undo", "--dry-run"]).expect_success();
    assert!(warning.stdout.starts_with("Warning: going back brings the faults back"), "{warning}");
    warning.assert_says("for each of these: module.c.aws_secretsmanager_secret_version.v");
    assert_eq!(overridden(&project).len(), 4);

    project.adopt(&["--undo"]).expect_success().assert_says("run `adopt --undo` again");
    project.adopt(&["--check"]).expect_success();
    assert!(overridden(&project).is_empty() && project.has(PROVIDERS) && project.has(GUARD));
    project.adopt(&["--undo"]).expect_success();
    assert_eq!(project.files(), original);
}

#[test]
fn a_part_can_be_handed_back_and_taken_again() {
    let project = three_modules();
    project.adopt(&[]).expect_success();
    project.adopt(&["--undo", "--only", "module.c"]).expect_success().assert_says("Warning: going back");
    project.adopt(&[]).expect_success();
    assert_eq!(overridden(&project), ["a.k", "ab.k"]);
    project.adopt(&["--only", "module.c.aws_secretsmanager_secret_version.v"]).expect_success();
    assert_eq!(overridden(&project), ["a.k", "ab.k", "c.v"]);
}

#[test]
fn the_last_step_does_not_strand_a_resource_of_the_users() {
    let project = Project::with(&[("main.tf", KEY), ("own.tf", "resource \"hardened_kms_key\" \"own\" {}")]);
    project.adopt(&[]).expect_success();
    project.adopt(&["--undo"]).expect_success();
    project.assert_refused(&["--undo"], "your own files give hardened_kms_key.own to this provider");
}

#[test]
fn a_lost_guard_does_not_make_undo_skip_its_warning() {
    let project = three_modules();
    project.adopt(&[]).expect_success();
    project.remove(GUARD);
    project
        .adopt(&["--undo"])
        .expect_success()
        .assert_says("Warning: going back")
        .assert_says("run `adopt --undo` again");
}

#[test]
fn a_broken_file_stops_neither_an_only_elsewhere_nor_undo() {
    let project = three_modules();
    let broken = || project.write(".terraform/modules/c/bad.tf", "\nlocals {{");
    broken();
    project.assert_refused(&[], "c/bad.tf:2");
    project.assert_refused(&["--only", "module.c"], "c/bad.tf:2");
    project.adopt(&["--only", "module.a"]).expect_success().assert_says("c/bad.tf:2");
    assert_eq!(overridden(&project), ["a.k"]);
    assert!(!project.code(GUARD).contains("= \"unreadable\""));

    project.remove(".terraform/modules/c/bad.tf");
    project.adopt(&["--all"]).expect_success();
    broken();
    project.adopt(&["--undo", "--only", "module.a"]).expect_success();
    project.assert_code(GUARD, "\".terraform/modules/c\" = \"unreadable\"");
    project.adopt(&["--undo"]).expect_success().assert_says("module.c.aws_kms_key.k");
    project.adopt(&["--undo"]).expect_success();
    assert!(project.files().values().all(|text| !text.contains("Generated by")));
}

#[test]
fn a_merge_conflict_in_the_guard_keeps_both_sides() {
    let project = three_modules();
    project.adopt(&["--only", "module.a"]).expect_success();
    let conflict = "<<<<<<< HEAD\n# take: module.a\n=======\n# take: module.c\n>>>>>>> theirs";
    project.edit(GUARD, "# take: module.a", conflict);
    project.adopt(&[]).expect_success();
    assert_eq!(overridden(&project), ["a.k", "c.k", "c.v"]);
    assert!(!project.read(GUARD).contains("<<<<"));
}
