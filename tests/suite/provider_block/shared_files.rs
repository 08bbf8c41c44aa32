//! Shared files: where they are, how people write them, and keys that change in them during a run.

use std::fs;

use aws_standin::{ACCOUNT, Credentials, When};
use serde_json::json;
use terraform_provider_hardened::aws::{Environment, Platform};

use super::{Home, ROLE, call_kms, credentials_json, keyless, kms_call, section};
use crate::rig::Sim;

#[tokio::test(start_paused = true)]
async fn a_listed_path_may_hold_variables_and_gets_a_warning_if_it_is_missing() {
    let (mut sim, home) = keyless();
    home.write("prod/keys", &section("default", "EXPANDED"));
    sim.env("STAGE", "prod").provider(json!({"shared_credentials_files": ["${HOME}/$STAGE$UNSET/keys"]}));
    assert_eq!(kms_call(&sim).await.access_key, "EXPANDED");

    home.write("$STAGE/keys", &section("default", "LITERAL"));
    sim.provider(json!({"shared_credentials_files": ["~/$STAGE/keys"]}));
    call_kms(&sim).await.assert_no_warnings();
    assert_eq!(kms_call(&sim).await.access_key, "LITERAL");

    sim.provider(json!({"shared_config_files": ["~/typo"]})).set("hardened_kms_key.k", json!({}));
    sim.apply()
        .await
        .expect_success()
        .assert_warning(&format!("lists {}, which was passed over", home.path("typo")));
}

#[tokio::test(start_paused = true)]
async fn junk_is_passed_over_with_a_warning_only_in_the_profile_that_is_used() {
    let (sim, home) = keyless();
    let junk = "Our keys\n[old]\n=====\nhunter2\n[older\n";
    home.write(".aws/credentials", &format!("{junk}{}", section("default", "KEY")));
    call_kms(&sim).await.expect_success().assert_no_warnings();
    home.write(".aws/credentials", &format!("{}hunter2", section("default", "KEY")));
    call_kms(&sim)
        .await
        .expect_success()
        .assert_warning("credentials on line 4")
        .assert_never_says("hunter2");
}

#[tokio::test(start_paused = true)]
async fn a_file_that_a_windows_editor_saved_reads_like_any_other() {
    let (sim, home) = keyless();
    let text = format!("\u{feff}{}", section("default", "KEY")).replace('\n', "\r\n");
    let utf_16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), utf_16] {
        fs::write(home.write(".aws/credentials", ""), bytes).unwrap();
        assert_eq!(kms_call(&sim).await.access_key, "KEY");
    }
}

#[tokio::test(start_paused = true)]
async fn a_name_with_spaces_may_be_quoted_and_is_quoted_in_a_command() {
    let (mut sim, home) = keyless();
    sim.provider(json!({"profile": "my work"}));
    for heading in ["profile my work", "profile \"my work\"", " profile\t'my work' "] {
        home.write(".aws/config", &section(heading, "KEY"));
        assert_eq!(kms_call(&sim).await.access_key, "KEY");
    }
    home.write(".aws/config", &format!("[profile my work]\nrole_arn = {ROLE}\nmfa_serial = device"));
    call_kms(&sim).await.assert_error("export-credentials --profile 'my work'");

    home.write(".aws/credentials", &section("my work", "BARE"));
    home.write(".aws/config", &format!("[profile \"my work\"]\nrole_arn = {ROLE}"));
    call_kms(&sim).await.expect_success().assert_warning("Remove the quotes");
    assert_eq!(sim.aws.calls().len(), 1);
}

#[tokio::test]
async fn quotes_that_keep_a_programs_path_whole_are_kept() {
    let (sim, home) = keyless();
    let output = home.write("my output", &credentials_json("PROCESS", "2999-01-01T00:00:00Z"));
    home.write(".aws/config", &format!("[default]\ncredential_process = \"cat\" \"{output}\""));
    assert_eq!(kms_call(&sim).await.access_key, "PROCESS");

    let program = home.path("my program");
    super::write_program(program.as_ref(), &format!("#!/bin/sh\ncat '{output}'"));
    home.write(".aws/config", &format!("[default]\ncredential_process = \"{program}\""));
    assert_eq!(kms_call(&sim).await.access_key, "PROCESS");
}

#[tokio::test(start_paused = true)]
async fn windows_has_its_own_home_folder_and_variables_in_any_case() {
    let (mut sim, home) = keyless();
    home.write("unix/.aws/credentials", &section("default", "UNIX"));
    home.write("windows/.aws/credentials", &(section("default", "DEFAULT") + &section("work", "WORK")));
    for (platform, key, tags) in
        [(Platform::Unix, "UNIX", json!({})), (Platform::Windows, "WORK", json!({"Team": "core"}))]
    {
        let mut sim = sim.set("hardened_kms_key.k", json!({})).clone();
        sim.host.environment = Environment::bare(platform);
        sim.env("HOME", &home.path("unix")).env("UserProfile", &home.path("windows"));
        sim.env("aws_profile", "work").env("tf_aws_default_tags_Team", "core");
        assert_eq!(kms_call(&sim).await.access_key, key);
        assert_eq!(sim.plan().await.planned("hardened_kms_key.k.tags_all"), tags);
    }
}

fn session(key: &str) -> String {
    format!("{}aws_session_token = token-of-{key}\n", section("default", key))
}

/// Five keys to create. The session `OLD` ends as the first of them is sent, and the file then holds `next`.
fn expiring(next: &str) -> (Sim, Home) {
    let (mut sim, home) = keyless();
    let (file, next) = (home.write(".aws/credentials", &session("OLD")), session(next));
    for index in 0..5 {
        sim.set(&format!("hardened_kms_key.k{index}"), json!({}));
    }
    sim.aws.before(When::next("CreateKey"), move |aws| {
        aws.access_key("OLD", Credentials::Expired);
        fs::write(&file, &next).unwrap();
    });
    (sim, home)
}

#[tokio::test(start_paused = true)]
async fn a_session_that_was_renewed_in_the_file_carries_the_apply_on() {
    for skips_account in [false, true] {
        let (mut sim, _home) = expiring("NEW");
        sim.provider(json!({"skip_requesting_account_id": skips_account}));
        sim.apply().await.expect_success().assert_no_warnings();
        assert_eq!((sim.aws.keys().len(), sim.aws.count("sts:*") == 0), (5, skips_account));
        assert_eq!(sim.aws.calls().pop().unwrap().access_key, "NEW");
    }
}

#[tokio::test(start_paused = true)]
async fn a_session_that_was_not_renewed_is_not_tried_again() {
    let (mut sim, _home) = expiring("OLD");
    sim.apply().await.assert_error("Renew them");
    assert_eq!(sim.aws.count("CreateKey"), 5);
}

#[tokio::test(start_paused = true)]
async fn a_renewed_session_for_another_account_is_not_used() {
    let (mut sim, _home) = expiring("OTHER");
    sim.aws.access_key("OTHER", Credentials::Of("arn:aws:iam::999999999999:user/other".to_owned()));
    sim.apply().await.assert_error("Renew them").assert_warning("the account in which this run began");
    assert!(sim.aws.calls().iter().all(|call| call.access_key == "OLD" || call.service == "sts"));
}

#[tokio::test(start_paused = true)]
async fn a_role_is_renewed_with_the_session_that_the_file_has_by_then() {
    let (mut sim, home) = (super::roles::long_plan(), keyless().1);
    sim.provider(json!({"access_key": null, "secret_key": null, "allowed_account_ids": [ACCOUNT]}));
    let file = home.write(".aws/credentials", &session("OLD"));
    sim.env("HOME", &home.path("")).aws.before(When::next("GetCallerIdentity"), move |aws| {
        aws.access_key("OLD", Credentials::Expired);
        fs::write(&file, session("NEW")).unwrap();
    });
    sim.plan().await.expect_success();
    assert_eq!(sim.aws.calls().iter().rfind(|call| call.is("AssumeRole")).unwrap().access_key, "NEW");
}
