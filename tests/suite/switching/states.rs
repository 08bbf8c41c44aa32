//! Checks that every state that hashicorp/aws leaves is taken over unchanged, by either [`Method`].

use aws_standin::REGION;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};

use super::estate::assert_no_writes;
use super::recorded_state::{METHODS, Method, RecordedState, rotate_twice};
use super::role::recorded_actions;
use crate::rig::{Action, Cli, Sim, Stored, Workspace};

/// The states were recorded on moto, which reports these differently from AWS, or not at all.
const REPORTED_DIFFERENTLY: [&str; 2] = ["rotation_period_in_days", "replica"];

async fn assert_taken_over(variant: impl Fn(RecordedState) -> RecordedState) {
    for recorded in RecordedState::all().into_iter().filter(|state| !state.tainted) {
        for method in METHODS {
            let mut state = variant(recorded.clone());
            println!("{}, {method:?}", state.name);
            let (mut sim, address) = state.switch(method).await;
            sim.aws.allow_only(&recorded_actions()["refresh"]);

            let mut unrefreshed = sim.clone();
            let plan = unrefreshed.plan_without_refresh().await;
            assert!(
                matches!(plan.expect_success().action(&address), Action::NoOp | Action::Update),
                "{plan}"
            );

            sim.apply().await.assert_empty().assert_no_warnings();
            sim.plan().await.assert_empty();
            assert_eq!(sim.aws.writes(), []);
            assert_attributes_unchanged(&state, sim.stored(&address));

            // A plan without a refresh may write what AWS already has, but must also end in an empty plan.
            sim.aws.allow_all();
            unrefreshed.apply_plan(&plan).await.expect_success();
            unrefreshed.plan().await.assert_empty();
        }
    }
}

#[track_caller]
fn assert_attributes_unchanged(before: &RecordedState, after: &Stored) {
    for (name, value) in before.attributes.as_object().unwrap() {
        let now = after.attributes.get(name).filter(|_| !REPORTED_DIFFERENTLY.contains(&name.as_str()));
        assert!(value.is_null() || now.is_none_or(|now| now == value), "{name}: {value} became {now:?}");
    }
    assert!(before.identity.is_null() || before.identity == after.identity, "{}", after.identity);
    assert!(after.private.is_empty() || serde_json::from_str::<Json>(&after.private).is_ok());
}

#[tokio::test(start_paused = true)]
async fn states_of_version_6_are_taken_over() {
    assert_taken_over(|state| state).await;
}

#[tokio::test(start_paused = true)]
async fn states_of_version_5_are_taken_over() {
    assert_taken_over(|state| state.downgraded_to(5)).await;
}

#[tokio::test(start_paused = true)]
async fn states_of_version_4_are_taken_over() {
    assert_taken_over(|state| state.downgraded_to(4)).await;
}

#[tokio::test(start_paused = true)]
async fn states_of_version_3_are_taken_over() {
    assert_taken_over(|state| state.downgraded_to(3)).await;
}

#[tokio::test(start_paused = true)]
async fn null_in_place_of_empty_is_no_change() {
    assert_taken_over(RecordedState::with_nulls).await;
}

#[tokio::test(start_paused = true)]
async fn empty_in_place_of_null_is_no_change() {
    assert_taken_over(RecordedState::with_empties).await;
}

#[tokio::test(start_paused = true)]
async fn an_old_state_stays_in_its_region_under_a_wrong_provider_region() {
    for state in RecordedState::all().into_iter().filter(|state| !state.tainted) {
        println!("{}", state.name);
        let (mut sim, address) = state.downgraded_to(5).switch(Method::ProviderArgument).await;
        let plan = sim.provider(json!({"region": "ap-south-1"})).plan().await;
        assert!(!plan.errors.is_empty() || plan.action(&address) == Action::NoOp, "{plan}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_old_state_takes_the_region_argument_without_a_replacement() {
    for state in RecordedState::all().into_iter().filter(|state| !state.tainted) {
        println!("{}", state.name);
        let region = json!({"region": state.attributes["region"]});
        let (mut sim, address) = state.downgraded_to(5).switch(Method::ProviderArgument).await;
        let plan = sim.patch(&address, region).plan_without_refresh().await;
        plan.assert_action(&address, Action::Update);
        sim.plan().await.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn a_tainted_key_is_kept_once_it_is_untainted() {
    for method in METHODS {
        let mut state = RecordedState::named("tainted key");
        let (mut sim, key) = state.switch(method).await;
        sim.plan().await.assert_action(&key, Action::Replace).assert_warning("terraform untaint");

        sim.untaint(&key);
        assert_ne!(sim.plan_without_refresh().await.expect_success().action(&key), Action::Replace);
        sim.apply().await.assert_empty();
        sim.plan().await.assert_empty().assert_no_warnings();
        assert_eq!(sim.state(&format!("{key}.arn")), sim.aws.keys()[0]["Arn"]);
        assert_eq!(sim.state(&format!("{key}.key_id")), state.attributes["id"]);
        assert_eq!(sim.aws.writes(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tainted_key_gets_the_settings_that_its_create_never_reached() {
    let (mut sim, key) = RecordedState::named("tainted key").switch(Method::ProviderArgument).await;
    sim.untaint(&key);
    sim.patch(&key, json!({"enable_key_rotation": true, "multi_region": false, "tags": {"app": "vault"}}));
    sim.apply().await.assert_changes(&[(&key, Action::Update)]);
    sim.plan().await.assert_empty();
    assert_eq!(sim.aws.keys().len(), 1);
}

/// Switches a version that AWS has evicted. Also returns its address and the id of its secret.
async fn evicted(mut state: RecordedState, method: Method) -> (Sim, String, String) {
    let (sim, version) = state.switch(method).await;
    let secret = state.config["secret_id"].as_str().unwrap().to_owned();
    rotate_twice(&sim.aws, &secret);
    assert!(sim.aws.evict_versions(&secret).iter().any(|id| *id == state.attributes["version_id"]));
    (sim, version, secret)
}

#[tokio::test(start_paused = true)]
async fn an_evicted_version_leaves_the_rotated_value_live() {
    for state in RecordedState::all().into_iter().filter(|state| state.r#type.ends_with("_version")) {
        for (method, stages) in
            METHODS.into_iter().flat_map(|method| [(method, json!(null)), (method, json!(["AWSCURRENT"]))])
        {
            println!("{}, {method:?}, {stages}", state.name);
            let (mut sim, version, secret) = evicted(state.clone(), method).await;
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
async fn an_evicted_version_that_hashicorp_aws_dropped_is_imported_and_not_rewritten() {
    let (mut sim, version, secret) = evicted(RecordedState::named("version"), Method::ProviderArgument).await;
    sim.state_rm(&version);
    sim.apply().await.assert_error("does not overwrite it unasked");
    sim.import(&version, &secret).await.expect_success();
    sim.apply().await.assert_warning("The configured value is not written");
    sim.plan().await.assert_empty();
    assert_eq!(sim.aws.writes(), []);
}

#[tokio::test(start_paused = true)]
async fn a_new_value_after_the_switch_is_written_in_place_and_corrects_the_arn() {
    let (mut sim, version, secret) =
        evicted(RecordedState::named("write-only version"), Method::ProviderArgument).await;
    sim.patch(&version, json!({"secret_string_wo": "new", "secret_string_wo_version": 2}));
    sim.apply().await.assert_changes(&[(&version, Action::Update)]).assert_no_warnings();
    assert_eq!(sim.aws.live_value(&secret).unwrap(), "new");
    assert_eq!(sim.text(&format!("{version}.arn")), secret);
}

#[tokio::test(start_paused = true)]
async fn default_tags_that_were_not_copied_give_a_warning() {
    let mut secret = RecordedState::named("secret with a key");
    secret.attributes["tags_all"] = json!({"team": "platform"});
    for state in [RecordedState::named("key with default tags"), secret] {
        for method in METHODS {
            let (mut sim, address) = state.clone().switch(method).await;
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
    let (mut sim, key) = RecordedState::named("multi-region key").switch(Method::ProviderArgument).await;
    sim.clone().moved(&key, "hardened_kms_alias.this").await.assert_error("Move it to the matching type");
    sim.load(&key, Stored { provider: "example.test/other/cloud".into(), ..sim.stored(&key).clone() });
    sim.moved(&key, "hardened_kms_key.this").await.assert_error("Cannot move");
}

#[tokio::test(start_paused = true)]
async fn a_state_of_a_later_schema_is_refused() {
    let (sim, _) = RecordedState { schema_version: 1, ..RecordedState::named("alias") }
        .switch(Method::ProviderArgument)
        .await;
    sim.plan().await.assert_error("Upgrade the provider");
}

const TAINTED_KEY: &str = "aws_kms_key.k";

/// A workspace with the recorded state of a tainted key, whose configuration has `provider = hardened` added.
fn switched_while_tainted(cli: Cli) -> Workspace {
    let (ws, mut state) =
        (Workspace::new(cli).with_hashicorp_providers(), RecordedState::named("tainted key"));
    state.create_objects(&ws.aws, REGION);
    let RecordedState { mut config, attributes, private, schema_version, .. } = state;
    let registry = if cli == Cli::Terraform { "registry.terraform.io" } else { "registry.opentofu.org" };
    let instance = json!({
        "status": "tainted",
        "schema_version": schema_version,
        "attributes": attributes,
        "private": BASE64_STANDARD.encode(private),
    });
    let resource = json!({
        "mode": "managed",
        "type": "aws_kms_key",
        "name": "k",
        "provider": format!("provider[\"{registry}/hashicorp/aws\"]"),
        "instances": [instance],
    });
    ws.write("terraform.tfstate", &json!({"version": 4, "serial": 1, "resources": [resource]}).to_string());
    config["provider"] = json!("hardened");
    ws.write("main.tf.json", &json!({"resource": {"aws_kms_key": {"k": config}}}).to_string());
    ws
}

both_clis! {
    /// Follows the guide's steps for a key that hashicorp/aws left tainted.
    fn the_plan_says_to_untaint_and_the_key_is_then_kept(cli: Cli) {
        let ws = switched_while_tainted(cli);
        ws.plan().expect_success().assert_says("is tainted").assert_warning("terraform untaint");

        ws.run(&["untaint", TAINTED_KEY]).expect_success();
        ws.apply().assert_empty();
        ws.plan().assert_empty().assert_no_warnings();
        assert_eq!(ws.state(TAINTED_KEY)["arn"], ws.aws.keys()[0]["Arn"]);
        assert_no_writes(&ws);
    }
}
