//! An AWS error can quote a request that held a secret, in any encoding. Checks that no diagnostic repeats it.

use aws_standin::{Fault, When};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;

use crate::rig::Sim;

const SECRET: &str = "p?~ä>1";

fn encodings() -> Vec<String> {
    let each_byte = |encode: fn(u8) -> String| SECRET.bytes().map(encode).collect();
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
async fn only_known_phrases_are_shown_of_an_error_that_may_quote_a_secret() {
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
        for encoded in encodings() {
            let mut sim = Sim::new();
            sim.aws.secrets("CreateSecret", json!({"Name": "empty"})).unwrap();
            if operation.starts_with("AssumeRole") {
                sim.provider(json!({"access_key": null, "secret_key": null}));
                sim.provider(json!({"assume_role_with_web_identity": web_identity}));
            }
            let message = format!("Value '{encoded}' must have length 1");
            sim.aws.inject(When::always(operation), Fault::error("ValidationException", &message));
            let report = sim.set(address, config.clone()).apply().await;
            report
                .assert_error("must have length (AWS's full message is withheld")
                .assert_never_says(&encoded);
        }
    }
}
