//! Last use, promotion and a region that is down.

use serde_json::{Value, json};
use tokio::time::advance;

use super::{call, new_key, seconds, with};
use crate::{Aws, REGION};

const OTHER: &str = "eu-west-1";

#[tokio::test(start_paused = true)]
async fn a_use_of_a_key_shows_late_and_silence_is_an_empty_object() {
    let aws = Aws::new();
    let key = new_key(&aws, json!({}));
    aws.key_use_shows_after(seconds(3600));
    aws.use_key(key["KeyId"].as_str().unwrap(), "Encrypt");
    assert_eq!(call(&aws, "kms:GetKeyLastUsage", key.clone()).await["KeyLastUsage"], json!({}));
    advance(seconds(3600)).await;
    assert_eq!(call(&aws, "kms:GetKeyLastUsage", key).await["KeyLastUsage"]["Operation"], "Encrypt");
}

#[test]
fn each_region_has_its_own_day_of_the_last_read_and_a_read_uses_the_key() {
    let aws = Aws::new();
    let (key, id) = (new_key(&aws, json!({})), json!({"SecretId": "db"}));
    let secret = json!({"Name": "db", "KmsKeyId": key["KeyId"], "AddReplicaRegions": [{"Region": OTHER}]});
    aws.secrets("CreateSecret", secret).unwrap();
    aws.rotate_secret("db", "one");
    let last_use = || aws.kms("GetKeyLastUsage", key.clone()).unwrap()["KeyLastUsage"]["Operation"].take();
    assert_eq!(last_use(), "GenerateDataKey");

    aws.in_region(OTHER).secrets("GetSecretValue", id.clone()).unwrap();
    let described = aws.secrets("DescribeSecret", id.clone()).unwrap();
    assert_eq!(described["LastAccessedDate"], Value::Null);
    assert_eq!(described["ReplicationStatus"][0]["LastAccessedDate"].as_f64().unwrap() % 86_400.0, 0.0);

    aws.secrets("GetSecretValue", id.clone()).unwrap();
    assert!(aws.secrets("DescribeSecret", id).unwrap()["LastAccessedDate"].is_number());
    assert_eq!(last_use(), "Decrypt");
}

#[tokio::test(start_paused = true)]
async fn the_primary_moves_with_its_settings_and_both_keys_read_as_replicas_meanwhile() {
    let (aws, there) = (Aws::new(), |aws: &Aws| aws.in_region(OTHER));
    let key = new_key(&aws, json!({"MultiRegion": true}));
    let to_other = with(&key, "PrimaryRegion", OTHER);
    aws.kms("UpdatePrimaryRegion", to_other.clone()).unwrap_err();
    aws.kms("ReplicateKey", with(&key, "ReplicaRegion", OTHER)).unwrap();
    aws.kms("EnableKeyRotation", key.clone()).unwrap();
    aws.primary_moves_in(seconds(5));
    aws.kms("UpdatePrimaryRegion", to_other.clone()).unwrap();

    let seen = || {
        [aws.clone(), there(&aws)].map(|aws| {
            let key = &aws.keys()[0];
            format!("{} {}", key["KeyState"], key["MultiRegionConfiguration"]["MultiRegionKeyType"])
        })
    };
    assert_eq!(seen(), [r#""Updating" "REPLICA""#; 2]);
    advance(seconds(5)).await;
    assert_eq!(seen(), [r#""Enabled" "REPLICA""#, r#""Enabled" "PRIMARY""#]);
    assert_eq!(aws.kms("GetKeyRotationStatus", key.clone()).unwrap()["KeyRotationEnabled"], true);
    assert_eq!(aws.kms("UpdatePrimaryRegion", to_other).unwrap_err().code, "UnsupportedOperationException");
    aws.kms("DisableKeyRotation", key.clone()).unwrap_err();
    there(&aws).kms("DisableKeyRotation", key).unwrap();
}

#[tokio::test]
async fn a_region_that_is_down_takes_no_other_with_it() {
    let aws = Aws::new();
    aws.region_down(OTHER);
    assert_eq!(call(&aws, "kms:ListKeys", json!({})).await["Keys"], json!([]));
    aws.region_down(REGION);
    assert_eq!(call(&aws, "kms:ListKeys", json!({})).await, Value::Null);
}
