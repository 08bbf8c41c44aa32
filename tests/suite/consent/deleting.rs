//! A resource that holds data is deleted only on request, and every kind of request works.

use aws_standin::{Fault, When};

use super::*;
use crate::edits::FIELDS;
use crate::rig::{Action, Stored};

fn renamed(address: &str, name: &str) -> String {
    address.replace(".it", &format!(".{name}"))
}

#[tokio::test(start_paused = true)]
async fn a_removed_block_is_refused_at_plan_and_the_error_lists_the_options() {
    for (DataHolder { mut sim, address, .. }, arn) in applied_data_holders().await {
        let plan = sim.remove(address).plan().await;
        for fragment in [NOT_REQUESTED, "moved {", "removed {", "force_destroy", "-refresh=false"] {
            plan.assert_error(fragment);
        }
        plan.assert_error(&format!("\n  allow_destroy = [{arn:?}]"));
        sim.provider(json!({"safeguards": {"allow_destroy": [arn]}})).apply().await.expect_success();
        assert!(!is_active(&sim.aws, &arn), "{address}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_renamed_block_is_refused_at_plan_in_either_order_and_without_a_refresh() {
    for (holder, _) in applied_data_holders().await {
        for (name, parallelism) in [("before", 1), ("later", 1), ("later", 10)] {
            let mut sim = holder.sim.fork();
            sim.rename(holder.address, &renamed(holder.address, name)).parallelism = parallelism;
            sim.plan().await.assert_error(NOT_REQUESTED);
            sim.plan_with(&without_refresh()).await.assert_error(NOT_REQUESTED);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn refusals_that_another_resource_reports_name_only_their_own_objects() {
    let mut sim = Sim::new();
    let addresses = ["a", "b", "z"].map(|name| format!("hardened_kms_key.{name}"));
    for address in &addresses {
        sim.set(address, json!({}));
    }
    sim.apply().await.expect_success();
    let [a, b, kept] = addresses.each_ref().map(|address| sim.text(&format!("{address}.id")));
    sim.remove(&addresses[0]).remove(&addresses[1]).parallelism = 1;
    let plan = sim.plan_with(&without_refresh()).await;
    plan.assert_error(&a).assert_error(&b);
    assert!(plan.errors.iter().all(|error| !format!("{error:?}").contains(&kept)), "{plan}");
}

#[tokio::test(start_paused = true)]
async fn a_rename_with_moved_plans_nothing() {
    for (DataHolder { mut sim, address, .. }, _) in applied_data_holders().await {
        sim.moved(address, &renamed(address, "new")).await.expect_success();
        sim.plan().await.assert_empty().assert_no_warnings();
    }
}

#[tokio::test(start_paused = true)]
async fn a_changed_argument_is_refused_at_plan_until_force_destroy_is_configured() {
    for creates_first in [false, true] {
        for (DataHolder { mut sim, address, force_new: (name, _, other) }, arn) in
            applied_data_holders().await
        {
            sim.patch(address, json!({name: other, "lifecycle": {"create_before_destroy": creates_first}}));
            sim.plan().await.assert_error(NOT_REQUESTED).assert_error(name);
            let plan = sim.patch(address, json!({"force_destroy": true})).plan().await;
            sim.apply_plan(plan.assert_action(address, Action::Replace)).await.expect_success();
            assert!(!is_active(&sim.aws, &arn), "{address}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_changed_argument_is_refused_in_the_first_apply_after_an_import() {
    for (DataHolder { mut sim, address, force_new: (name, _, other) }, arn) in applied_data_holders().await {
        sim.state_rm(address);
        sim.import(address, &arn).await.expect_success();
        sim.patch(address, json!({name: other})).plan().await.assert_error(NOT_REQUESTED);
    }
}

#[tokio::test(start_paused = true)]
async fn a_taint_deletes_nothing_and_the_error_says_to_untaint() {
    for creates_first in [false, true] {
        for (DataHolder { mut sim, address, .. }, arn) in applied_data_holders().await {
            sim.patch(address, json!({"lifecycle": {"create_before_destroy": creates_first}})).taint(address);
            let report = sim.apply().await;
            assert!(is_active(&sim.aws, &arn) && !report.errors.is_empty(), "{address}:\n{report}");
            if !creates_first {
                report.assert_error("terraform untaint");
                sim.untaint(address);
                sim.plan().await.assert_empty();
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn destroy_needs_no_consent_however_it_is_run() {
    for (holder, arn) in applied_data_holders().await {
        let destroy = Options { mode: PlanMode::Destroy, ..Options::default() };
        let targeted = Options { targets: vec![holder.address.to_owned()], ..destroy.clone() };
        for options in [Options { skip_refresh: true, ..destroy.clone() }, targeted, destroy] {
            for is_tainted in [false, true] {
                let mut sim = holder.sim.fork();
                if is_tainted {
                    sim.taint(holder.address);
                }
                let plan = sim.plan_with(&options).await;
                sim.move_to_another_machine().apply_plan(&plan).await.expect_success();
                assert!(!is_active(&sim.aws, &arn), "{} with {options:?}", holder.address);
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn replace_needs_no_consent() {
    for (holder, arn) in
        applied_data_holders().await.into_iter().filter(|(it, _)| !it.address.contains("replica"))
    {
        let mut sim = holder.sim.fork();
        let plan = sim.plan_replace(holder.address).await;
        sim.move_to_another_machine().apply_plan(&plan).await.expect_success();
        assert!(!is_active(&sim.aws, &arn), "{}", holder.address);
    }
}

#[tokio::test(start_paused = true)]
async fn replace_under_create_before_destroy_is_consent_only_in_the_folder_of_its_plan() {
    let mut sim = Sim::new();
    converge(sim.set(KEY, json!({})).create_before_destroy(KEY)).await;
    let (arn, plan) = (sim.text(&format!("{KEY}.arn")), sim.plan_replace(KEY).await);
    let mut elsewhere = sim.fork();
    elsewhere.move_to_another_machine().apply_plan(&plan).await.assert_error("allow_destroy");
    assert!(is_active(&elsewhere.aws, &arn));
    sim.apply_plan(&plan).await.expect_success();
    assert!(!is_active(&sim.aws, &arn));
}

#[tokio::test(start_paused = true)]
async fn a_replace_that_was_only_planned_is_no_consent_later() {
    for (DataHolder { mut sim, address, .. }, arn) in applied_data_holders().await {
        sim.create_before_destroy(address).plan_replace(address).await.expect_success();
        let mut tainted = sim.fork();
        tainted.taint(address);
        assert!(!tainted.apply().await.errors.is_empty() && is_active(&tainted.aws, &arn), "{address}");
        sim.rename(address, &renamed(address, "new"))
            .plan_with(&without_refresh())
            .await
            .assert_error(NOT_REQUESTED);
    }
}

#[tokio::test(start_paused = true)]
async fn applied_force_destroy_deletes_a_removed_block_unless_it_is_protected() {
    for (mut holder, arn) in applied_data_holders().await {
        let mut everywhere = holder.sim.fork();
        everywhere.provider(json!({"safeguards": {"force_destroy": true, "deletion_protection": true}}));
        everywhere.remove(holder.address).plan().await.assert_error("deletion_protection");
        everywhere.provider(json!({"safeguards": {"force_destroy": true}})).apply().await.expect_success();
        assert!(!is_active(&everywhere.aws, &arn), "{}", holder.address);

        holder.apply_with(json!({"force_destroy": true, "deletion_protection": true})).await;
        holder.sim.fork().remove(holder.address).plan().await.assert_error("deletion_protection");
        holder.apply_with(json!({"deletion_protection": false})).await;
        holder.sim.remove(holder.address).apply().await.expect_success();
        assert!(!is_active(&holder.sim.aws, &arn), "{}", holder.address);
    }
}

async fn secret_with(part: Option<(&str, Json)>) -> (Sim, String) {
    let mut sim = Sim::new();
    sim.set(SECRET, json!({"name": DB, "recovery_window_in_days": 0}));
    if let Some((address, arguments)) = part {
        sim.set(address, arguments).patch(address, json!({"secret_id": arn_of(SECRET)}));
    }
    converge(&mut sim).await;
    let arn = sim.text(&format!("{SECRET}.arn"));
    (sim, arn)
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_is_empty_or_plain_is_removed_and_renamed_in_one_apply() {
    let plain = [(VERSION, json!({"secret_string": "ours"})), (FIELDS, json!({"fields": {"host": "db"}}))];
    for part in plain.into_iter().map(Some).chain([None]) {
        let (sim, arn) = secret_with(part.clone()).await;
        let [mut removed, mut new_name, mut new_block] = [(); 3].map(|()| sim.fork());
        removed.clear();
        new_name.patch(SECRET, json!({"name": "app/new"}));
        new_block.patch(SECRET, json!({"name": "app/new"})).rename(SECRET, &renamed(SECRET, "new"));
        for (mut edited, has_value) in
            [(removed, false), (new_name, part.is_some()), (new_block, part.is_some())]
        {
            edited.apply().await.expect_success();
            assert!(!is_active(&edited.aws, &arn));
            assert_eq!(edited.aws.live_value("app/new").is_some(), has_value, "{part:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_only_value_or_one_from_another_provider_counts_as_data() {
    let hidden = [
        (VERSION, json!({"secret_string_wo": "ours", "secret_string_wo_version": 1})),
        (FIELDS, json!({"fields_wo": {"password": "ours"}, "fields_wo_version": 1})),
    ];
    for part in hidden {
        secret_with(Some(part)).await.0.clear().plan().await.assert_error(NOT_REQUESTED);
    }
    let mut sim = Sim::new();
    let arn = create_secret(&sim.aws, DB, Some("written by another provider"));
    sim.load(SECRET, Stored::foreign(json!({"id": arn, "arn": arn, "name": DB})));
    sim.plan().await.assert_error(NOT_REQUESTED);
}

#[tokio::test(start_paused = true)]
async fn a_value_that_arrives_after_the_plan_stops_the_delete() {
    for options in [Options::default(), without_refresh()] {
        let (mut sim, arn) = secret_with(None).await;
        let plan = sim.remove(SECRET).set("hardened_kms_key.later", json!({})).plan_with(&options).await;
        sim.aws.rotate_secret(DB, "rotated");
        sim.aws.inject(When::next("DescribeSecret"), Fault::StaleRead);
        sim.apply_plan(plan.expect_success()).await.assert_error(NOT_REQUESTED);
        assert!(is_active(&sim.aws, &arn));
    }
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_cannot_be_described_counts_as_holding_data() {
    let (mut sim, arn) = secret_with(None).await;
    let plan = sim.remove(SECRET).plan().await;
    sim.aws.deny("secretsmanager:DescribeSecret");
    sim.apply_plan(plan.expect_success()).await.assert_error(NOT_REQUESTED).assert_error("DescribeSecret");
    assert!(is_active(&sim.aws, &arn));
}

#[tokio::test(start_paused = true)]
async fn an_object_that_someone_restores_after_the_plan_is_not_deleted() {
    for (DataHolder { mut sim, address, .. }, arn) in applied_data_holders().await {
        schedule_deletion(&sim.aws, &arn);
        let (plan, home) =
            (sim.remove(address).plan().await, sim.aws.in_region(arn.split(':').nth(3).unwrap()));
        match address {
            SECRET => home.secrets("RestoreSecret", json!({"SecretId": arn})).unwrap(),
            _ => home.kms("CancelKeyDeletion", json!({"KeyId": arn})).unwrap(),
        };
        sim.apply_plan(plan.expect_success()).await.assert_error("restored it since");
        assert_eq!(sim.aws.writes(), [], "{address}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_recovery_window_that_someone_else_chose_is_never_shortened() {
    for is_before_the_plan in [true, false] {
        let (mut sim, arn) = secret_with(None).await;
        let mut plan = sim.plan_destroy().await;
        schedule_deletion(&sim.aws, &arn);
        if is_before_the_plan {
            plan = sim.plan_destroy().await;
        }
        sim.apply_plan(&plan).await.expect_success();
        sim.aws.secrets("RestoreSecret", json!({"SecretId": arn})).unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_ciphertext_of_a_write_only_plaintext_is_replaced_only_by_its_counter_or_replace() {
    const CIPHERTEXT: &str = "hardened_kms_ciphertext.it";
    let mut sim = Sim::new();
    let [first, second] = [(); 2].map(|()| create_key(&sim.aws, json!({})));
    converge(
        sim.set(CIPHERTEXT, json!({"key_id": first, "plaintext_wo": "one", "plaintext_wo_version": "1"})),
    )
    .await;
    let to_plain = json!({"plaintext": "two", "plaintext_wo": null, "plaintext_wo_version": null});
    for edit in [json!({"key_id": second}), json!({"context": {"a": "b"}}), to_plain] {
        sim.fork().patch(CIPHERTEXT, edit).plan().await.assert_error("the only copy");
    }
    sim.fork().rename(CIPHERTEXT, "hardened_kms_ciphertext.new").plan().await.assert_error("the only copy");
    sim.fork().replace(CIPHERTEXT).await.assert_action(CIPHERTEXT, Action::Replace);
    sim.fork().destroy().await.expect_success();
    sim.patch(CIPHERTEXT, json!({"plaintext_wo_version": "2"}))
        .apply()
        .await
        .assert_action(CIPHERTEXT, Action::Replace);
}

#[tokio::test(start_paused = true)]
async fn an_idle_secret_with_fields_is_destroyed_despite_protect_if_used_within_days() {
    let mut sim = Sim::new();
    sim.set(SECRET, json!({"name": DB})).provider(json!({"safeguards": {"protect_if_used_within_days": 7}}));
    converge(sim.set(FIELDS, json!({"secret_id": arn_of(SECRET), "fields": {"host": "db"}}))).await;
    tokio::time::sleep(std::time::Duration::from_hours(24 * 10)).await;
    let arn = sim.text(&format!("{SECRET}.arn"));
    sim.destroy().await.expect_success();
    assert!(!is_active(&sim.aws, &arn));
}

#[tokio::test(start_paused = true)]
async fn a_removed_block_is_refused_while_the_provider_block_is_unknown() {
    for (DataHolder { mut sim, address, .. }, _) in applied_data_holders().await {
        sim.provider(json!({"access_key": crate::rig::unknown("AKIDTEST")}));
        sim.remove(address).plan().await.assert_error(NOT_REQUESTED);
    }
}

#[tokio::test(start_paused = true)]
async fn a_plain_secret_whose_block_is_renamed_or_tainted_is_there_afterwards() {
    for window in [0, 30] {
        let (mut sim, _) = secret_with(Some((VERSION, json!({"secret_string": "ours"})))).await;
        converge(sim.patch(SECRET, json!({"recovery_window_in_days": window}))).await;
        let mut tainted = sim.fork();
        tainted.taint(SECRET);
        sim.rename(SECRET, &renamed(SECRET, "new"));
        for sim in [sim, tainted] {
            for (sim, report) in sim.apply_in_every_order(&sim.plan().await).await {
                report.expect_success();
                assert_eq!(sim.aws.live_value(DB).as_deref(), Some("ours"), "{:?}", sim.order);
                sim.plan().await.assert_empty();
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn protection_that_is_only_configured_refuses_destroy() {
    for (DataHolder { mut sim, address, .. }, _) in applied_data_holders().await {
        sim.patch(address, json!({"deletion_protection": true}))
            .plan_destroy()
            .await
            .assert_error("deletion_protection");
    }
}
