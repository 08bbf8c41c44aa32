//! What holds for every action: validation, faults at each call, and the documented permissions.

use std::collections::BTreeSet;
use std::fs;

use aws_standin::{Fault, When};
use serde_json::{Value as Json, json};
use terraform_provider_hardened::aws::Host;
use terraform_provider_hardened::provider;

use super::{
    GOOD_VERSION, OTHER_REGION, PROMOTE, RESTORE, ROTATE_KEY, ROTATE_SECRET, account, current_version,
    key_rotations, versions,
};
use crate::recovery::describe_secret;
use crate::rig::{Sim, repository, unknown};

/// An action type, its configuration, and a function that counts how often it has taken effect in AWS.
type Case = (&'static str, Json, fn(&Sim) -> usize);

fn cases() -> [Case; 4] {
    [
        (ROTATE_KEY, json!({"key_id": "alias/app"}), |sim| key_rotations(&sim.aws)),
        (PROMOTE, json!({"secret_id": "db", "region": OTHER_REGION}), |sim| {
            describe_secret(&sim.aws.in_region(OTHER_REGION), "db")["PrimaryRegion"].is_null().into()
        }),
        (RESTORE, json!({"secret_id": "db", "version_id": GOOD_VERSION}), |sim| {
            (current_version(&sim.aws, "db") == GOOD_VERSION).into()
        }),
        (ROTATE_SECRET, json!({"secret_id": "db"}), |sim| versions(sim) - 2),
    ]
}

#[test]
fn every_action_has_a_case_and_takes_no_secret() {
    let actions = provider::plugin(Host::default()).catalog.actions;
    assert_eq!(Vec::from_iter(actions.keys()), cases().map(|case| case.0));
    for attribute in actions.values().flat_map(|ty| &ty.block().attributes) {
        assert!(!attribute.flags.sensitive && !attribute.flags.write_only && !attribute.is_computed());
    }
}

#[tokio::test(start_paused = true)]
async fn a_plan_says_what_will_happen_and_changes_nothing() {
    for (ty, config, _) in cases() {
        let sim = account();
        sim.plan_action(ty, config).await.expect_success().assert_warning("This plan ");
        assert_eq!(sim.aws.writes(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_missing_target_is_a_warning_at_plan_and_an_error_at_invoke() {
    for (ty, config, _) in cases() {
        let sim = Sim::new();
        sim.plan_action(ty, config.clone())
            .await
            .expect_success()
            .assert_warning("As things stand, the action cannot");
        let region = config["region"].as_str().unwrap_or("us-east-1").to_owned();
        let report = sim.invoke(ty, config).await;
        assert!(
            report.assert_error("There is no ").errors[0].summary.ends_with(&format!("in {region}")),
            "{report}"
        );
        assert_eq!(sim.aws.writes(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn bad_arguments_are_refused_at_plan_and_again_at_invoke() {
    for (ty, mut config, _) in cases() {
        let sim = account();
        sim.plan_action(ty, Json::Null).await.assert_error("_id is required");
        sim.invoke(ty, Json::Null).await.assert_error("_id is required");
        config["region"] = unknown("Ireland");
        sim.plan_action(ty, config.clone()).await.expect_success().assert_no_warnings();
        config["region"] = "Ireland".into();
        sim.plan_action(ty, config.clone()).await.assert_error_at("region", "not the name of a region");
        sim.invoke(ty, config).await.assert_error("Invalid region");
        assert_eq!(sim.aws.calls(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn no_fault_makes_an_action_run_twice_or_falsely_report_success() {
    use Fault::{
        AppliedThenServerError, Denied, Garbage, Hang, Refused, ReplyLost, ServerError, StaleRead, Throttled,
    };
    let faults = [
        Refused,
        ReplyLost,
        AppliedThenServerError,
        ServerError,
        Throttled,
        StaleRead,
        Denied,
        Hang,
        Garbage,
    ];
    for (ty, config, times_done) in cases() {
        let clean = account();
        clean.invoke(ty, config.clone()).await.expect_success();
        assert_eq!(times_done(&clean), 1);
        for (n, call) in clean.aws.calls().iter().enumerate() {
            // `None` is Ctrl-C.
            for fault in faults.iter().map(Some).chain([None]) {
                let sim = account();
                let stopper = sim.stopper();
                match fault {
                    Some(fault) => sim.aws.inject(When::nth_call(n + 1), fault.clone()),
                    None => sim.aws.before(When::nth_call(n + 1), move |_| stopper.stop()),
                }
                let report = sim.invoke(ty, config.clone()).await;
                let (done, case) =
                    (times_done(&sim), format!("{ty}, {fault:?} at {}:\n{report}", call.operation));
                assert!(done == 1 || (done == 0 && !report.errors.is_empty()), "done {done} times: {case}");
                let is_absorbed =
                    matches!(fault, Some(ReplyLost | AppliedThenServerError | Throttled | StaleRead));
                assert!(report.errors.is_empty() || !is_absorbed, "{case}");
                report.assert_never_says("-value");
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn every_action_runs_once_while_reads_lag_and_flicker() {
    for (ty, config, times_done) in cases() {
        let sim = account();
        sim.aws.flicker(std::time::Duration::from_secs(20));
        sim.aws.inject(When::next("RotateKeyOnDemand"), Fault::ReplyLost);
        sim.invoke(ty, config).await.expect_success();
        assert_eq!(times_done(&sim), 1, "{ty}");
    }
}

/// Checks the rows `| type | required | optional |` of the permissions guide.
#[tokio::test(start_paused = true)]
async fn the_required_permissions_are_as_documented() {
    let guide = fs::read_to_string(repository("docs/guides/permissions.md")).unwrap();
    for (ty, config, _) in cases() {
        let row = guide.lines().find(|line| line.starts_with(&format!("| `{ty}` |"))).expect(ty);
        let named = |cell: usize| {
            let quoted = row.split('|').nth(cell).unwrap().split('`').skip(1).step_by(2);
            BTreeSet::from_iter(quoted.filter(|it| it.contains(':')).map(str::to_owned))
        };
        let sim = account();
        sim.plan_action(ty, config.clone()).await.expect_success();
        sim.invoke(ty, config.clone()).await.expect_success();
        let mut required = BTreeSet::new();
        for action in BTreeSet::from_iter(sim.aws.calls().into_iter().flat_map(|call| call.actions)) {
            let sim = account();
            sim.aws.deny(&action);
            if sim.invoke(ty, config.clone()).await.errors.is_empty() {
                assert!(named(3).contains(&action), "the guide lacks {action} for {ty}");
            } else {
                required.insert(action);
            }
        }
        assert_eq!(required, named(2), "{ty}");
    }
}
