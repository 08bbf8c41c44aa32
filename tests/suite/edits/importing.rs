//! An import alone never leads to a destroy, nor to an overwrite that nothing asked for.

use super::resources::{data_holders, is_active, parts};
use super::*;
use crate::rig::Action;

/// Imports on two forks, by an `import` block and by the command. Returns each fork with its next apply.
async fn import_both_ways(sim: &Sim, address: &str, id: &str) -> [(Sim, Report); 2] {
    let (mut by_block, mut by_command) = (sim.fork(), sim.fork());
    let first = by_block.import_block(address, id).apply().await;
    by_command.import(address, id).await.expect_success();
    let second = by_command.apply().await;
    [(by_block, first), (by_command, second)]
}

#[tokio::test(start_paused = true)]
async fn an_object_of_the_same_name_in_the_providers_region_is_not_deleted() {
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
    for mut holder in data_holders() {
        let arn = holder.apply_with(json!({})).await;
        let (case, (name, _, other)) = (holder.case(), holder.force_new);
        if holder.address == SECRET {
            holder.sim.aws.rotate_secret(DB, "theirs");
        }
        holder.sim.state_rm(holder.address);
        holder.sim.patch(holder.address, json!({name: other}));
        let [(sim, by_block), (_, by_command)] = import_both_ways(&holder.sim, holder.address, &arn).await;
        assert_no_writes(&sim.aws, &case);
        by_block.assert_error(name);
        by_command.assert_error(name);
    }
}

#[tokio::test(start_paused = true)]
async fn a_part_imported_from_the_wrong_target_is_not_destroyed() {
    // An alias changes its target in place, and the plan shows that.
    for part in parts().into_iter().filter(|part| part.ty != "hardened_kms_alias") {
        let (mut sim, arn) = part.applied().await;
        let (address, other) = (part.address(), part.create_target(&sim.aws, "app/other"));
        let id = sim.text(&format!("{address}.id"));
        sim.state_rm(&address);
        part.configure(&mut sim, &other);
        let [(sim, by_block), (_, by_command)] = import_both_ways(&sim, &address, &id).await;
        assert!((part.is_present)(&sim.aws, &arn), "{}:\n{by_block}", part.ty);
        assert_no_writes(&sim.aws, part.ty);
        by_block.assert_error(part.target);
        // The provider cannot tell this from an edit after an applied `import` block, so it replaces.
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
    for mut holder in data_holders() {
        let arn = holder.apply_with(json!({})).await;
        let (case, (name, _, other)) = (holder.case(), holder.force_new);
        holder.sim.state_rm(holder.address);
        for (mut sim, report) in import_both_ways(&holder.sim, holder.address, &arn).await {
            report.expect_success();
            sim.patch(holder.address, json!({name: other, "force_destroy": true}));
            sim.apply().await.assert_action(holder.address, Action::Replace);
            assert!(!is_active(&sim.aws, &arn), "{case}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_generated_password_is_not_written_after_an_import_until_its_version_changes() {
    const GENERATOR: &str = "ephemeral.hardened_secretsmanager_random_password.it";
    let generated = format!("${{{GENERATOR}.random_password}}");
    let uses = [
        (FIELDS, json!({"fields_wo": {"password": generated}}), "fields_wo_version"),
        (VERSION, json!({"secret_string_wo": {"password": generated}}), "secret_string_wo_version"),
    ];
    for (address, arguments, counter) in uses {
        let mut sim = with_secret(Some(r#"{"password":"in use"}"#));
        add_to_secret(&mut sim, address, arguments);
        sim.set(GENERATOR, json!({"exclude_punctuation": true})).patch(address, json!({counter: 1}));
        for (mut sim, report) in import_both_ways(&sim, address, DB).await {
            assert_eq!(live_members(&sim.aws)["password"], "in use", "{report}");
            report.expect_success();
            sim.plan().await.assert_empty();
            sim.patch(address, json!({counter: 2})).apply().await.expect_success();
            assert_ne!(live_members(&sim.aws)["password"], "in use");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn plain_fields_are_written_after_an_import() {
    let mut sim = with_secret(Some(r#"{"host":"old","password":"in use"}"#));
    add_to_secret(&mut sim, FIELDS, json!({"fields": {"host": "new"}}));
    for (sim, report) in import_both_ways(&sim, FIELDS, DB).await {
        report.expect_success();
        assert_eq!(live_members(&sim.aws), json!({"host": "new", "password": "in use"}));
    }
}

#[tokio::test(start_paused = true)]
async fn restoring_an_imported_previous_version_moves_the_label_or_says_why_not() {
    for value in [json!({}), json!({"secret_string": "good"})] {
        let mut sim = with_secret(Some("good"));
        sim.aws.rotate_secret(DB, "bad");
        add_to_secret(
            &mut sim,
            VERSION,
            json!({"version_stages": ["AWSCURRENT"], "on_external_change": "restore"}),
        );
        sim.patch(VERSION, value);
        for (sim, report) in import_both_ways(&sim, VERSION, "app/db|AWSPREVIOUS").await {
            let is_explained = report.errors.iter().any(|error| error.says("no value to write"));
            assert!(live_value(&sim.aws) == "good" || is_explained, "{report}");
        }
    }
}
