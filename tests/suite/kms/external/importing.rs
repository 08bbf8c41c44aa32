//! A key's first material.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeySize, PrivateDecryptingKey};
use aws_lc_rs::signature::{ECDSA_P521_SHA512_ASN1_SIGNING, EcdsaKeyPair};
use aws_standin::REGION;

use super::*;
use crate::rig::{Cli, Workspace, unknown};

#[tokio::test(start_paused = true)]
async fn every_kind_of_material_arrives_whole_and_only_a_symmetric_key_takes_another() {
    let rsa = PrivateDecryptingKey::generate(KeySize::Rsa2048).unwrap().as_der().unwrap().as_ref().to_vec();
    let curve = EcdsaKeyPair::generate(&ECDSA_P521_SHA512_ASN1_SIGNING).unwrap().to_pkcs8v1().unwrap();
    let kinds = [
        ("RSA_2048", "ENCRYPT_DECRYPT", rsa),
        ("ECC_NIST_P521", "SIGN_VERIFY", curve.as_ref().to_vec()),
        ("HMAC_512", "GENERATE_VERIFY_MAC", vec![7; 128]),
    ];
    for (spec, usage, bytes) in kinds {
        let mut sim = Sim::new();
        let config = json!({"key_spec": spec, "key_usage": usage, "key_material_base64": BASE64_STANDARD.encode(&bytes)});
        sim.set(EXTERNAL, config).apply_and_verify().await;
        assert_eq!(sim.aws.current_material(&sim.external_id()).as_ref(), Some(&bytes));

        let other = BASE64_STANDARD.encode([0x30; 100]);
        let plan = sim.patch(EXTERNAL, json!({"key_material_base64": other})).plan().await;
        plan.assert_error_at("key_material_base64", "keeps its first material for good");
        let as_write_only = json!({"key_material_base64": null, "key_material_base64_wo": other, "key_material_base64_wo_version": 1});
        sim.patch(EXTERNAL, as_write_only).apply().await.assert_error("keeps its first material for good");
        assert_eq!((sim.aws.keys().len(), sim.aws.current_material(&sim.external_id())), (1, Some(bytes)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_may_get_its_material_later() {
    for enabled in [json!(null), json!(true), json!(false)] {
        let mut sim = Sim::new();
        sim.set(EXTERNAL, json!({"enabled": enabled})).apply_and_verify().await;
        sim.plan().await.assert_no_warnings();
        sim.assert_live(REGION, "PendingImport", None);
        sim.patch(EXTERNAL, write_only(1)).apply_and_verify().await;
        sim.assert_live(REGION, if enabled == false { "Disabled" } else { "Enabled" }, Some(1));
    }
}

#[tokio::test(start_paused = true)]
async fn an_hmac_key_or_a_replica_may_get_its_material_later_even_after_terraform_import() {
    for (address, is_ours) in [EXTERNAL, REPLICA].into_iter().flat_map(|it| [(it, true), (it, false)]) {
        let mut sim = Sim::new();
        if address == REPLICA {
            sim = key_with_material(json!({"multi_region": true})).await;
            sim.set(REPLICA, json!({"primary_key_arn": format!("${{{EXTERNAL}.arn}}"), "region": WEST}));
        } else {
            sim.set(EXTERNAL, json!({"key_spec": "HMAC_256", "key_usage": "GENERATE_VERIFY_MAC"}));
        }
        sim.apply_and_verify().await;
        if !is_ours {
            sim.reimport(address, &sim.text(&format!("{address}.arn"))).await;
        }
        sim.patch(address, write_only(1)).apply().await.expect_success().assert_no_warnings();
        let region = sim.text(&format!("{address}.region"));
        sim.assert_live(&region, "Enabled", Some(1));

        sim.aws
            .in_region(&region)
            .kms("DeleteImportedKeyMaterial", json!({"KeyId": sim.external_id()}))
            .unwrap();
        sim.apply().await.assert_error("not imported again unasked");
    }
}

#[tokio::test(start_paused = true)]
async fn material_that_is_imported_by_hand_is_left_alone() {
    let mut sim = Sim::new();
    sim.set(EXTERNAL, json!({})).apply_and_verify().await;
    sim.call_on_external_key(
        "ImportKeyMaterial",
        json!({"KeyMaterial": material(1), "ValidTo": now().as_second() + 90 * 86_400}),
    );
    sim.apply().await.assert_empty().assert_no_warnings();
    assert_eq!(sim.state(EXTERNAL)["expiration_model"], "KEY_MATERIAL_EXPIRES");
    sim.patch(EXTERNAL, json!({"valid_to": in_days(100)}))
        .plan()
        .await
        .assert_error_at("valid_to", "Configure the material");
}

#[tokio::test(start_paused = true)]
async fn respelling_the_material_or_its_expiry_calls_nothing() {
    let (mut sim, valid_to) = (Sim::new(), in_days(100));
    sim.set(EXTERNAL, json!({"key_material_base64": material(1), "valid_to": valid_to}))
        .apply_and_verify()
        .await;
    sim.patch(EXTERNAL, json!({"valid_to": valid_to.replace('Z', "+00:00")})).plan().await.assert_empty();
    let saved = format!("\u{feff}{}\r\n", material(1));
    sim.patch(EXTERNAL, json!({"key_material_base64": saved}))
        .apply()
        .await
        .expect_success()
        .assert_no_warnings();
    sim.patch(EXTERNAL, json!({"key_material_base64": null})).patch(EXTERNAL, write_only(1));
    sim.apply().await.expect_success().assert_no_warnings();
    assert!(!sim.state_text().contains(&material(1)));
    sim.patch(EXTERNAL, json!({"key_material_base64_wo_version": unknown(1), "valid_to": unknown(valid_to)}));
    sim.apply().await.expect_success();
    sim.set(EXTERNAL, json!({})).apply().await.expect_success();
    assert_eq!(sim.aws.writes(), []);
}

#[tokio::test(start_paused = true)]
async fn a_protected_key_whose_region_is_unknown_still_rotates() {
    let mut sim = key_with_material(json!({"deletion_protection": true})).await;
    sim.patch(EXTERNAL, json!({"region": unknown(REGION)})).patch(EXTERNAL, write_only(2));
    sim.apply().await.assert_changes(&[(EXTERNAL, Action::Update)]);
    sim.assert_live(REGION, "Enabled", Some(2));
}

#[tokio::test(start_paused = true)]
async fn after_an_import_into_terraform_the_configured_material_is_checked_and_not_rotated_to() {
    let mut sim = key_with_material(json!({})).await;
    let id = sim.external_id();
    sim.state_rm(EXTERNAL);
    sim.clone().import(KEY, &id).await.assert_error("hardened_kms_external_key");
    sim.set(EXTERNAL, write_only(2)).import(EXTERNAL, &id).await.expect_success();
    sim.apply().await.assert_error("Configure the material that the key has");
    sim.patch(EXTERNAL, write_only(1)).apply_and_verify().await;
    sim.assert_live(REGION, "Enabled", Some(1));
    sim.patch(EXTERNAL, write_only(3)).apply_and_verify().await;
    sim.assert_live(REGION, "Enabled", Some(3));
}

#[tokio::test(start_paused = true)]
async fn what_kms_would_refuse_is_refused_at_plan() {
    let stored = "key_material_base64";
    let pem = BASE64_STANDARD.encode("-----BEGIN PRIVATE KEY-----");
    let cases = [
        (json!({stored: "not base64!"}), stored, "not base64"),
        (json!({stored: "ab".repeat(32)}), stored, "48 bytes"),
        (json!({stored: pem, "key_spec": "RSA_2048"}), stored, "not in PEM"),
        (
            json!({stored: material(1), "key_spec": "HMAC_512", "key_usage": "GENERATE_VERIFY_MAC"}),
            stored,
            "64 to 128",
        ),
        (json!({"key_spec": "HMAC_512"}), "key_usage", "GENERATE_VERIFY_MAC"),
        (json!({"key_spec": "ML_DSA_44"}), "key_spec", "not accepted"),
        (json!({stored: material(1), "valid_to": "2030-01-31"}), "valid_to", "RFC 3339"),
        (json!({stored: material(1), "valid_to": in_days(-1)}), "valid_to", "next 365 days"),
        (json!({stored: material(1), "valid_to": in_days(366)}), "valid_to", "next 365 days"),
        (json!({"key_material_base64_wo": material(1)}), "key_material_base64_wo", "_version"),
        (json!({"key_material_base64_wo_version": 1}), "key_material_base64_wo_version", "no effect"),
        (
            json!({stored: material(1), "key_material_base64_wo": material(1)}),
            "key_material_base64_wo",
            "not both",
        ),
    ];
    for (config, path, problem) in cases {
        Sim::new()
            .set(EXTERNAL, config)
            .plan()
            .await
            .assert_error_at(path, problem)
            .assert_never_says(&material(1));
    }
}

both_clis! {
    fn write_only_material_is_imported_and_rotated_without_entering_the_plan_state_or_log(cli: Cli) {
        let mut ws = Workspace::new(cli);
        ws.example("resources/kms_replica_external_key");
        for generation in [1, 2] {
            let material = material(generation);
            ws.env("TF_VAR_key_material", &material).env("TF_VAR_generation", generation.to_string());
            let plan = ws.unset_env("TF_LOG").plan_json();
            ws.env("TF_LOG", "debug").run(&["apply", "plan.bin"]).expect_success().assert_never_says(&material);
            assert!(!plan.to_string().contains(&material) && !ws.read("terraform.tfstate").contains(&material));
            for aws in [REGION, "eu-west-1"].map(|region| ws.aws.in_region(region)) {
                assert_eq!(key_states(&aws), ["Enabled"]);
                let id = aws.keys()[0]["KeyId"].take();
                assert_eq!(aws.current_material(id.as_str().unwrap()).unwrap(), [generation; 32]);
            }
        }
    }
}
