//! A destroy leaves what a successor has claimed, whichever of the two core runs first.

use aws_standin::{Fault, When};

use super::subjects::{is_alive, parts, schedule_deletion, wholes};
use super::*;
use crate::rig::{Action, Order};

#[tokio::test(start_paused = true)]
async fn a_part_that_is_renamed_without_moved_is_there_afterwards() {
    for part in parts() {
        let (mut sim, arn) = part.applied().await;
        let plan = sim.rename(&part.address(), &format!("{}.renamed", part.ty)).plan().await;
        for order in plan.expect_success().orders().into_iter().chain((0..12).map(Order::Shuffled)) {
            let mut sim = sim.fork();
            sim.order = order;
            let report = sim.apply_plan(&plan).await;
            assert!((part.is_on)(&sim.aws, &arn), "{} is gone after {:?}:\n{report}", part.ty, sim.order);
            report.expect_success();
            sim.plan().await.assert_empty();
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_configured_policy_stays_when_the_destroys_write_would_land_last() {
    for part in parts().into_iter().filter(|part| part.ty.ends_with("_policy")) {
        for slow_call in 1..=4 {
            let (mut sim, arn) = part.applied().await;
            let plan = sim.rename(&part.address(), &format!("{}.renamed", part.ty)).plan().await;
            // A throttled call is sent again after a pause, and so overtaken.
            sim.aws.inject(When::nth_call(slow_call), Fault::Throttled);
            sim.apply_plan(&plan).await.expect_success();
            assert!((part.is_on)(&sim.aws, &arn), "{} with call {slow_call} slow", part.ty);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn renamed_fields_keep_the_members_of_others() {
    for form in both_forms(json!({"host": "db", "port": "5432"})) {
        let mut sim = with_secret(Some("{}"));
        add(&mut sim, FIELDS, form);
        settle(&mut sim).await;
        rotate_member(&sim.aws, "password", "rotated");
        let plan = sim.rename(FIELDS, "hardened_secretsmanager_secret_fields.renamed").plan().await;
        for (sim, report) in sim.apply_in_every_order(&plan).await {
            report.expect_success();
            let expected = json!({"host": "db", "port": "5432", "password": "rotated"});
            assert_eq!(members(&sim.aws), expected, "{:?}", sim.order);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_replacement_has_restored_stays() {
    // A new primary key is another key, so it restores nothing.
    for mut whole in wholes().into_iter().filter(|whole| whole.address != KEY) {
        let address = whole.address;
        if address == SECRET {
            whole.sim.patch(address, json!({"recovery_window_in_days": 0}));
        }
        whole.sim.create_before_destroy(address);
        let arn = whole.apply_with(json!({"restore_if_deleted": true})).await;
        schedule_deletion(&whole.sim.aws, &arn);
        let report = whole.sim.replace(address).await;
        assert!(is_alive(&whole.sim.aws, &arn), "{address}:\n{report}");
        report.expect_success();
        whole.sim.plan().await.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn a_deposed_part_takes_nothing_from_its_successor() {
    const BLOCKER: &str = "hardened_kms_key.blocker";
    // No two aliases share a name, so an alias is never deposed beside itself.
    for part in parts().into_iter().filter(|part| part.ty != "hardened_kms_alias") {
        let (mut sim, arn) = part.applied().await;
        let (address, deposed) = (part.address(), format!("{} (deposed 1)", part.address()));
        sim.create_before_destroy(&address).set(BLOCKER, json!({"depends_on": [address]}));
        sim.aws.inject(When::always("CreateKey"), Fault::Denied);
        assert_refused(&sim.replace(&address).await, part.ty);

        let plan = sim.remove(BLOCKER).plan().await;
        sim.apply_plan(plan.assert_action(&deposed, Action::Delete)).await.expect_success();
        assert!((part.is_on)(&sim.aws, &arn), "{} is gone", part.ty);
        sim.plan().await.assert_empty();
    }
}
