//! How many calls a refresh makes.

use tokio::time::Instant;

use super::*;
use crate::rig::Stored;

/// Applies `count` parameters, and then gives the stand-in 50 ms of latency and AWS's quotas.
async fn many_parameters(count: usize) -> Sim {
    let mut sim = Sim::new();
    for n in 0..count {
        let kind = ["SecureString", "String"][n % 2];
        sim.set(&format!("{TYPE}.p{n}"), json!({"name": format!("/app/p{n}"), "type": kind, "value": "v"}));
    }
    sim.apply().await.expect_success();
    sim.aws.latency(Duration::from_millis(50));
    sim.aws.enforce_quotas();
    sim.aws.take_calls();
    sim
}

/// Makes the state look like one that hashicorp/aws wrote.
fn forget_private_data(sim: &mut Sim) {
    for address in Vec::from_iter(sim.addresses().into_iter().map(str::to_owned)) {
        sim.load(&address, Stored { private: "null".into(), ..sim.stored(&address).clone() });
    }
}

#[tokio::test(start_paused = true)]
async fn unchanged_parameters_are_neither_described_nor_decrypted() {
    let sim = many_parameters(60).await;
    sim.plan().await.assert_empty();
    assert_eq!(
        [sim.aws.count("DescribeParameters"), sim.aws.count("GetParameter"), decryptions(&sim.aws)],
        [0; 3]
    );
    assert!(sim.aws.count("GetParameters") <= 15, "{}", sim.aws.count("GetParameters"));
}

#[tokio::test(start_paused = true)]
async fn a_state_and_role_from_hashicorp_aws_need_three_describe_calls() {
    let mut sim = many_parameters(60).await;
    forget_private_data(&mut sim);
    sim.aws.allow_only(["ssm:GetParameter", "ssm:DescribeParameters", "ssm:ListTagsForResource"]);
    sim.plan().await.assert_empty().assert_no_warnings();
    assert!(sim.aws.count("DescribeParameters") <= 3 && sim.aws.count("GetParameters") <= 2);
}

#[tokio::test(start_paused = true)]
async fn a_region_full_of_other_parameters_is_not_listed() {
    let mut sim = many_parameters(60).await;
    forget_private_data(&mut sim);
    (0..2000).for_each(|n| _ = sim.aws.add_parameter(&format!("/another/p{n}"), "String", "v"));
    let started = Instant::now();
    sim.plan().await.assert_empty();
    // hashicorp/aws needs 20 s.
    assert!(started.elapsed() < seconds(10), "{:?}", started.elapsed());
}

#[tokio::test(start_paused = true)]
async fn drift_shows_in_a_batch() {
    let mut sim = many_parameters(20).await;
    // An omitted description would keep the one that someone else sets.
    for (n, kind) in [(2, "SecureString"), (5, "String")] {
        let config = json!({"name": format!("/app/p{n}"), "type": kind, "value": "v", "description": ""});
        sim.set(&format!("{TYPE}.p{n}"), config);
    }
    sim.plan().await.assert_empty();
    sim.aws
        .ssm("PutParameter", json!({"Name": "/app/p2", "Value": "v", "Description": "d", "Overwrite": true}))
        .unwrap();
    sim.aws.rotate_parameter("/app/p3", "theirs");
    sim.aws.ssm("DeleteParameter", json!({"Name": "/app/p4"})).unwrap();
    // The same version as before, under other settings.
    sim.aws.ssm("DeleteParameter", json!({"Name": "/app/p5"})).unwrap();
    sim.aws
        .ssm("PutParameter", json!({"Name": "/app/p5", "Value": "v", "Type": "String", "Description": "d"}))
        .unwrap();
    let changes = [(2, Action::Update), (3, Action::Update), (4, Action::Create), (5, Action::Update)];
    let changes = changes.map(|(n, action)| (format!("{TYPE}.p{n}"), action));
    sim.plan().await.assert_changes(&changes.each_ref().map(|(address, action)| (&**address, *action)));
}

#[tokio::test(start_paused = true)]
async fn a_stale_read_plans_nothing() {
    let mut sim = applied(json!({"type": "String", "value": "a"})).await;
    edit(&mut sim, json!({"value": "b"})).await;
    sim.aws.inject(When::always("*"), Fault::StaleRead);
    sim.plan().await.assert_empty();

    let sim = applied(plain()).await;
    sim.aws.inject(When::next_n("*", 12), Fault::StaleRead);
    sim.plan().await.assert_empty();
}
