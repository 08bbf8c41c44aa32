//! The one list of the types that this provider serves.

use crate::autoscaling;
use crate::aws::{Aws, Host, KeyFinders};
use crate::functions;
use crate::kms;
use crate::secretsmanager as secrets;
use crate::ssm;
use crate::tfplugin::{Catalog, Plugin, Result};

/// How the delete of a key asks each service what is still encrypted under it.
const KEY_FINDERS: KeyFinders = &[
    ("secretsmanager", |cx, arn| Box::pin(secrets::keys_needed(cx, arn))),
    ("ssm", |cx, arn| Box::pin(ssm::keys_needed(cx, arn))),
];

pub fn plugin(host: Host) -> Plugin<Aws> {
    let catalog = Catalog::new(move |config| Aws::configure(config, host.clone(), KEY_FINDERS))
        .data_source::<autoscaling::Instances>(ours("autoscaling_instances"))
        .listable_resource::<kms::Key>(shared("kms_key"))
        .listable_resource::<kms::Alias>(shared("kms_alias"))
        .resource::<kms::PolicyOfKey>(shared("kms_key_policy"))
        .resource::<kms::Grant>(shared("kms_grant"))
        .resource::<kms::ReplicaKey>(shared("kms_replica_key"))
        .resource::<kms::ExternalKey>(shared("kms_external_key"))
        .resource::<kms::ExternalReplica>(shared("kms_replica_external_key"))
        .resource::<kms::Ciphertext>(shared("kms_ciphertext"))
        .data_source::<kms::data::KeyData>(shared("kms_key"))
        .data_source::<kms::data::AliasData>(shared("kms_alias"))
        .data_source::<kms::data::PublicKeyData>(shared("kms_public_key"))
        .data_source::<kms::data::KeysData>(ours("kms_keys"))
        .data_source::<kms::data::CiphertextData>(shared("kms_ciphertext"))
        .data_source::<kms::data::SecretsData>(shared("kms_secrets"))
        .ephemeral::<kms::data::EphemeralSecrets>(shared("kms_secrets"))
        .listable_resource::<secrets::SecretResource>(shared("secretsmanager_secret"))
        .listable_resource::<secrets::Version>(shared("secretsmanager_secret_version"))
        .resource::<secrets::Fields>(ours("secretsmanager_secret_fields"))
        .listable_resource::<secrets::PolicyOfSecret>(shared("secretsmanager_secret_policy"))
        .resource::<secrets::Rotation>(shared("secretsmanager_secret_rotation"))
        .resource::<secrets::Tag>(shared("secretsmanager_tag"))
        .data_source::<secrets::data::SecretData>(shared("secretsmanager_secret"))
        .data_source::<secrets::data::VersionData>(shared("secretsmanager_secret_version"))
        .data_source::<secrets::data::SecretsData>(shared("secretsmanager_secrets"))
        .data_source::<secrets::data::VersionsData>(shared("secretsmanager_secret_versions"))
        .data_source::<secrets::data::RotationData>(shared("secretsmanager_secret_rotation"))
        .data_source::<secrets::data::RandomPasswordData>(shared("secretsmanager_random_password"))
        .ephemeral::<secrets::data::EphemeralVersion>(shared("secretsmanager_secret_version"))
        .ephemeral::<secrets::data::RandomPassword>(shared("secretsmanager_random_password"))
        .listable_resource::<ssm::Parameter>(shared("ssm_parameter"))
        .data_source::<ssm::ParameterData>(shared("ssm_parameter"))
        .data_source::<ssm::ParametersByPath>(shared("ssm_parameters_by_path"))
        .ephemeral::<ssm::EphemeralParameter>(shared("ssm_parameter"))
        .action::<kms::RotateKey>(ours("kms_rotate_key"))
        .action::<secrets::actions::RotateSecret>(ours("secretsmanager_rotate_secret"))
        .action::<secrets::actions::RestoreVersion>(ours("secretsmanager_restore_version"))
        .action::<secrets::actions::PromoteReplica>(ours("secretsmanager_promote_replica"))
        .function(functions::NORMALIZE_POLICY)
        .function(functions::POLICIES_EQUAL)
        .moves(accepts_move);
    Plugin::new(catalog)
}

/// The name of a type that only this provider has.
fn ours(name: &str) -> Vec<String> {
    vec![format!("hardened_{name}")]
}

/// The names of a type that hashicorp/aws has too. Under its name, `provider = hardened` is all that a switch takes.
fn shared(name: &str) -> Vec<String> {
    [ours(name), vec![format!("aws_{name}")]].concat()
}

/// Whether a `moved` block goes from a type of hashicorp/aws, or of ours, to the same type under either name, or
/// between a key and a replica key.
fn accepts_move(
    provider_address: &str,
    from: &str,
    to: &str,
    stored: &mut serde_json::Value,
) -> Result<bool> {
    fn unprefixed(name: &str) -> Option<&str> {
        name.strip_prefix("aws_").or_else(|| name.strip_prefix("hardened_"))
    }
    // The host varies with the registry or mirror, and some OpenTofu releases send only the last part.
    let provider = provider_address.rsplit('/').next();
    match (provider, unprefixed(from).zip(unprefixed(to)), stored.as_object_mut()) {
        (Some("aws" | "hardened"), Some((from, to)), Some(stored))
            if kms::moved::are_counterparts(from, to) =>
        {
            kms::moved::convert(stored).map(|()| true)
        }
        (Some("aws" | "hardened"), Some((from, to)), _) => Ok(from == to),
        _ => Ok(false),
    }
}
