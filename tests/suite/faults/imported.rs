//! The configurations with imported key material that faults are tried on.

use aws_standin::Aws;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};
use terraform_provider_hardened::tfplugin::now;

use super::inventory::{OTHER_REGION, text};
use super::subject::{Subject, delete_key, subject};

/// `arguments`, with the material whose every byte is `generation`.
fn with_material(generation: u8, mut arguments: Json) -> Json {
    arguments["key_material_base64_wo"] = BASE64_STANDARD.encode([generation; 32]).into();
    arguments["key_material_base64_wo_version"] = generation.into();
    arguments
}

fn key_described(aws: &Aws, description: &str) -> String {
    text(&aws.keys().iter().find(|key| key["Description"] == description).unwrap()["KeyId"])
}

fn import_and_delete_material(aws: &Aws) {
    aws.import_material(&key_described(aws, "kept"), &[1; 32]);
    aws.kms("DeleteImportedKeyMaterial", json!({"KeyId": key_described(aws, "kept")})).unwrap();
}

/// To a generation that expires before the configured one.
fn rotate_primary(aws: &Aws) {
    let (id, material) = (key_described(aws, "third"), BASE64_STANDARD.encode([2; 32]));
    for (aws, kind) in
        [(aws.clone(), "NEW_KEY_MATERIAL"), (aws.in_region(OTHER_REGION), "EXISTING_KEY_MATERIAL")]
    {
        let valid_to = now().as_second() + 200 * 86_400;
        let input = json!({"KeyId": id, "KeyMaterial": material, "ImportType": kind, "ValidTo": valid_to});
        aws.kms("ImportKeyMaterial", input).unwrap();
    }
    aws.kms("RotateKeyOnDemand", json!({"KeyId": id})).unwrap();
}

fn replicate(aws: &Aws) {
    let id = key_described(aws, "old");
    aws.kms("ReplicateKey", json!({"KeyId": id, "ReplicaRegion": OTHER_REGION})).unwrap();
    aws.in_region(OTHER_REGION).import_material(&id, &[1; 32]);
}

pub fn subjects() -> Vec<Subject> {
    let (key, replica) = ("hardened_kms_external_key", "hardened_kms_replica_external_key");
    let in_days =
        |days: i64| jiff::Timestamp::from_second(now().as_second() + days * 86_400).unwrap().to_string();
    let valid_to = in_days(300);
    let placed = |mut arguments: Json| {
        arguments["primary_key_arn"] = "$IMPORTED".into();
        arguments["region"] = OTHER_REGION.into();
        arguments
    };
    let (old, new) = (json!({"a": "1", "b": "1"}), json!({"a": "2"}));
    vec![
        subject(key, "plain", json!({}), &["description ", "state PendingImport"]),
        subject(
            key,
            "replicated, and rotated",
            with_material(
                1,
                json!({"description": "old", "multi_region": true, "valid_to": valid_to, "tags": old}),
            ),
            &["description old", "material 1 of 1", "expires", "state Enabled"],
        )
        .meanwhile(replicate)
        .then(
            with_material(2, json!({"description": "new", "tags": new, "enabled": false})),
            &["description new", "material 2 of 2", "state Disabled"],
        ),
        subject(
            key,
            "restorable",
            with_material(1, json!({"description": "kept"})),
            &["description kept", "state Enabled"],
        )
        .restorable(delete_key),
        subject(key, "with deleted material", json!({"description": "kept"}), &["description kept"])
            .meanwhile(import_and_delete_material)
            .then(
                with_material(1, json!({"restore_if_deleted": true})),
                &["description kept", "state Enabled"],
            ),
        subject(replica, "plain", placed(json!({})), &["description ", "state PendingImport"]),
        subject(
            replica,
            "with material",
            with_material(
                1,
                placed(json!({"description": "old", "tags": old, "enabled": true, "valid_to": in_days(250)})),
            ),
            &["description old", "state Enabled"],
        )
        .meanwhile(rotate_primary)
        .then(
            json!({"description": "new", "valid_to": valid_to, "tags": new, "enabled": false}),
            &["description new", "expires", "state Disabled"],
        )
        .restorable(delete_key),
    ]
}
