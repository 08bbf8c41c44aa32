//! Trouble that outlasts every retry, and credentials or a region that are wrong.

use aws_standin::{Fault, When};
use serde_json::json;

use super::inventory::OTHER_REGION;
use super::scenarios::{Operation, subjects};
use super::trial::{Trial, Trouble};

/// Starts each kind of lasting trouble at each distinct call.
pub async fn run(trial: &Trial) -> Vec<Result<(), String>> {
    let mut results = Vec::new();
    for n in trial.distinct_calls() {
        let mut troubles = Vec::from([Fault::Hang, Fault::Garbage, Fault::Denied].map(Trouble::Lasting));
        if trial.calls[n - 1].is_write {
            troubles.push(Trouble::ReplyLostThenOutage);
        }
        // A create would go to that account, as it should.
        let creates = matches!(trial.operation, Operation::Create | Operation::Reclaim);
        if !creates && [1, trial.planning_calls + 1].contains(&n) {
            troubles.push(Trouble::OtherAccount);
        }
        for trouble in troubles {
            results.push(trial.run(&trouble, n).await);
        }
    }
    results
}

#[tokio::test(start_paused = true)]
async fn a_refresh_that_cannot_see_a_resource_keeps_it() {
    for subject in subjects().iter().filter(|subject| subject.variant == "plain" && subject.is_in_aws()) {
        let trials = Trial::all_of(subject).await;
        let trial = trials.iter().find(|trial| trial.operation == Operation::Refresh).unwrap();
        println!("{}", trial.title());

        let faults = [Fault::Refused, Fault::ServerError, Fault::Hang, Fault::Garbage, Fault::Denied];
        for trouble in faults.map(Trouble::Lasting).into_iter().chain([Trouble::OtherAccount]) {
            let mut sim = trial.start();
            trouble.arrange(&sim, 1);
            assert!(!sim.refresh().await.errors.is_empty(), "{trouble:?} gave no error");
            assert!(sim.has(&subject.address()));
        }

        let sim = trial.start();
        let code =
            if subject.ty.contains("_kms_") { "NotFoundException" } else { "ResourceNotFoundException" };
        sim.aws.inject(When::nth_call(1), Fault::error(code, "It does not exist"));
        sim.plan().await.assert_empty();

        for region in [OTHER_REGION, "ap-south-1"] {
            trial.start().provider(json!({"region": region})).plan().await.assert_empty();
        }
    }
}
