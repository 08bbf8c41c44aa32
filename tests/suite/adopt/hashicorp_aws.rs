//! Switches from the real hashicorp/aws and back. Each of its commands takes seconds, so this is one long test.

use std::collections::BTreeMap;

use super::estate::{self, IN_VAULT};
use super::project::Project;
use crate::rig::{Cli, Output};

const VERSION: &str = "module.platform.module.cluster.module.vault.aws_secretsmanager_secret_version.token";

#[track_caller]
fn apply_without_writes(project: &Project) -> Output {
    project.aws.take_calls();
    let output = project.apply_switch();
    let writes = Vec::from_iter(project.aws.writes().into_iter().map(|call| call.operation));
    assert!(writes.is_empty(), "expected no write: {writes:?}");
    output
}

both_clis! {
    fn an_estate_is_adopted_upgraded_and_handed_back(cli: Cli) {
        let project = Project::with_real_aws_provider(cli);
        estate::write(&project);
        project.tf("init").expect_success();
        project.tf("apply -auto-approve").expect_success();
        let theirs = project.owners();
        project.aws.in_region("us-west-2").rotate_secret("token", "older");
        project.aws.in_region("us-west-2").rotate_secret("token", "rotated");
        assert_eq!(project.aws.in_region("us-west-2").evict_versions("token").len(), 1);

        project.adopt(&[]).expect_success().assert_never_says("Staying");
        project.tf("init").expect_success();
        apply_without_writes(&project).assert_no_warnings();
        let mirrored = theirs.iter().map(|(address, owner)| (address.clone(), owner.replace("aws", "hardened")));
        assert_eq!(project.owners(), BTreeMap::from_iter(mirrored));
        assert_eq!(project.owners()[&format!("{IN_VAULT}.aws_kms_key.unseal")], "hardened.west");

        estate::upgrade(&project);
        project.tf("init").assert_error("adopt --before-download");
        project.adopt(&["--before-download"]).expect_success();
        project.get_adopt_init();
        project.tf("apply -auto-approve").expect_success().assert_says("1 added, 0 changed, 0 destroyed");
        assert_eq!(project.owners()[&format!("{IN_VAULT}.aws_kms_alias.unseal")], "hardened.west");

        let undo = project.adopt(&["--undo"]).expect_success().assert_says(&format!("{VERSION} (HAS BEEN ROTATED)"));
        assert!(undo.stdout.starts_with("Warning: going back"), "{undo}");
        project.adopt(&["--only", VERSION]).expect_success();
        project.tf("init").expect_success();
        apply_without_writes(&project);
        let ours = project.owners().into_iter().filter(|(_, owner)| owner.contains("hardened"));
        assert_eq!(Vec::from_iter(ours.map(|it| it.0)), [format!("{IN_VAULT}.aws_secretsmanager_secret_version.token")]);
        assert_eq!(project.aws.in_region("us-west-2").live_value("token").unwrap(), "rotated");
    }
}
