//! Each fault at each call of each operation.

use std::collections::BTreeSet;
use std::env;

use aws_standin::{Call, Fault};
use terraform_provider_hardened::aws::Host;
use terraform_provider_hardened::provider;

use super::scenarios::subjects;
use super::trial::{Trial, Trouble, assert_all_passed};

/// Stale writes do not exist, and a read has no effect that Stop could leave in doubt.
fn troubles(call: &Call) -> Vec<Trouble> {
    let faults =
        [Fault::Refused, Fault::ReplyLost, Fault::AppliedThenServerError, Fault::Throttled, Fault::Denied];
    let last = if call.is_write { Trouble::ReplyLostAndStop } else { Trouble::Once(Fault::StaleRead) };
    faults.into_iter().map(Trouble::Once).chain([Trouble::Stop, last]).collect()
}

/// A wait makes the same read five times. Its repeats take the faults in turn, unless `FULL_FAULT_MATRIX` is set.
async fn each_fault_at_each_call(ty: &str) {
    let is_full = env::var_os("FULL_FAULT_MATRIX").is_some();
    let (mut results, mut repeats) = (Vec::new(), 0);
    for subject in subjects().iter().filter(|subject| subject.ty == ty) {
        for trial in Trial::all_of(subject).await {
            let distinct = trial.distinct_calls();
            for (n, call) in (1..).zip(&trial.calls) {
                let mut troubles = troubles(call);
                if !is_full && !distinct.contains(&n) {
                    repeats += 1;
                    troubles = vec![troubles.swap_remove(repeats % troubles.len())];
                }
                for trouble in troubles {
                    results.push(trial.run(&trouble, n).await);
                }
            }
            results.extend(super::lasting::run(&trial).await);
        }
    }
    assert_all_passed(results);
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
fn it_covers_every_resource_type() {
    let catalog = provider::plugin(Host::default()).catalog;
    let served = catalog.resources.keys().map(String::as_str).filter(|ty| ty.starts_with("hardened_"));
    assert_eq!(BTreeSet::from_iter(served), BTreeSet::from_iter(TYPES.iter().copied()));
}
