//! An import alone never leads to a destroy, nor to an overwrite that nothing asked for.

use super::subjects::{is_alive, parts, wholes};
use super::*;
use crate::rig::Action;

/// Imports by an `import` block, and on a fork by the command. Gives the apply that follows each.
async fn import_both_ways(sim: &Sim, address: &str, id: &str) -> [(Sim, Report); 2] {
    let (mut by_block, mut by_command) = (sim.fork(), sim.fork());
    let first = by_block.import_block(address, id).apply().await;
    by_command.import(address, id).await.expect_success();
    let second = by_command.apply().await;
    [(by_block, first), (by_command, second)]
}

#[tokio::test(start_paused = true)]
async fn a_namesake_in_the_providers_region_is_not_deleted() {
    for (address, id) in [(SECRET, DB), ("hardened_kms_alias.it", "alias/app")] {
        let mut sim = Sim::new();
        let mut key = String::new();
        for aws in [sim.aws.clone(), sim.aws.in_region(OTHER_REGION)] {
            create_secret(&aws, DB, Some("theirs"));
            key = create_key(&aws, json!({}));
            aws.kms("CreateAlias", json!({"AliasName": "alias/app", "TargetKeyId": key})).unwrap();
        }
        sim.set(address, json!({"name": id, "region": OTHER_REGION}));
        if address != SECRET {
            sim.patch(address, json!({"target_key_id": key}));
        }
        let right_id = format!("{id}@{OTHER_REGION}");
        for (sim, report) in import_both_ways(&sim, address, id).await {
            assert_no_writes(&sim.aws, address);
            report.assert_error(&right_id);
        }
        sim.import_block(address, &right_id).apply().await.expect_success();
        assert_no_writes(&sim.aws, address);
    }
}

#[tokio::test(start_paused = true)]
async fn a_primary_key_is_not_deleted_for_having_the_id_of_its_replica() {
    let mut sim = Sim::new();
    let arn = create_key(&sim.aws, json!({"MultiRegion": true}));
    let id = arn.rsplit('/').next().unwrap();
    sim.set(KEY, json!({"multi_region": true, "region": OTHER_REGION}));
    for (sim, report) in import_both_ways(&sim, KEY, id).await {
        assert_no_writes(&sim.aws, KEY);
        report.assert_error(&format!("{id}@{OTHER_REGION}"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_or_secret_that_differs_from_its_block_is_not_replaced() {
    for mut whole in wholes() {
        let arn = whole.apply_with(json!({})).await;
        let (case, (name, _, other)) = (whole.case(), whole.fixed);
        if whole.address == SECRET {
            whole.sim.aws.rotate_secret(DB, "theirs");
        }
        whole.sim.state_rm(whole.address);
        whole.sim.patch(whole.address, json!({name: other}));
        let [(sim, by_block), (_, by_command)] = import_both_ways(&whole.sim, whole.address, &arn).await;
        assert_no_writes(&sim.aws, &case);
        by_block.assert_error(name);
        by_command.assert_error(name);
    }
}

#[tokio::test(start_paused = true)]
async fn a_part_of_another_target_than_its_block_names_is_not_destroyed() {
    // An alias changes its target in place, and the plan shows that.
    for part in parts().into_iter().filter(|part| part.ty != "hardened_kms_alias") {
        let (mut sim, arn) = part.applied().await;
        let (address, other) = (part.address(), part.create_target(&sim.aws, "app/other"));
        let id = sim.text(&format!("{address}.id"));
        sim.state_rm(&address);
        part.configure(&mut sim, &other);
        let [(sim, by_block), (_, by_command)] = import_both_ways(&sim, &address, &id).await;
        assert!((part.is_on)(&sim.aws, &arn), "{}:\n{by_block}", part.ty);
        assert_no_writes(&sim.aws, part.ty);
        by_block.assert_error(part.target);
        // To a provider, this is the same as an edit after an applied `import` block.
        by_command.assert_action(&address, Action::Replace);
    }
}

#[tokio::test(start_paused = true)]
async fn an_argument_that_the_block_leaves_out_replaces_nothing() {
    let mut sim = Sim::new();
    let arn = create_key(&sim.aws, json!({"KeySpec": "RSA_2048"}));
    for (sim, report) in import_both_ways(sim.set(KEY, json!({})), KEY, &arn).await {
        assert_no_writes(&sim.aws, KEY);
        report.assert_error("customer_master_key_spec");
    }
}

#[tokio::test(start_paused = true)]
async fn a_later_edit_still_replaces() {
    for mut whole in wholes() {
        let arn = whole.apply_with(json!({})).await;
        let (case, (name, _, other)) = (whole.case(), whole.fixed);
        whole.sim.state_rm(whole.address);
        for (mut sim, report) in import_both_ways(&whole.sim, whole.address, &arn).await {
            report.expect_success();
            sim.patch(whole.address, json!({name: other, "force_destroy": true}));
            sim.apply().await.assert_action(whole.address, Action::Replace);
            assert!(!is_alive(&sim.aws, &arn), "{case}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_generated_password_is_only_recorded() {
    const GENERATOR: &str = "ephemeral.hardened_secretsmanager_random_password.it";
    let generated = format!("${{{GENERATOR}.random_password}}");
    let uses = [
        (FIELDS, json!({"fields_wo": {"password": generated}}), "fields_wo_version"),
        (VERSION, json!({"secret_string_wo": {"password": generated}}), "secret_string_wo_version"),
    ];
    for (address, arguments, counter) in uses {
        let mut sim = with_secret(Some(r#"{"password":"in use"}"#));
        add(&mut sim, address, arguments);
        sim.set(GENERATOR, json!({"exclude_punctuation": true})).patch(address, json!({counter: 1}));
        for (mut sim, report) in import_both_ways(&sim, address, DB).await {
            assert_eq!(members(&sim.aws)["password"], "in use", "{report}");
            report.expect_success();
            sim.plan().await.assert_empty();
            sim.patch(address, json!({counter: 2})).apply().await.expect_success();
            assert_ne!(members(&sim.aws)["password"], "in use");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn plain_fields_are_written_after_an_import() {
    let mut sim = with_secret(Some(r#"{"host":"old","password":"in use"}"#));
    add(&mut sim, FIELDS, json!({"fields": {"host": "new"}}));
    for (sim, report) in import_both_ways(&sim, FIELDS, DB).await {
        report.expect_success();
        assert_eq!(members(&sim.aws), json!({"host": "new", "password": "in use"}));
    }
}

#[tokio::test(start_paused = true)]
async fn restoring_an_imported_previous_version_moves_the_label_or_says_why_not() {
    for value in [json!({}), json!({"secret_string": "good"})] {
        let mut sim = with_secret(Some("good"));
        sim.aws.rotate_secret(DB, "bad");
        add(&mut sim, VERSION, json!({"version_stages": ["AWSCURRENT"], "on_external_change": "restore"}));
        sim.patch(VERSION, value);
        for (sim, report) in import_both_ways(&sim, VERSION, "app/db|AWSPREVIOUS").await {
            let is_explained = report.errors.iter().any(|error| error.says("no value to write"));
            assert!(live(&sim.aws) == "good" || is_explained, "{report}");
        }
    }
}
