//! Checks that parameters switch without a write: from recorded states, and both ways with the real hashicorp/aws.

use aws_standin::Aws;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::estate::{assert_data_sources_agree, assert_no_writes, data_blocks, switched, with_hashicorp_aws};
use super::fixture;
use super::recorded_state::{METHODS, Method};
use crate::rig::{BINARY, Cli, Running, Sim, Stored, Workspace};

const ADDRESS: &str = "aws_ssm_parameter.this";
/// All that hashicorp/aws needs to plan and to destroy.
const HASHICORP_AWS_ACTIONS: [&str; 5] = [
    "ssm:GetParameter",
    "ssm:DescribeParameters",
    "ssm:ListTagsForResource",
    "ssm:DeleteParameter",
    "kms:Decrypt",
];
const UNKNOWN_AUTHOR: &str = "does not say who wrote that";

#[derive(Clone, Deserialize)]
struct RecordedParameter {
    name: String,
    attributes: Json,
    identity: Json,
    private: String,
}

impl RecordedParameter {
    fn named(name: &str) -> Self {
        fixture::<Vec<Self>>("parameters.json").into_iter().find(|it| it.name == name).unwrap()
    }

    fn given(&self, attribute: &str) -> Json {
        Some(self.attributes[attribute].clone()).filter(|value| *value != "").unwrap_or_default()
    }

    /// The arguments that lead to this state.
    fn config(&self) -> Json {
        let names =
            ["name", "type", "value", "insecure_value", "value_wo_version", "description", "allowed_pattern"];
        let mut config = Json::from_iter(
            names.into_iter().chain(["overwrite", "tags", "tier"]).map(|it| (it, self.given(it))),
        );
        config["value_wo"] = json!((self.attributes["has_value_wo"] == true).then_some("hidden"));
        config
    }

    /// Creates the parameter with as many versions as the state records. All but the last hold `CHANGE_ME`.
    async fn create(&mut self, aws: &Aws) {
        if self.given("key_id").as_str().is_some_and(|key| !key.starts_with("alias/")) {
            self.attributes["key_id"] =
                aws.kms("CreateKey", json!({})).unwrap()["KeyMetadata"]["KeyId"].take();
        }
        let (mut creator, versions) = (Sim::on(aws), self.attributes["version"].as_i64().unwrap());
        let last = ["value", "insecure_value"].map(|it| self.given(it)).into_iter().find(|it| !it.is_null());
        creator.set(ADDRESS, self.config());
        for version in 1..=versions {
            let value = if version == versions {
                last.clone().unwrap_or(json!("hidden"))
            } else {
                json!("CHANGE_ME")
            };
            let more = json!({"value": null, "insecure_value": null, "value_wo": value, "value_wo_version": version,
                              "key_id": self.given("key_id"), "tags": self.attributes["tags_all"]});
            creator.patch(ADDRESS, more).apply().await.expect_success();
        }
        aws.take_calls();
    }

    async fn switch(&mut self, method: Method) -> (Sim, &'static str) {
        let mut sim = Sim::new();
        self.create(&sim.aws).await;
        let Self { attributes, identity, private, .. } = self.clone();
        sim.provider(json!({"default_tags": {"tags": {"Team": "pay"}}})).set(ADDRESS, self.config());
        sim.load(ADDRESS, Stored { identity, private, ..Stored::foreign(attributes) });
        let Method::MovedBlock = method else { return (sim, ADDRESS) };
        sim.moved(ADDRESS, "hardened_ssm_parameter.this").await.expect_success();
        (sim, "hardened_ssm_parameter.this")
    }
}

#[tokio::test(start_paused = true)]
async fn every_recorded_state_is_taken_over_unchanged() {
    for state in fixture::<Vec<RecordedParameter>>("parameters.json") {
        for (method, is_old) in METHODS.into_iter().flat_map(|method| [(method, false), (method, true)]) {
            println!("{}, {method:?}, {is_old}", state.name);
            let mut state = state.clone();
            if is_old && state.attributes["has_value_wo"] == false {
                // Derive an older state by removing what early releases of version 5 lacked.
                let added = ["region", "has_value_wo", "value_wo", "value_wo_version"];
                state.attributes.as_object_mut().unwrap().retain(|name, _| !added.contains(&&**name));
                state.identity = Json::Null;
            }
            let (mut sim, address) = state.switch(method).await;
            sim.aws.allow_only(HASHICORP_AWS_ACTIONS);
            if !is_old {
                sim.plan_without_refresh().await.assert_empty();
            }
            sim.apply().await.assert_empty().assert_no_warnings();
            sim.plan().await.assert_empty();
            let now = sim.stored(address);
            // moto echoes Intelligent-Tiering, where AWS names the tier that it chose.
            for (name, value) in
                state.attributes.as_object().unwrap().iter().filter(|it| it.1 != "Intelligent-Tiering")
            {
                assert!(
                    value.is_null() || now.attributes[name] == *value,
                    "{name}: {value} became {}",
                    now.attributes[name]
                );
            }
            assert!(state.identity.is_null() || state.identity == now.identity, "{}", now.identity);
            assert_eq!(sim.aws.writes(), []);

            sim.clone().remove(address).plan().await.assert_error("It holds data");
            sim.destroy().await.expect_success();
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_rotation_before_or_after_the_switch_stays_live() {
    for is_applied in [false, true] {
        let (mut sim, _) =
            RecordedParameter::named("SecureString, default key").switch(Method::ProviderArgument).await;
        if is_applied {
            sim.apply().await.assert_empty();
        }
        sim.aws.rotate_parameter("/app/secure", "rotated");
        sim.apply().await.assert_empty();
        sim.patch(ADDRESS, json!({"value": "edited"})).plan().await.assert_error(UNKNOWN_AUTHOR);
    }
}

#[tokio::test(start_paused = true)]
async fn a_value_that_this_role_created_and_nobody_has_written_since_is_edited() {
    let (mut sim, _) =
        RecordedParameter::named("SecureString, default key").switch(Method::ProviderArgument).await;
    let mut stranger = sim.patch(ADDRESS, json!({"value": "edited"})).fork();
    sim.apply().await.expect_success().assert_no_warnings();
    assert_eq!(sim.aws.live_parameter("/app/secure").unwrap(), "edited");

    stranger.aws.set_caller("arn:aws:iam::111122223333:user/stranger");
    stranger.apply().await.assert_error(UNKNOWN_AUTHOR);
    assert_eq!(stranger.aws.writes(), []);
}

#[tokio::test(start_paused = true)]
async fn dropping_ignore_changes_does_not_bring_the_placeholder_back() {
    let name = "placeholder with ignore_changes, after an outside write: holds the real value";
    let (mut sim, _) = RecordedParameter::named(name).switch(Method::ProviderArgument).await;
    sim.patch(ADDRESS, json!({"value": "another placeholder"})).plan().await.assert_error(UNKNOWN_AUTHOR);
    sim.patch(ADDRESS, json!({"value": "CHANGE_ME"}))
        .apply()
        .await
        .expect_success()
        .assert_warning("is not written");
    assert_eq!(sim.text(&format!("{ADDRESS}.value")), "rotated-1");
    sim.apply().await.assert_empty();
    assert_eq!((sim.aws.writes(), sim.text(&format!("{ADDRESS}.value"))), (vec![], "rotated-1".to_owned()));
}

const PARAMETERS: &str = r#"
resource "aws_ssm_parameter" "app_secure" {
  name        = "/app/secure"
  type        = "SecureString"
  value       = "CHANGE_ME"
  description = "first"
  tier        = "Advanced"
  lifecycle {
    ignore_changes = [value]
  }
}

resource "aws_ssm_parameter" "app_hidden" {
  name             = "/app/hidden"
  type             = "SecureString"
  value_wo         = "hidden"
  value_wo_version = 1
}

resource "aws_ssm_parameter" "app_shown" {
  name            = "app"
  type            = "StringList"
  insecure_value  = "a,b"
  allowed_pattern = "[a-z,]+"
  tier            = "Intelligent-Tiering"
  tags            = { a = "b" }
}
"#;

const LOOKUPS: [(&str, &str); 2] = [
    ("aws_ssm_parameter", "name = \"/theirs/secure\""),
    ("aws_ssm_parameters_by_path", "path = \"/theirs\""),
];

/// Each command takes seconds, so this one test covers both directions and the data sources.
#[test]
fn parameters_go_back_and_forth_with_the_real_hashicorp_aws() {
    let ws = with_hashicorp_aws(Cli::Terraform);
    // Each set is named for the provider that creates it.
    let [theirs, ours] = ["theirs", "ours"].map(|name| PARAMETERS.replace("app", name));
    ws.config(&(theirs.clone() + "\n" + &switched(&ours)));
    ws.apply().expect_success();
    for name in ["/theirs/secure", "/theirs/hidden", "/ours/secure", "/ours/hidden"] {
        ws.aws.rotate_parameter(name, "rotated");
    }
    ws.aws.take_calls();

    ws.write("lookups.tf", &data_blocks(&LOOKUPS));
    for (theirs, ours) in [(switched(&theirs), ours.clone()), (theirs.clone(), switched(&ours))] {
        ws.config(&(theirs + "\n" + &ours));
        ws.apply().assert_empty().assert_no_warnings();
        assert_no_writes(&ws);
    }
    assert_data_sources_agree(&ws, &LOOKUPS, &[]);
}

#[test]
fn adopt_hands_over_parameters_and_their_lookups() {
    let ws = Workspace::new(Cli::Terraform);
    std::fs::remove_file(ws.path("versions.tf")).unwrap();
    ws.config(
        &(PARAMETERS.to_owned() + "data \"aws_ssm_parameters_by_path\" \"all\" {\n  path = \"/app\"\n}\n"),
    );
    let mut adopt = ws.command(BINARY);
    adopt.arg("adopt");
    Running::start(adopt).wait().expect_success();
    let overrides = ws.read("zz_hardened_override.tf");
    assert_eq!(overrides.matches("\"aws_ssm_parameter").count(), 4, "{overrides}");
}
