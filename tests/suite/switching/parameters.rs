//! Parameters change hands without a write: from recorded states, and both ways with the real hashicorp/aws.

use aws_standin::Aws;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::estate::{assert_no_writes, switched, with_peer};
use super::recorded;
use super::shape::{WAYS, Way};
use crate::rig::{BINARY, Cli, Running, Sim, Stored, Workspace};

const ADDRESS: &str = "aws_ssm_parameter.this";
/// All that hashicorp/aws needs to plan and to destroy.
const PEER_ACTIONS: [&str; 5] = [
    "ssm:GetParameter",
    "ssm:DescribeParameters",
    "ssm:ListTagsForResource",
    "ssm:DeleteParameter",
    "kms:Decrypt",
];
const UNKNOWN_AUTHOR: &str = "does not say who wrote that";

#[derive(Clone, Deserialize)]
struct Recorded {
    name: String,
    attributes: Json,
    identity: Json,
    private: String,
}

impl Recorded {
    fn named(name: &str) -> Self {
        recorded::<Vec<Self>>("parameters.json").into_iter().find(|it| it.name == name).unwrap()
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

    /// Makes the parameter, as a client whose versions before the last hold `CHANGE_ME`.
    async fn make(&mut self, aws: &Aws) {
        if self.given("key_id").as_str().is_some_and(|key| !key.starts_with("alias/")) {
            self.attributes["key_id"] =
                aws.kms("CreateKey", json!({})).unwrap()["KeyMetadata"]["KeyId"].take();
        }
        let (mut maker, versions) = (Sim::on(aws), self.attributes["version"].as_i64().unwrap());
        let last = ["value", "insecure_value"].map(|it| self.given(it)).into_iter().find(|it| !it.is_null());
        maker.set(ADDRESS, self.config());
        for version in 1..=versions {
            let value = if version == versions {
                last.clone().unwrap_or(json!("hidden"))
            } else {
                json!("CHANGE_ME")
            };
            let more = json!({"value": null, "insecure_value": null, "value_wo": value, "value_wo_version": version,
                              "key_id": self.given("key_id"), "tags": self.attributes["tags_all"]});
            maker.patch(ADDRESS, more).apply().await.expect_success();
        }
        aws.take_calls();
    }

    async fn switch(&mut self, way: Way) -> (Sim, &'static str) {
        let mut sim = Sim::new();
        self.make(&sim.aws).await;
        let Self { attributes, identity, private, .. } = self.clone();
        sim.provider(json!({"default_tags": {"tags": {"Team": "pay"}}})).set(ADDRESS, self.config());
        sim.load(ADDRESS, Stored { identity, private, ..Stored::foreign(attributes) });
        let Way::Moved = way else { return (sim, ADDRESS) };
        sim.moved(ADDRESS, "hardened_ssm_parameter.this").await.expect_success();
        (sim, "hardened_ssm_parameter.this")
    }
}

#[tokio::test(start_paused = true)]
async fn every_recorded_state_is_taken_over_unchanged() {
    for state in recorded::<Vec<Recorded>>("parameters.json") {
        for (way, is_old) in WAYS.into_iter().flat_map(|way| [(way, false), (way, true)]) {
            println!("{}, {way:?}, {is_old}", state.name);
            let mut state = state.clone();
            if is_old && state.attributes["has_value_wo"] == false {
                // Derived, not recorded: what early releases of version 5 lacked.
                let added = ["region", "has_value_wo", "value_wo", "value_wo_version"];
                state.attributes.as_object_mut().unwrap().retain(|name, _| !added.contains(&&**name));
                state.identity = Json::Null;
            }
            let (mut sim, address) = state.switch(way).await;
            sim.aws.allow_only(PEER_ACTIONS);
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
        let (mut sim, _) = Recorded::named("SecureString, default key").switch(Way::OneLine).await;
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
    let (mut sim, _) = Recorded::named("SecureString, default key").switch(Way::OneLine).await;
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
    let (mut sim, _) = Recorded::named(name).switch(Way::OneLine).await;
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

/// A command costs seconds, so there is one story.
#[test]
fn parameters_go_back_and_forth_with_the_real_peer() {
    let ws = with_peer(Cli::Terraform);
    // Each set is named for the provider that creates it.
    let [theirs, ours] = ["theirs", "ours"].map(|name| PARAMETERS.replace("app", name));
    ws.config(&(theirs.clone() + "\n" + &switched(&ours)));
    ws.apply().expect_success();
    for name in ["/theirs/secure", "/theirs/hidden", "/ours/secure", "/ours/hidden"] {
        ws.aws.rotate_parameter(name, "rotated");
    }
    ws.aws.take_calls();

    let lookup = |(ty, argument), provider| {
        format!("data \"{ty}\" \"{provider}\" {{\nprovider = {provider}\n{argument}\n}}\n")
    };
    ws.write("lookups.tf", &LOOKUPS.map(|it| lookup(it, "aws") + &lookup(it, "hardened")).concat());
    for (theirs, ours) in [(switched(&theirs), ours.clone()), (theirs.clone(), switched(&ours))] {
        ws.config(&(theirs + "\n" + &ours));
        ws.apply().assert_empty().assert_no_warnings();
        assert_no_writes(&ws);
    }
    for (ty, _) in LOOKUPS {
        let [theirs, ours] = ["aws", "hardened"].map(|provider| ws.state(&format!("data.{ty}.{provider}")));
        theirs
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(name, value)| assert_eq!(ours[name], *value, "{ty}.{name}"));
    }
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
