//! AWS's error can quote a request that held a secret, in any encoding. No message passes that on.

use aws_standin::{Fault, When};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;

use crate::rig::Sim;

const SECRET: &str = "p?~ä>1";

fn spellings() -> Vec<String> {
    let each_byte = |spell: fn(u8) -> String| SECRET.bytes().map(spell).collect();
    vec![
        SECRET.to_owned(),
        BASE64_STANDARD.encode(SECRET),
        BASE64_URL_SAFE_NO_PAD.encode(SECRET),
        BASE64_STANDARD.encode(json!({"Value": SECRET}).to_string()),
        each_byte(|byte| format!("{byte:02x}")),
        each_byte(|byte| format!("%{byte:02X}")),
        SECRET.escape_unicode().to_string(),
        format!("{:?}", SECRET.as_bytes()),
    ]
}

#[tokio::test(start_paused = true)]
async fn only_phrases_that_we_know_are_shown_of_such_an_error() {
    let web_identity = json!({"role_arn": "arn:aws:iam::111122223333:role/ci", "web_identity_token": SECRET});
    let encrypting = json!({"key_id": "alias/app", "plaintext": SECRET});
    let cases = [
        ("Encrypt", "hardened_kms_ciphertext.it", encrypting.clone()),
        ("Encrypt", "data.hardened_kms_ciphertext.it", encrypting),
        (
            "PutSecretValue",
            "hardened_secretsmanager_secret_version.it",
            json!({"secret_id": "empty", "secret_string": SECRET}),
        ),
        (
            "PutSecretValue",
            "hardened_secretsmanager_secret_fields.it",
            json!({"secret_id": "empty", "fields": {"password": SECRET}}),
        ),
        ("AssumeRoleWithWebIdentity", "hardened_kms_key.it", json!({})),
    ];
    for (operation, address, config) in cases {
        for spelling in spellings() {
            let mut sim = Sim::new();
            sim.aws.secrets("CreateSecret", json!({"Name": "empty"})).unwrap();
            if operation.starts_with("AssumeRole") {
                sim.provider(json!({"access_key": null, "secret_key": null}));
                sim.provider(json!({"assume_role_with_web_identity": web_identity}));
            }
            let message = format!("Value '{spelling}' must have length 1");
            sim.aws.inject(When::always(operation), Fault::error("ValidationException", &message));
            let report = sim.set(address, config.clone()).apply().await;
            report
                .assert_error("must have length (AWS's full message is withheld")
                .assert_never_says(&spelling);
        }
    }
}
