//! Injects each disruption at each call of each operation, for every resource type. That covers single faults,
//! faults that outlast every retry, and credentials or a region that are wrong.

use std::collections::BTreeSet;
use std::env;

use aws_standin::{Call, Fault, When};
use serde_json::json;
use terraform_provider_hardened::aws::Host;
use terraform_provider_hardened::provider;

use super::baseline::Baseline;
use super::scenarios::{Operation, scenarios};
use super::{Disruption, assert_all_passed};
use crate::rig::OTHER_REGION;

/// Only a read can be stale, and only a write has an effect that Ctrl-C can leave in doubt.
fn single_disruptions(call: &Call) -> Vec<Disruption> {
    let faults =
        [Fault::Refused, Fault::ReplyLost, Fault::AppliedThenServerError, Fault::Throttled, Fault::Denied];
    let last = if call.is_write { Disruption::ReplyLostAndCtrlC } else { Disruption::Once(Fault::StaleRead) };
    faults.into_iter().map(Disruption::Once).chain([Disruption::CtrlC, last]).collect()
}

/// A wait repeats one read five times. To save time, each repeat gets just one of the disruptions, in rotation,
/// unless `FULL_FAULT_MATRIX` is set.
async fn each_fault_at_each_call(ty: &str) {
    let is_full = env::var_os("FULL_FAULT_MATRIX").is_some();
    let (mut results, mut repeats) = (Vec::new(), 0);
    for scenario in scenarios().iter().filter(|scenario| scenario.ty == ty) {
        for baseline in Baseline::all_of(scenario).await {
            let distinct = baseline.distinct_calls();
            for (n, call) in (1..).zip(&baseline.calls) {
                let mut disruptions = single_disruptions(call);
                if !is_full && !distinct.contains(&n) {
                    repeats += 1;
                    disruptions = vec![disruptions.swap_remove(repeats % disruptions.len())];
                }
                for disruption in disruptions {
                    results.push(baseline.run_with(&disruption, n).await);
                }
            }
            results.extend(run_persistent_disruptions(&baseline).await);
        }
    }
    assert_all_passed(results);
}

/// Starts each persistent disruption at each distinct call.
async fn run_persistent_disruptions(baseline: &Baseline) -> Vec<Result<(), String>> {
    let mut results = Vec::new();
    for n in baseline.distinct_calls() {
        let mut disruptions =
            Vec::from([Fault::Hang, Fault::Garbage, Fault::Denied].map(Disruption::Persistent));
        if baseline.calls[n - 1].is_write {
            disruptions.push(Disruption::ReplyLostThenOutage);
        }
        // With another account's credentials a create rightly goes to that account, so creates are left out.
        let creates = matches!(baseline.operation, Operation::Create | Operation::RestoreByCreate);
        if !creates && [1, baseline.planning_calls + 1].contains(&n) {
            disruptions.push(Disruption::OtherAccount);
        }
        for disruption in disruptions {
            results.push(baseline.run_with(&disruption, n).await);
        }
    }
    results
}

macro_rules! matrix {
    ($($ty:ident),*) => {
        const TYPES: &[&str] = &[$(concat!("hardened_", stringify!($ty))),*];
        $(
            #[tokio::test(start_paused = true)]
            async fn $ty() {
                each_fault_at_each_call(concat!("hardened_", stringify!($ty))).await;
            }
        )*
    };
}

matrix!(
    kms_alias,
    kms_ciphertext,
    kms_external_key,
    kms_grant,
    kms_key,
    kms_key_policy,
    kms_replica_external_key,
    kms_replica_key,
    secretsmanager_secret,
    secretsmanager_secret_fields,
    secretsmanager_secret_policy,
    secretsmanager_secret_rotation,
    secretsmanager_secret_version,
    secretsmanager_tag,
    ssm_parameter
);

#[test]
fn the_matrix_covers_every_resource_type() {
    let catalog = provider::plugin(Host::default()).catalog;
    let served = catalog.resources.keys().map(String::as_str).filter(|ty| ty.starts_with("hardened_"));
    assert_eq!(BTreeSet::from_iter(served), BTreeSet::from_iter(TYPES.iter().copied()));
}

#[tokio::test(start_paused = true)]
async fn a_refresh_that_cannot_see_a_resource_keeps_it() {
    for scenario in scenarios().iter().filter(|scenario| scenario.variant == "plain" && scenario.is_in_aws())
    {
        let baselines = Baseline::all_of(scenario).await;
        let baseline = baselines.iter().find(|baseline| baseline.operation == Operation::Refresh).unwrap();
        println!("{}", baseline.title());

        let faults = [Fault::Refused, Fault::ServerError, Fault::Hang, Fault::Garbage, Fault::Denied];
        for disruption in faults.map(Disruption::Persistent).into_iter().chain([Disruption::OtherAccount]) {
            let mut sim = baseline.start();
            disruption.inject(&sim, 1);
            assert!(!sim.refresh().await.errors.is_empty(), "{disruption:?} gave no error");
            assert!(sim.has(&scenario.address()));
        }

        let sim = baseline.start();
        let code =
            if scenario.ty.contains("_kms_") { "NotFoundException" } else { "ResourceNotFoundException" };
        sim.aws.inject(When::nth_call(1), Fault::error(code, "It does not exist"));
        sim.plan().await.assert_empty();

        for region in [OTHER_REGION, "ap-south-1"] {
            baseline.start().provider(json!({"region": region})).plan().await.assert_empty();
        }
    }
}
