//! Encrypting and decrypting.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;
use crate::examples::write_encrypted_password;
use crate::rig::{Cli, Report, Workspace};

const PLAINTEXT: &str = "correct horse";

async fn decrypt(sim: &Sim, mut secret: Json) -> Report {
    secret["name"] = "db".into();
    sim.read("hardened_kms_secrets", json!({"secret": secret})).await
}

#[tokio::test(start_paused = true)]
async fn a_ciphertext_decrypts_only_with_its_context() {
    let (sim, context) = (created(json!({})).await, json!({"app": "orders"}));
    let config = json!({"key_id": KEY_ID, "plaintext": PLAINTEXT, "context": context});
    let blob = sim.read("aws_kms_ciphertext", config).await.value()["ciphertext_blob"].take();
    assert_eq!(sim.aws.decrypt(blob.as_str().unwrap(), context.clone()).unwrap(), PLAINTEXT.as_bytes());

    let secrets = json!({"secret": {"name": "db", "payload": blob, "context": context}});
    assert_eq!(sim.read("aws_kms_secrets", secrets.clone()).await.value()["plaintext"]["db"], PLAINTEXT);
    assert_eq!(sim.open("aws_kms_secrets", secrets).await.value()["plaintext"]["db"], PLAINTEXT);
    let report = decrypt(&sim, json!({"payload": blob})).await;
    report.assert_error("Cannot decrypt \"db\"").assert_error("`context` is not the one");
}

#[tokio::test(start_paused = true)]
async fn a_payload_may_have_line_breaks_and_a_byte_order_mark() {
    let sim = created(json!({})).await;
    let blob = sim.aws.encrypt(&sim.key_id(), PLAINTEXT.as_bytes(), Json::Null);
    let (start, end) = blob.split_at(76);
    for payload in [format!("{blob}\n"), format!("\u{feff}{start}\r\n  {end}\r\n")] {
        assert_eq!(decrypt(&sim, json!({"payload": payload})).await.value()["plaintext"]["db"], PLAINTEXT);
    }
    decrypt(&sim, json!({"payload": BASE64_STANDARD.encode(&blob)})).await.assert_error("encoded twice");
    decrypt(&sim, json!({"payload": format!("\"{blob}\"")})).await.assert_error("not base64");
    decrypt(&sim, json!({"payload": "\n"})).await.assert_error("empty");
}

#[tokio::test(start_paused = true)]
async fn bytes_that_a_string_cannot_hold_are_given_in_base64() {
    let sim = created(json!({})).await;
    for (bytes, warning) in [(&b"\xff\x00"[..], "not UTF-8"), ("e\u{301}".as_bytes(), "Unicode form C")] {
        let report =
            decrypt(&sim, json!({"payload": sim.aws.encrypt(&sim.key_id(), bytes, Json::Null)})).await;
        assert_eq!(
            report.assert_warning(warning).value()["plaintext_base64"]["db"],
            BASE64_STANDARD.encode(bytes)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_asymmetric_key_needs_its_id_and_algorithm() {
    let sim = created(json!({"customer_master_key_spec": "RSA_2048"})).await;
    let algorithm = "RSAES_OAEP_SHA_256";
    let input = json!({"Plaintext": BASE64_STANDARD.encode(PLAINTEXT), "EncryptionAlgorithm": algorithm});
    let blob = sim.call_on_key("Encrypt", input)["CiphertextBlob"].take();
    decrypt(&sim, json!({"payload": blob})).await.assert_error("the key is asymmetric");
    let whole = json!({"payload": blob, "key_id": KEY_ID, "encryption_algorithm": algorithm});
    assert_eq!(decrypt(&sim, whole).await.value()["plaintext"]["db"], PLAINTEXT);
    let report = sim.read("hardened_kms_ciphertext", json!({"key_id": KEY_ID, "plaintext": PLAINTEXT})).await;
    report.assert_error("Only a symmetric").assert_never_says(PLAINTEXT);
}

#[tokio::test(start_paused = true)]
async fn a_failed_decryption_names_its_cause() {
    let mut sim = created(json!({})).await;
    let blob = sim.aws.encrypt(&sim.key_id(), PLAINTEXT.as_bytes(), Json::Null);
    let other = sim.aws.kms("CreateKey", json!({})).unwrap()["KeyMetadata"]["KeyId"].take();
    decrypt(&sim, json!({"payload": blob, "key_id": other})).await.assert_error("Another key made");
    sim.call_on_key("DisableKey", json!({}));
    decrypt(&sim, json!({"payload": blob})).await.assert_error("Enable it");
    sim.provider(json!({"region": "eu-west-1"}));
    decrypt(&sim, json!({"payload": blob})).await.assert_error("not in eu-west-1");
}

#[tokio::test(start_paused = true)]
async fn bad_arguments_are_refused_before_any_call() {
    let sim = Sim::new();
    for (plaintext, problem) in [(String::new(), "empty"), ("é".repeat(2049), "4098 bytes")] {
        let config = json!({"key_id": "alias/app", "plaintext": plaintext});
        sim.read("hardened_kms_ciphertext", config).await.assert_error_at("plaintext", problem);
    }
    let same_name = json!({"secret": [{"name": "db", "payload": "AAAA"}, {"name": "db", "payload": "BBBB"}]});
    sim.open("hardened_kms_secrets", same_name).await.assert_error_at("secret", "Two blocks");
    assert_eq!(sim.aws.count("*"), 0);
}

both_clis! {
    fn a_decrypted_value_reaches_a_secret_without_entering_the_plan_state_or_log(cli: Cli) {
        let mut ws = Workspace::new(cli);
        ws.example("ephemeral-resources/kms_secrets");
        write_encrypted_password(&ws, PLAINTEXT);
        let plan = ws.plan_json();
        ws.env("TF_LOG", "trace").run(&["apply", "plan.bin"]).expect_success().assert_never_says(PLAINTEXT);
        assert_eq!(ws.aws.live_value("orders/database").unwrap(), PLAINTEXT);
        for stored in [plan.to_string(), ws.read("terraform.tfstate")] {
            assert!(!stored.contains(PLAINTEXT) && !stored.contains(&BASE64_STANDARD.encode(PLAINTEXT)));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_resource_keeps_one_ciphertext_until_its_text_changes() {
    const CIPHERTEXT: &str = "hardened_kms_ciphertext.c";
    let mut sim = configured(json!({}));
    let blob = |sim: &Sim| sim.text(&format!("{CIPHERTEXT}.ciphertext_blob"));
    sim.set(CIPHERTEXT, json!({"key_id": KEY_ID, "plaintext_wo": PLAINTEXT, "plaintext_wo_version": "1"}))
        .apply_and_verify()
        .await;
    let first = blob(&sim);
    assert_eq!(sim.aws.decrypt(&first, Json::Null).unwrap(), PLAINTEXT.as_bytes());
    assert!(!sim.state_text().contains(PLAINTEXT));

    sim.patch(CIPHERTEXT, json!({"key_id": KEY_ARN, "plaintext_wo": "other", "context": {}}))
        .apply_and_verify()
        .await;
    assert_eq!(blob(&sim), first);
    sim.patch(CIPHERTEXT, json!({"plaintext_wo_version": "2"})).apply_and_verify().await;
    assert_eq!(sim.aws.decrypt(&blob(&sim), Json::Null).unwrap(), b"other");

    sim.patch(CIPHERTEXT, json!({"plaintext": "both"}))
        .plan()
        .await
        .assert_error_at("plaintext", "exactly one");
    sim.state_rm(CIPHERTEXT);
    sim.import(CIPHERTEXT, &first).await.assert_error("nothing to import");
}
