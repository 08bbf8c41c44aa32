//! Every state that hashicorp/aws leaves is taken over unchanged, by either way.

use serde_json::{Value as Json, json};

use super::role::peer_actions;
use super::shape::{Shape, WAYS, Way, rotate_twice};
use crate::rig::{Action, Sim, Stored};

/// The states were recorded on moto, which reports these differently from AWS, or not at all.
const REPORTED_DIFFERENTLY: [&str; 2] = ["rotation_period_in_days", "replica"];

async fn assert_taken_over(variant: impl Fn(Shape) -> Shape) {
    for recorded in Shape::all().into_iter().filter(|shape| !shape.tainted) {
        for way in WAYS {
            let mut shape = variant(recorded.clone());
            println!("{}, {way:?}", shape.name);
            let (mut sim, address) = shape.switch(way).await;
            sim.aws.allow_only(&peer_actions()["refresh"]);

            let mut unrefreshed = sim.clone();
            let plan = unrefreshed.plan_without_refresh().await;
            assert!(
                matches!(plan.expect_success().action(&address), Action::NoOp | Action::Update),
                "{plan}"
            );

            sim.apply().await.assert_empty().assert_no_warnings();
            sim.plan().await.assert_empty();
            assert_eq!(sim.aws.writes(), []);
            assert_references_hold(&shape, sim.stored(&address));

            // A plan that could not see AWS may write what is there already, and must settle too.
            sim.aws.allow_all();
            unrefreshed.apply_plan(&plan).await.expect_success();
            unrefreshed.plan().await.assert_empty();
        }
    }
}

#[track_caller]
fn assert_references_hold(before: &Shape, after: &Stored) {
    for (name, value) in before.attributes.as_object().unwrap() {
        let now = after.attributes.get(name).filter(|_| !REPORTED_DIFFERENTLY.contains(&name.as_str()));
        assert!(value.is_null() || now.is_none_or(|now| now == value), "{name}: {value} became {now:?}");
    }
    assert!(before.identity.is_null() || before.identity == after.identity, "{}", after.identity);
    assert!(after.private.is_empty() || serde_json::from_str::<Json>(&after.private).is_ok());
}

#[tokio::test(start_paused = true)]
async fn states_of_version_6_are_taken_over() {
    assert_taken_over(|shape| shape).await;
}

#[tokio::test(start_paused = true)]
async fn states_of_version_5_are_taken_over() {
    assert_taken_over(|shape| shape.aged_to(5)).await;
}

#[tokio::test(start_paused = true)]
async fn states_of_version_4_are_taken_over() {
    assert_taken_over(|shape| shape.aged_to(4)).await;
}

#[tokio::test(start_paused = true)]
async fn states_of_version_3_are_taken_over() {
    assert_taken_over(|shape| shape.aged_to(3)).await;
}

#[tokio::test(start_paused = true)]
async fn null_in_place_of_empty_is_no_change() {
    assert_taken_over(Shape::with_nulls).await;
}

#[tokio::test(start_paused = true)]
async fn empty_in_place_of_null_is_no_change() {
    assert_taken_over(Shape::with_empties).await;
}

#[tokio::test(start_paused = true)]
async fn an_old_state_stays_in_its_region_under_a_wrong_provider_region() {
    for shape in Shape::all().into_iter().filter(|shape| !shape.tainted) {
        println!("{}", shape.name);
        let (mut sim, address) = shape.aged_to(5).switch(Way::OneLine).await;
        let plan = sim.provider(json!({"region": "ap-south-1"})).plan().await;
        assert!(!plan.errors.is_empty() || plan.action(&address) == Action::NoOp, "{plan}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_old_state_takes_the_region_argument_without_a_replacement() {
    for shape in Shape::all().into_iter().filter(|shape| !shape.tainted) {
        println!("{}", shape.name);
        let region = json!({"region": shape.attributes["region"]});
        let (mut sim, address) = shape.aged_to(5).switch(Way::OneLine).await;
        let plan = sim.patch(&address, region).plan_without_refresh().await;
        plan.assert_action(&address, Action::Update);
        sim.plan().await.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn a_tainted_key_is_kept_once_it_is_untainted() {
    for way in WAYS {
        let mut shape = Shape::named("tainted key");
        let (mut sim, key) = shape.switch(way).await;
        sim.plan().await.assert_action(&key, Action::Replace).assert_warning("terraform untaint");

        sim.untaint(&key);
        assert_ne!(sim.plan_without_refresh().await.expect_success().action(&key), Action::Replace);
        sim.apply().await.assert_empty();
        sim.plan().await.assert_empty().assert_no_warnings();
        assert_eq!(sim.state(&format!("{key}.arn")), sim.aws.keys()[0]["Arn"]);
        assert_eq!(sim.state(&format!("{key}.key_id")), shape.attributes["id"]);
        assert_eq!(sim.aws.writes(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tainted_key_gets_the_settings_that_its_create_never_reached() {
    let (mut sim, key) = Shape::named("tainted key").switch(Way::OneLine).await;
    sim.untaint(&key);
    sim.patch(&key, json!({"enable_key_rotation": true, "multi_region": false, "tags": {"app": "vault"}}));
    sim.apply().await.assert_changes(&[(&key, Action::Update)]);
    sim.plan().await.assert_empty();
    assert_eq!(sim.aws.keys().len(), 1);
}

/// A version that was evicted before the switch, with the secret's name.
async fn evicted(mut shape: Shape, way: Way) -> (Sim, String, String) {
    let (sim, version) = shape.switch(way).await;
    let secret = shape.config["secret_id"].as_str().unwrap().to_owned();
    rotate_twice(&sim.aws, &secret);
    assert!(sim.aws.evict_versions(&secret).iter().any(|id| *id == shape.attributes["version_id"]));
    (sim, version, secret)
}

#[tokio::test(start_paused = true)]
async fn an_evicted_version_leaves_the_rotated_value_live() {
    for shape in Shape::all().into_iter().filter(|shape| shape.r#type.ends_with("_version")) {
        for (way, stages) in
            WAYS.into_iter().flat_map(|way| [(way, json!(null)), (way, json!(["AWSCURRENT"]))])
        {
            println!("{}, {way:?}, {stages}", shape.name);
            let (mut sim, version, secret) = evicted(shape.clone(), way).await;
            sim.patch(&version, json!({"version_stages": stages}));
            sim.plan_without_refresh().await.assert_empty();
            sim.apply().await.assert_empty().assert_no_warnings();
            sim.plan().await.assert_empty();
            assert_eq!(sim.state(&format!("{version}.is_current")), false);
            assert_eq!((sim.aws.writes(), sim.aws.live_value(&secret).unwrap()), (vec![], "rotated".into()));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_evicted_version_that_the_peer_dropped_is_imported_and_not_rewritten() {
    let (mut sim, version, secret) = evicted(Shape::named("version"), Way::OneLine).await;
    sim.state_rm(&version);
    sim.apply().await.assert_error("does not overwrite it unasked");
    sim.import(&version, &secret).await.expect_success();
    sim.apply().await.assert_warning("The configured value is not written");
    sim.plan().await.assert_empty();
    assert_eq!(sim.aws.writes(), []);
}

#[tokio::test(start_paused = true)]
async fn a_new_value_after_the_switch_is_written_in_place_and_mends_the_arn() {
    let (mut sim, version, secret) = evicted(Shape::named("write-only version"), Way::OneLine).await;
    sim.patch(&version, json!({"secret_string_wo": "new", "secret_string_wo_version": 2}));
    sim.apply().await.assert_changes(&[(&version, Action::Update)]).assert_no_warnings();
    assert_eq!(sim.aws.live_value(&secret).unwrap(), "new");
    assert_eq!(sim.text(&format!("{version}.arn")), secret);
}

#[tokio::test(start_paused = true)]
async fn default_tags_that_were_not_copied_give_a_warning() {
    let mut secret = Shape::named("secret with a key");
    secret.attributes["tags_all"] = json!({"team": "platform"});
    for shape in [Shape::named("key with default tags"), secret] {
        for way in WAYS {
            let (mut sim, address) = shape.clone().switch(way).await;
            sim.plan().await.assert_empty();
            let plan = sim.provider(json!({"default_tags": null})).plan().await;
            plan.assert_action(&address, Action::Update)
                .assert_warning("copy `default_tags`")
                .assert_warning("team");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_move_from_another_type_or_provider_is_refused() {
    let (mut sim, key) = Shape::named("multi-region key").switch(Way::OneLine).await;
    sim.clone().moved(&key, "hardened_kms_alias.this").await.assert_error("Move it to the matching type");
    sim.load(&key, Stored { provider: "example.test/other/cloud".into(), ..sim.stored(&key).clone() });
    sim.moved(&key, "hardened_kms_key.this").await.assert_error("Cannot move");
}

#[tokio::test(start_paused = true)]
async fn a_state_of_a_later_schema_is_refused() {
    let (sim, _) = Shape { schema_version: 1, ..Shape::named("alias") }.switch(Way::OneLine).await;
    sim.plan().await.assert_error("Upgrade the provider");
}
