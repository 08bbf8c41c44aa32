//! Every state that a release wrote opens whole, plans empty, and still means what it meant.

use std::collections::BTreeSet;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};
use terraform_provider_hardened::aws::Host;
use terraform_provider_hardened::{ADDRESS, provider, tfplugin};

use super::account::{Rebuilt, Write};
use super::estate::{Estate, filled_in};
use super::{read, releases};
use crate::rig::{Action, Cli, Sim, Stored, Workspace};

/// A recorded state, with its configuration and its account.
pub struct Recorded {
    estate: Estate,
    account: Rebuilt,
    state: Json,
}

impl Recorded {
    pub fn open(release: &Path, writer: Cli) -> Self {
        println!("{}, {writer:?}", release.display());
        let folder = release.join(writer.name());
        let account = Rebuilt::from(&read::<Vec<Write>>(&folder.join("writes.json")));
        let state = account.translate(&read(&folder.join("state.json")));
        Self { estate: read(&release.join("estate.json")), account, state }.aged(0)
    }

    fn all() -> impl Iterator<Item = Self> {
        let pairs = releases().into_iter().flat_map(|it| [(it.clone(), Cli::Terraform), (it, Cli::Tofu)]);
        pairs.map(|(release, writer)| Self::open(&release, writer))
    }

    /// As if it had been written so many days ago. Private notes hold the only times.
    fn aged(mut self, days: i64) -> Self {
        for resource in self.state["resources"].as_array_mut().unwrap() {
            let instance = &mut resource["instances"][0];
            let mut notes = self.account.translate(&notes_of(instance));
            for at in notes.as_object_mut().unwrap().values_mut().filter_map(|note| note.get_mut("at")) {
                *at = (tfplugin::now().as_second() - days * 86_400).into();
            }
            instance["private"] = BASE64_STANDARD.encode(notes.to_string()).into();
        }
        self
    }

    fn instances(&self) -> impl Iterator<Item = (String, Stored)> {
        self.state["resources"].as_array().unwrap().iter().map(|resource| {
            let [ty, name] = ["type", "name"].map(|key| resource[key].as_str().unwrap());
            let instance = &resource["instances"][0];
            let stored = Stored {
                provider: ADDRESS.to_owned(),
                schema_version: instance["schema_version"].as_i64().unwrap(),
                attributes: instance["attributes"].clone(),
                identity: instance["identity"].clone(),
                private: notes_of(instance).to_string(),
                dependencies: serde_json::from_value(instance["dependencies"].clone()).unwrap_or_default(),
                ..Stored::default()
            };
            (format!("{ty}.{name}"), stored)
        })
    }

    fn sim(&self) -> Sim {
        let mut sim = Sim::on(&self.account.aws);
        sim.provider(self.estate.provider.clone());
        self.estate.resources.iter().for_each(|(address, config)| _ = sim.set(address, config.clone()));
        self.instances().for_each(|(address, stored)| sim.load(&address, stored));
        sim
    }

    pub fn assert_plans_empty_under(&self, cli: Cli) {
        let ws = Workspace::on(cli, &self.account.aws);
        ws.write("main.tf.json", &self.estate.file());
        ws.write("terraform.tfstate", &self.state.to_string());
        ws.plan().assert_empty();
    }
}

fn notes_of(instance: &Json) -> Json {
    let decode = |text| serde_json::from_slice(&BASE64_STANDARD.decode(text).unwrap()).unwrap();
    instance["private"].as_str().map_or_else(|| json!({}), decode)
}

/// `now` holds all of `released`. Objects may have gained members.
#[track_caller]
fn assert_holds(path: &str, released: &Json, now: &Json) {
    match (released, now) {
        (Json::Object(members), Json::Object(_)) => {
            members.iter().for_each(|(name, it)| assert_holds(&format!("{path}.{name}"), it, &now[name]));
        }
        (Json::Array(items), Json::Array(others)) if items.len() == others.len() => {
            items.iter().zip(others).for_each(|(it, other)| assert_holds(path, it, other));
        }
        _ => assert_eq!(released, now, "{path}"),
    }
}

both_clis! {
    fn released_states_plan_empty(cli: Cli) {
        releases().iter().for_each(|release| Recorded::open(release, cli).assert_plans_empty_under(cli));
    }
}

#[tokio::test(start_paused = true)]
async fn every_attribute_note_and_identity_survives() {
    for recorded in Recorded::all() {
        let mut sim = recorded.sim();
        sim.plan_without_refresh().await.assert_empty();
        sim.apply().await.assert_empty();
        for (address, released) in recorded.instances() {
            let now = sim.stored(&address);
            assert_holds(&address, &released.attributes, &now.attributes);
            let [mut old_notes, notes] =
                [&released, now].map(|it| serde_json::from_str::<Json>(&it.private).unwrap());
            // It counts refreshes.
            old_notes
                .pointer_mut("/fresh_import")
                .and_then(Json::as_object_mut)
                .map(|it| it.remove("refreshes"));
            assert_holds(&format!("the notes of {address}"), &old_notes, &notes);
            assert!(released.identity.is_null() || released.identity == now.identity, "{address}: {now:?}");
        }
        assert_eq!(sim.aws.writes(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_year_later_the_plan_is_still_empty() {
    for recorded in Recorded::all() {
        recorded.aged(365).sim().plan().await.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn what_was_protected_still_is() {
    for recorded in Recorded::all() {
        let protected = recorded.instances().filter(|(_, it)| it.attributes["deletion_protection"] == true);
        let protected = Vec::from_iter(protected);
        assert!(protected.len() >= 3);
        for (address, stored) in protected {
            let mut sim = Sim::on(&recorded.account.aws);
            sim.load(&address, Stored { dependencies: BTreeSet::new(), ..stored });
            sim.apply().await.assert_error("deletion_protection");
            assert_eq!(sim.aws.writes(), []);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_version_that_was_imported_without_a_value_is_not_overwritten_by_its_first() {
    const VERSION: &str = "hardened_secretsmanager_secret_version.imported_bare";
    for recorded in Recorded::all() {
        let mut sim = recorded.sim();
        sim.patch(VERSION, json!({"secret_string": "another"}));
        sim.apply().await.assert_changes(&[(VERSION, Action::Update)]);
        assert_eq!(sim.aws.live_value("imported_bare").unwrap(), "first");
    }
}

#[tokio::test(start_paused = true)]
async fn released_import_ids_and_identities_find_the_same_objects() {
    for release in releases() {
        let sim = Recorded::open(&release, Cli::Terraform).sim();
        let estate: Estate = read(&release.join("estate.json"));
        for (address, ids) in &estate.import_ids {
            let identity = &sim.stored(address).identity;
            for id in ids {
                let id = filled_in(id, |address, name| sim.state(&format!("{address}.{name}")));
                let mut empty = Sim::on(&sim.aws);
                empty.import(address, &id).await.expect_success();
                assert_eq!(empty.stored(address).identity, *identity, "{id}");
            }
            let mut empty = Sim::on(&sim.aws);
            empty.import_identity(address, identity.clone()).await.expect_success();
            assert_eq!(empty.stored(address).identity, *identity);
        }
    }
}

#[test]
fn the_next_recording_holds_every_resource_type() {
    let estate = Estate::first();
    let recorded = BTreeSet::from_iter(estate.resources.keys().filter_map(|it| it.split('.').next()));
    let catalog = provider::plugin(Host::default()).catalog;
    let missing =
        catalog.resources.keys().filter(|ty| ty.starts_with("hardened_") && !recorded.contains(&***ty));
    assert_eq!(Vec::from_iter(missing), [""; 0], "add these to tests/suite/releases/estate.rs");
}
