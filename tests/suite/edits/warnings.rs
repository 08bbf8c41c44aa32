//! A plan warns of a scheduled deletion but not of a normal rotation, and a killed create leaves its marker tag.

use aws_standin::When;
use terraform_provider_hardened::aws::tags::CREATION_MARKER;

use super::resources::{Part, parts, schedule_deletion};
use super::*;
use crate::faults::scenarios::policy;

async fn assert_warns_of_scheduled_deletion(part: Part) {
    let (sim, arn) = part.applied().await;
    schedule_deletion(&sim.aws, &arn);
    let plan = sim.plan().await;
    assert!(plan.expect_success().warnings.iter().any(|it| it.says("deletion")), "{}:\n{plan}", part.ty);
}

#[tokio::test(start_paused = true)]
async fn a_part_of_a_secret_that_is_scheduled_for_deletion_warns() {
    for part in parts().into_iter().filter(|part| !part.targets_a_key()) {
        assert_warns_of_scheduled_deletion(part).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_part_of_a_key_that_is_scheduled_for_deletion_warns() {
    for part in parts().into_iter().filter(Part::targets_a_key) {
        assert_warns_of_scheduled_deletion(part).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_rotated_value_causes_no_warning() {
    for part in parts() {
        let (sim, _) = part.applied().await;
        if !part.targets_a_key() {
            sim.aws.rotate_secret(DB, r#"{"host":"db","password":"rotated"}"#);
        }
        sim.plan().await.assert_empty().assert_no_warnings();
    }
}

#[tokio::test(start_paused = true)]
async fn a_killed_create_leaves_a_key_that_has_its_marker() {
    let settings = json!({"enable_key_rotation": true, "is_enabled": false, "tags": {"team": "a"},
                          "policy": policy("Ours", "kms:*")});
    for config in [json!({}), settings] {
        for n in 1.. {
            let mut sim = Sim::new();
            let (plan, stopper) = (sim.set(KEY, config.clone()).plan().await, sim.stopper());
            sim.aws.before(When::nth_call(n), move |_| stopper.kill());
            if !sim.apply_plan(&plan).await.stopped {
                assert!(n > 2 && sim.has(KEY));
                break;
            }
            // A kill during the call that removes the marker is the exception: core cannot be told of the key
            // in that same call.
            let last = sim.aws.calls().pop().unwrap().operation;
            for key in sim.aws.keys().iter().filter(|_| last != "UntagResource") {
                let tags = sim.aws.kms("ListResourceTags", json!({"KeyId": key["Arn"]})).unwrap();
                assert!(tags.to_string().contains(CREATION_MARKER), "no marker during call {n}, {last}");
            }
        }
    }
}
