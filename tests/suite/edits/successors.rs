//! When a block is renamed or replaced, the old and the new resource can manage the same object in AWS.
//! Destroying the old one must leave what the new one has claimed, whichever core runs first.

use aws_standin::{Fault, When};

use super::resources::{data_holders, is_active, parts, schedule_deletion};
use super::*;
use crate::rig::{Action, Cli, Workspace};

#[tokio::test(start_paused = true)]
async fn a_part_that_is_renamed_without_moved_is_there_afterwards() {
    for part in parts() {
        let (mut sim, arn) = part.applied().await;
        let plan = sim.rename(&part.address(), &format!("{}.renamed", part.ty)).plan().await;
        part.assert_survives_every_order(&sim, &plan, &arn, 12).await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_configured_policy_stays_when_the_destroys_write_would_land_last() {
    for part in parts().into_iter().filter(|part| part.ty.ends_with("_policy")) {
        for slow_call in 1..=4 {
            let (mut sim, arn) = part.applied().await;
            let plan = sim.rename(&part.address(), &format!("{}.renamed", part.ty)).plan().await;
            // A throttled call is retried after a pause, so the other resource's calls overtake it.
            sim.aws.inject(When::nth_call(slow_call), Fault::Throttled);
            sim.apply_plan(&plan).await.expect_success();
            assert!((part.is_present)(&sim.aws, &arn), "{} with call {slow_call} slow", part.ty);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn renamed_fields_keep_the_members_of_others() {
    for form in plain_and_write_only(json!({"host": "db", "port": "5432"})) {
        let mut sim = with_secret(Some("{}"));
        add_to_secret(&mut sim, FIELDS, form);
        converge(&mut sim).await;
        rotate_member(&sim.aws, "password", "rotated");
        let plan = sim.rename(FIELDS, "hardened_secretsmanager_secret_fields.renamed").plan().await;
        for (sim, report) in sim.apply_in_every_order(&plan).await {
            report.expect_success();
            let expected = json!({"host": "db", "port": "5432", "password": "rotated"});
            assert_eq!(live_members(&sim.aws), expected, "{:?}", sim.order);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_object_that_its_replacement_restored_is_not_deleted() {
    // Replacing a primary key always creates a different key, so there is nothing to restore.
    for mut holder in data_holders().into_iter().filter(|holder| holder.address != KEY) {
        let address = holder.address;
        if address == SECRET {
            holder.sim.patch(address, json!({"recovery_window_in_days": 0}));
        }
        holder.sim.create_before_destroy(address);
        let arn = holder.apply_with(json!({"restore_if_deleted": true})).await;
        schedule_deletion(&holder.sim.aws, &arn);
        let report = holder.sim.replace(address).await;
        assert!(is_active(&holder.sim.aws, &arn), "{address}:\n{report}");
        report.expect_success();
        holder.sim.plan().await.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn a_deposed_part_takes_nothing_from_its_successor() {
    const BLOCKER: &str = "hardened_kms_key.blocker";
    // Alias names are unique, so a deposed alias and its successor cannot both exist.
    for part in parts().into_iter().filter(|part| part.ty != "hardened_kms_alias") {
        let (mut sim, arn) = part.applied().await;
        let (address, deposed) = (part.address(), format!("{} (deposed 1)", part.address()));
        sim.create_before_destroy(&address).set(BLOCKER, json!({"depends_on": [address]}));
        sim.aws.inject(When::always("CreateKey"), Fault::Denied);
        assert_refused(&sim.replace(&address).await, part.ty);

        let plan = sim.remove(BLOCKER).plan().await;
        sim.apply_plan(plan.assert_action(&deposed, Action::Delete)).await.expect_success();
        assert!((part.is_present)(&sim.aws, &arn), "{} is gone", part.ty);
        sim.plan().await.assert_empty();
    }
}

const TARGETS: &str = r#"
    resource "hardened_kms_key" "it" {}
    resource "hardened_secretsmanager_secret" "it" { name = "db" }
    resource "hardened_secretsmanager_secret" "json" { name = "json" }
    resource "terraform_data" "round" { input = "one" }
    locals {
      policy = jsonencode({ Version = "2012-10-17", Statement = [{
        Sid = "Own", Effect = "Allow", Action = "*", Resource = "*", Principal = { AWS = "111122223333" }
      }] })
    }
"#;

const PART_BLOCKS: [(&str, &str); 6] = [
    ("kms_key_policy", "key_id = hardened_kms_key.it.id\n policy = local.policy"),
    (
        "kms_grant",
        r#"key_id = hardened_kms_key.it.id
           name = "app"
           grantee_principal = "arn:aws:iam::111122223333:role/app"
           operations = ["Decrypt"]"#,
    ),
    (
        "secretsmanager_secret_policy",
        "secret_arn = hardened_secretsmanager_secret.it.id\n policy = local.policy",
    ),
    (
        "secretsmanager_secret_version",
        r#"secret_id = hardened_secretsmanager_secret.it.id
           secret_string = "value"
           version_stages = ["AWSCURRENT", "app"]"#,
    ),
    (
        "secretsmanager_secret_fields",
        r#"secret_id = hardened_secretsmanager_secret.json.id
           fields = { host = "db" }"#,
    ),
    (
        "secretsmanager_secret_rotation",
        r#"secret_id = hardened_secretsmanager_secret_version.it.secret_arn
           rotation_lambda_arn = "arn:aws:lambda:us-east-1:111122223333:function:rotate"
           rotate_immediately = false
           rotation_rules { automatically_after_days = 7 }"#,
    ),
];

fn replace_each_part(cli: Cli) {
    let ws = Workspace::new(cli);
    let lifecycle =
        "lifecycle {\n create_before_destroy = true\n replace_triggered_by = [terraform_data.round]\n}";
    let block = |(kind, body)| format!("resource \"hardened_{kind}\" \"it\" {{\n{body}\n{lifecycle}\n}}\n");
    ws.config(&format!("{TARGETS}{}", PART_BLOCKS.map(block).concat()));
    ws.apply().expect_success();

    ws.edit("main.tf", "\"one\"", "\"two\"");
    ws.apply().expect_success().assert_says("6 added, 1 changed, 6 destroyed");
    ws.plan().assert_empty();
    assert_eq!(ws.aws.live_value("json").as_deref(), Some(r#"{"host":"db"}"#));
    let labelled = ws.aws.secrets("GetSecretValue", json!({"SecretId": "db", "VersionStage": "app"}));
    assert_eq!(labelled.unwrap()["SecretString"], "value");
}

both_clis! {
    fn create_before_destroy_keeps_what_the_replacement_has_taken_over(cli: Cli) {
        replace_each_part(cli);
    }
}
