//! Generations of key material, and what is encrypted under them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::*;
use crate::ApiError;

const NEW: &str = "NEW_KEY_MATERIAL";
const EXISTING: &str = "EXISTING_KEY_MATERIAL";

fn import(aws: &Aws, key: &Value, byte: u8, kind: &str) -> Result<Value, ApiError> {
    let input = with(&with(key, "KeyMaterial", BASE64_STANDARD.encode([byte; 32])), "ImportType", kind);
    aws.kms("ImportKeyMaterial", with(&input, "ExpirationModel", "KEY_MATERIAL_DOES_NOT_EXPIRE"))
}

fn described(aws: &Aws, key: &Value, field: &str) -> Value {
    aws.kms("DescribeKey", key.clone()).unwrap()["KeyMetadata"][field].take()
}

fn states(aws: &Aws, key: &Value) -> Value {
    let listed = aws.kms("ListKeyRotations", with(key, "IncludeKeyMaterial", "ALL_KEY_MATERIAL")).unwrap();
    listed["Rotations"].as_array().unwrap().iter().map(|entry| entry["KeyMaterialState"].clone()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_rotation_takes_time_and_old_ciphertexts_still_open() {
    let aws = Aws::new();
    aws.key_rotation_takes(seconds(5));
    let key = new_key(&aws, json!({}));
    let first = described(&aws, &key, "CurrentKeyMaterialId");
    let blob = aws.encrypt(key["KeyId"].as_str().unwrap(), b"text", json!({"a": "b"}));
    aws.kms("RotateKeyOnDemand", key.clone()).unwrap();
    assert!(aws.kms("GetKeyRotationStatus", key.clone()).unwrap()["OnDemandRotationStartDate"].is_number());
    assert_eq!(described(&aws, &key, "CurrentKeyMaterialId"), first);

    tokio::time::sleep(seconds(5)).await;
    assert_ne!(described(&aws, &key, "CurrentKeyMaterialId"), first);
    assert_eq!(states(&aws, &key), json!(["NON_CURRENT", "CURRENT"]));
    assert_eq!(aws.kms("ListKeyRotations", key).unwrap()["Rotations"].as_array().unwrap().len(), 1);
    assert_eq!(aws.decrypt(&blob, json!({"a": "b"})).unwrap(), b"text");
    assert_eq!(aws.decrypt(&blob, Value::Null), None);
}

#[tokio::test(start_paused = true)]
async fn new_material_waits_for_every_replica_and_then_for_a_rotation() {
    let aws = Aws::new();
    let (west, key) =
        (aws.in_region("us-west-2"), new_key(&aws, json!({"Origin": "EXTERNAL", "MultiRegion": true})));
    import(&aws, &key, 1, NEW).unwrap();
    aws.kms("ReplicateKey", with(&key, "ReplicaRegion", "us-west-2")).unwrap();
    assert_eq!(described(&west, &key, "KeyState"), "PendingImport");
    assert_eq!(import(&west, &key, 2, EXISTING).unwrap_err().code, "IncorrectKeyMaterialException");
    import(&west, &key, 1, EXISTING).unwrap();

    assert_eq!(import(&aws, &key, 1, NEW).unwrap_err().code, "IncorrectKeyMaterialException");
    import(&aws, &key, 2, NEW).unwrap();
    assert!(import(&aws, &key, 3, NEW).unwrap_err().message.contains("is pending rotation"));
    assert_eq!(states(&aws, &key), json!(["CURRENT", "PENDING_MULTI_REGION_IMPORT_AND_ROTATION"]));
    assert_eq!(aws.kms("RotateKeyOnDemand", key.clone()).unwrap_err().code, "KMSInvalidStateException");
    import(&west, &key, 2, EXISTING).unwrap();
    assert_eq!(states(&aws, &key), json!(["CURRENT", "PENDING_ROTATION"]));
    aws.kms("RotateKeyOnDemand", key.clone()).unwrap();
    assert_eq!(states(&west, &key), json!(["NON_CURRENT", "CURRENT"]));
}

#[tokio::test(start_paused = true)]
async fn a_key_is_unusable_while_any_generation_is_expired_or_deleted() {
    let aws = Aws::new();
    let key = new_key(&aws, json!({"Origin": "EXTERNAL"}));
    let valid_to = aws.now().as_secs() + 60;
    let expiring = with(&with(&key, "KeyMaterial", BASE64_STANDARD.encode([1; 32])), "ValidTo", valid_to);
    aws.kms("ImportKeyMaterial", expiring).unwrap();
    import(&aws, &key, 2, NEW).unwrap();
    aws.kms("RotateKeyOnDemand", key.clone()).unwrap();
    assert_eq!(described(&aws, &key, "ValidTo"), valid_to as f64);

    tokio::time::sleep(seconds(60)).await;
    aws.kms("DeleteImportedKeyMaterial", key.clone()).unwrap();
    import(&aws, &key, 2, EXISTING).unwrap();
    assert_eq!(described(&aws, &key, "KeyState"), "PendingImport");
    import(&aws, &key, 1, EXISTING).unwrap();
    assert_eq!(described(&aws, &key, "KeyState"), "Enabled");
}
