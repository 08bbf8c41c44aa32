//! Read-only attributes cannot be configured. Core leaves that check to the provider.

use terraform_provider_hardened::aws::Host;
use terraform_provider_hardened::provider;
use terraform_provider_hardened::tfplugin::Type;
use terraform_provider_hardened::tfplugin::schema::{Block, Presence};

use super::*;
use crate::rig::unknown;

fn example_of(ty: &Type) -> Json {
    match ty {
        Type::Bool => json!(false),
        Type::Number => json!(1),
        Type::String => json!("theirs"),
        Type::List(_) | Type::Set(_) => json!([]),
        Type::Map(_) | Type::Object(_) | Type::Dynamic => json!({}),
    }
}

/// For each read-only attribute, at any depth: its name, and an otherwise valid block that sets it.
fn read_only_cases(block: &Block) -> Vec<(&'static str, Json)> {
    let required = block
        .attributes
        .iter()
        .filter(|it| matches!(it.presence, Presence::Required | Presence::Block { min: 1.., .. }));
    let valid: Json = required.map(|it| (it.name, unknown(Json::Null))).collect();
    let mut found = Vec::new();
    for attribute in &block.attributes {
        let values = match (&attribute.presence, attribute.block()) {
            (Presence::Computed, _) => vec![(attribute.name, example_of(&attribute.ty))],
            (Presence::Block { .. }, Some(nested)) => read_only_cases(nested),
            _ => Vec::new(),
        };
        for (name, value) in values {
            let mut config = valid.clone();
            config[attribute.name] = value;
            found.push((name, config));
        }
    }
    found
}

#[test]
fn every_read_only_attribute_of_every_type_is_refused() {
    let catalog = provider::plugin(Host::default()).catalog;
    let resources = catalog.resources.iter().map(|(name, ty)| (format!("{name}.it"), ty.block()));
    let data = catalog.data_sources.iter().map(|(name, ty)| (format!("data.{name}.it"), ty.block()));
    let ephemerals = catalog.ephemerals.iter().map(|(name, ty)| (format!("ephemeral.{name}.it"), ty.block()));
    let (mut tried, mut accepted) = (0, Vec::new());
    for (address, block) in resources.chain(data).chain(ephemerals).filter(|(it, _)| it.contains("hardened_"))
    {
        for (name, config) in read_only_cases(block) {
            let report = Sim::new().set(&address, config).validate();
            tried += 1;
            if !report.errors.iter().any(|error| error.says(name)) {
                accepted.push(format!("{address}.{name}"));
            }
        }
    }
    assert!(tried > 50 && accepted.is_empty(), "of {tried}, these were accepted: {accepted:#?}");
}

#[tokio::test(start_paused = true)]
async fn an_id_is_refused_whether_it_is_known_or_not() {
    let mut sim = Sim::new();
    let theirs = create_key(&sim.aws, json!({}));
    for id in [json!(theirs), unknown(theirs)] {
        sim.set(KEY, json!({"id": id})).apply().await.assert_error_at("id", "id");
        assert_no_writes(&sim.aws, KEY);
    }
}

#[tokio::test(start_paused = true)]
async fn rotation_enabled_may_be_set_to_true() {
    let mut sim = with_secret(Some("first"));
    let arguments = json!({"rotation_enabled": true, "rotation_lambda_arn": ROTATION_FUNCTION,
                           "rotation_rules": {"automatically_after_days": 7}});
    add_to_secret(&mut sim, "hardened_secretsmanager_secret_rotation.it", arguments);
    converge(&mut sim).await;
}
