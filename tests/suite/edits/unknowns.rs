//! An argument that is unknown at plan does not count as changed, so it forces no replacement. If it turns out
//! to differ, the apply stops.

use super::resources::{data_holders, is_active, parts};
use super::*;
use crate::rig::{Action, unknown};

#[tokio::test(start_paused = true)]
async fn a_target_that_turns_out_the_same_writes_nothing() {
    for part in parts() {
        let (mut sim, arn) = part.applied().await;
        if !part.targets_a_key() {
            sim.aws.rotate_secret(DB, r#"{"host":"db","password":"rotated"}"#);
        }
        sim.patch(&part.address(), json!({part.target: unknown(arn.as_str())}))
            .apply()
            .await
            .expect_success();
        assert_no_writes(&sim.aws, part.ty);
        sim.patch(&part.address(), json!({part.target: arn})).plan().await.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn a_region_that_turns_out_the_same_writes_nothing() {
    for part in parts() {
        let (mut sim, _) = part.applied().await;
        sim.patch(&part.address(), json!({"region": unknown("us-east-1")})).apply().await.expect_success();
        assert_no_writes(&sim.aws, part.ty);
    }
}

#[tokio::test(start_paused = true)]
async fn a_secret_id_that_is_read_at_apply_leaves_the_rotated_value() {
    const LOOKUP: &str = "data.hardened_secretsmanager_secret.it";
    let uses = [
        (VERSION, json!({"secret_string": r#"{"password":"first"}"#})),
        (VERSION, json!({"secret_string": r#"{"password":"first"}"#, "overwrite_existing": true})),
        (FIELDS, json!({"fields_wo": {"password": "first"}, "fields_wo_version": 1})),
    ];
    for (address, arguments) in uses {
        let mut sim = Sim::new();
        sim.set(SECRET, json!({"name": DB})).set(LOOKUP, json!({"name": DB, "depends_on": [SECRET]}));
        sim.set(address, arguments).patch(address, json!({"secret_id": format!("${{{LOOKUP}.arn}}")}));
        converge(&mut sim).await;
        rotate_member(&sim.aws, "password", "rotated");
        sim.patch(SECRET, json!({"description": "defers the lookup"})).apply().await.expect_success();
        assert_eq!(live_members(&sim.aws)["password"], "rotated", "{address}");
        assert_eq!(sim.aws.count("PutSecretValue"), 0, "{address}");
        sim.plan().await.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn an_unknown_argument_that_turns_out_the_same_is_an_update_without_writes() {
    for mut holder in data_holders() {
        let arn = holder.apply_with(json!({})).await;
        let (case, (name, same, _)) = (holder.case(), holder.force_new);
        holder.sim.patch(holder.address, json!({name: unknown(same)}));
        holder.sim.apply().await.assert_action(holder.address, Action::Update);
        assert_no_writes(&holder.sim.aws, &case);
        assert_eq!(holder.sim.state(holder.address)["arn"], arn, "{case}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_unknown_argument_that_turns_out_different_stops_the_apply() {
    for mut holder in data_holders() {
        let arn = holder.apply_with(json!({"force_destroy": true})).await;
        let (case, (name, _, other)) = (holder.case(), holder.force_new);
        let plan = holder.sim.patch(holder.address, json!({name: unknown(other.clone())})).plan().await;
        holder.sim.apply_plan(plan.expect_success()).await.assert_error("has turned out to differ");
        assert_no_writes(&holder.sim.aws, &case);
        assert!(is_active(&holder.sim.aws, &arn), "{case}");
        holder
            .sim
            .patch(holder.address, json!({name: other}))
            .plan()
            .await
            .assert_action(holder.address, Action::Replace);
    }
}

#[tokio::test(start_paused = true)]
async fn a_target_that_turns_out_different_stops_the_apply_and_the_next_plan_replaces() {
    // An alias changes its target in place.
    for part in parts().into_iter().filter(|part| part.ty != "hardened_kms_alias") {
        let (mut sim, old) = part.applied().await;
        let (address, new) = (part.address(), part.create_target(&sim.aws, "app/other"));
        sim.patch(&address, json!({part.target: unknown(new.as_str())}))
            .apply()
            .await
            .assert_error("Plan again");
        assert_no_writes(&sim.aws, part.ty);
        let plan = sim.patch(&address, json!({part.target: new})).plan_without_refresh().await;
        sim.apply_plan(plan.assert_action(&address, Action::Replace)).await.expect_success();
        assert_eq!(
            [&old, &new].map(|arn| (part.is_present)(&sim.aws, arn)),
            [part.is_write_only(), true],
            "{}",
            part.ty
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_part_moves_to_the_replacement_of_its_key_or_secret_in_one_apply() {
    for part in parts() {
        for is_tainted in [false, true] {
            let (mut sim, holder) = (Sim::new(), if part.targets_a_key() { KEY } else { SECRET });
            part.configure(sim.set(holder, json!({"force_destroy": true})), &format!("${{{holder}.arn}}"));
            converge(&mut sim).await;
            if is_tainted {
                sim.taint(holder);
            }
            let plan = if is_tainted { sim.plan().await } else { sim.plan_replace(holder).await };
            sim.move_to_another_machine().apply_plan(&plan).await.expect_success();
            assert!((part.is_present)(&sim.aws, &sim.text(&format!("{holder}.arn"))), "{}", part.ty);
        }
    }
}
