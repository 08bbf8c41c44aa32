//! Checks behaviour that the shared adapter in `src/managed/` gives to every resource type.

use aws_standin::{Fault, When};
use serde_json::json;
use terraform_provider_hardened::aws::Host;
use terraform_provider_hardened::provider;

use crate::faults::scenarios::{Scenario, fixtures, scenarios};
use crate::rig::Sim;

fn configured(scenario: &Scenario) -> Sim {
    let mut sim = Sim::new();
    let config = fixtures(&sim.aws)(&scenario.config);
    sim.set(&scenario.address(), config);
    sim
}

#[tokio::test(start_paused = true)]
async fn a_tag_that_became_ignored_stays_without_a_refresh() {
    let catalog = provider::plugin(Host::default()).catalog;
    let takes_tags = |ty: &str| catalog.resources[ty].block().attributes.iter().any(|it| it.name == "tags");
    let tagged: Vec<_> = scenarios().into_iter().filter(|scenario| takes_tags(scenario.ty)).collect();
    assert!(!tagged.is_empty());
    for scenario in tagged {
        let (mut sim, address) = (configured(&scenario), scenario.address());
        sim.patch(&address, json!({"tags": {"theirs": "1", "ours": "1"}})).apply().await.expect_success();
        sim.provider(json!({"ignore_tags": {"keys": ["theirs"]}}));
        let plan = sim.patch(&address, json!({"tags": {"ours": "2"}})).plan_without_refresh().await;
        sim.apply_plan(&plan).await.expect_success();
        sim.provider(json!({"ignore_tags": null})).refresh().await.expect_success();
        assert_eq!(sim.state(&address)["tags_all"], json!({"theirs": "1", "ours": "2"}), "{address}");
    }
}

#[tokio::test(start_paused = true)]
async fn five_not_found_errors_just_after_a_create_leave_the_plan_empty() {
    for scenario in scenarios() {
        let mut sim = configured(&scenario);
        sim.apply().await.expect_success();
        sim.aws.take_calls();
        sim.plan().await.assert_empty();
        let code =
            if scenario.ty.contains("_kms_") { "NotFoundException" } else { "ResourceNotFoundException" };
        if let Some(read) = sim.aws.calls().first() {
            sim.aws.inject(When::next_n(&read.operation, 5), Fault::error(code, "It does not exist."));
        }
        sim.plan().await.assert_empty();
    }
}
