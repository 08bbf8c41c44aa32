//! A large apply succeeds although AWS throttles it.

use serde_json::json;

use crate::rig::Sim;

#[tokio::test(start_paused = true)]
async fn two_hundred_keys_at_parallelism_fifty_all_succeed() {
    let mut sim = Sim::new();
    sim.parallelism = 50;
    sim.aws.enforce_quotas();
    for n in 0..200 {
        sim.set(&format!("hardened_kms_key.k{n}"), json!({}));
    }
    sim.apply().await.expect_success().assert_no_warnings();
    assert_eq!((sim.addresses().len(), sim.aws.keys().len()), (200, 200));
    assert!(sim.aws.count("CreateKey") > 200, "nothing was throttled");
}
