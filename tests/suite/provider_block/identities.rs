//! This provider must pick the same identity as hashicorp/aws. `tests/fixtures/credentials.json` records what its
//! release 6.46.0 did with each set-up, against loopback mocks.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use aws_standin::Call;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::servers::Loopback;
use super::{add_alias, call_kms, credentials_json, on_the_network, write_program};
use crate::rig::{Cli, Report, Workspace};

/// The cause that we give for each set-up that is refused.
const CAUSES: [(&str, &str); 11] = [
    ("blank_webblock_envkeys", "has no role to assume"),
    ("empty_webblock_envkeys", "has no role to assume"),
    ("empty_webblock_profile_irsa", "has no role to assume"),
    ("envprofile_missing_envkeys", "There is no profile \"gone\""),
    ("mfa", "uses `mfa_serial`"),
    ("profile_default_missing", "There is no profile \"default\""),
    ("self_source_process", "in a loop"),
    ("source_without_role", "has `source_profile`, but lacks `role_arn`"),
    ("token_only_block", "of no use alone"),
    ("webblock_envfile", "has no token"),
    ("webblock_tf_token", "has no token"),
];

const WARNINGS: [(&str, &str); 3] = [
    ("blank_role", "No role is assumed"),
    ("blockkeys_vs_webblock", "the keys are used"),
    ("half_env", "Half of a key pair"),
];

/// The SDK finds this one's cache through the process's environment, so only a real CLI can run it.
const LOGIN: &str = "login";

/// In any text, `<H>` is the home folder and `<A>` the mock.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SetUp {
    block: serde_json::Map<String, Json>,
    /// Null unsets.
    env: BTreeMap<String, Option<String>>,
    /// In the home folder. `config` and `creds` are the two shared files.
    files: BTreeMap<String, String>,
    /// The key and the region of the first call to KMS. Null if the set-up was refused.
    signs_as: Option<String>,
}

fn table() -> BTreeMap<String, Json> {
    serde_json::from_str(include_str!("../../fixtures/credentials.json")).unwrap()
}

/// Mocks the SSO portal, a container's agent and instance metadata. The last one shows up a wrong fallback.
async fn mock() -> Loopback {
    let sso = json!({"roleCredentials": {
        "accessKeyId": "SSO_Admin", "secretAccessKey": "s", "sessionToken": "t", "expiration": 32_000_000_000_000_u64,
    }});
    Loopback::answering(&[
        ("/federation/credentials", sso.to_string()),
        ("/pod", credentials_json("CONTAINER", "2999-01-01T00:00:00Z")),
        ("/pod/static", json!({"AccessKeyId": "CONTAINER", "SecretAccessKey": "s"}).to_string()),
        ("/latest/api/token", "token".to_owned()),
        ("/latest/meta-data/iam/security-credentials/", "web".to_owned()),
        (
            "/latest/meta-data/iam/security-credentials/web",
            credentials_json("INSTANCE", "2999-01-01T00:00:00Z"),
        ),
    ])
    .await
}

impl SetUp {
    /// Writes the files, and completes the environment.
    fn lay_out(row: &Json, home: &Path, mock: &Loopback) -> Self {
        let text = row.to_string().replace("<H>", home.to_str().unwrap()).replace("<A>", &mock.url());
        let mut set_up: Self = serde_json::from_str(&text).unwrap();
        for (name, text) in &set_up.files {
            let path = home.join(match name.as_str() {
                "config" => ".aws/config",
                "creds" => ".aws/credentials",
                other => other,
            });
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            if text.starts_with("#!") { write_program(&path, text) } else { fs::write(path, text).unwrap() }
        }
        for (name, value) in [
            ("AWS_REGION", "us-east-1".to_owned()),
            ("AWS_ENDPOINT_URL_SSO", mock.url()),
            ("AWS_EC2_METADATA_SERVICE_ENDPOINT", mock.url()),
            ("AWS_EC2_METADATA_DISABLED", "false".to_owned()),
        ] {
            set_up.env.entry(name.to_owned()).or_insert(Some(value));
        }
        set_up
    }
}

/// In the table's notation: the first key or `WEB.token`, then `__role` for each role, then the region.
fn signer(calls: &[Call]) -> Option<String> {
    let kms = calls.iter().position(|call| call.service == "kms")?;
    let roles = calls[..kms].iter().filter(|call| call.operation.starts_with("AssumeRole"));
    let steps: Vec<_> = roles.chain([&calls[kms]]).collect();
    let mut name = match steps[0].input["WebIdentityToken"].as_str() {
        Some(token) => format!("WEB.{token}"),
        None => steps[0].access_key.clone(),
    };
    for pair in steps.windows(2) {
        assert!(pair[1].access_key.starts_with("ASIA") && pair[1].access_key != pair[0].access_key);
        name = format!("{name}__{}", pair[0].input["RoleArn"].as_str()?.rsplit('/').next()?);
    }
    Some(format!("{name} {}", calls[kms].region))
}

fn entry<'a>(list: &[(&str, &'a str)], name: &str) -> Option<&'a str> {
    list.iter().find(|(each, _)| *each == name).map(|(_, text)| *text)
}

async fn run(row: &Json, mock: &Loopback) -> (Option<String>, Report) {
    let (mut sim, home, _server) = on_the_network();
    let set_up = SetUp::lay_out(row, home.0.path(), mock);
    sim.provider(json!({"region": null})).provider(set_up.block.into());
    for (name, value) in &set_up.env {
        sim.env(name, value.as_deref().unwrap_or_default());
    }
    let validated = sim.validate();
    let mut report = if validated.errors.is_empty() { call_kms(&sim).await } else { Report::default() };
    report.errors.extend(validated.errors);
    report.warnings.extend(validated.warnings);
    (signer(&sim.aws.calls()), report)
}

#[tokio::test]
async fn each_set_up_signs_as_it_does_with_hashicorp_aws() {
    let mock = mock().await;
    for (name, row) in table().iter().filter(|(name, _)| *name != LOGIN) {
        println!("{name}");
        let (signer, report) = run(row, &mock).await;
        match entry(&CAUSES, name) {
            Some(cause) => report.assert_error(cause),
            None => report.expect_success(),
        };
        assert_eq!(signer.as_deref(), row["signs_as"].as_str(), "{name}");
        match entry(&WARNINGS, name) {
            Some(warning) => report.assert_warning(warning),
            None => report.assert_no_warnings(),
        };
    }
}

#[tokio::test]
async fn only_a_profile_that_names_no_credentials_falls_through_to_the_instances_role() {
    let mock = mock().await;
    let profile =
        |text: &str| json!({"block": {"profile": "p"}, "files": {"config": format!("[profile p]\n{text}")}});
    let role = "role_arn = arn:aws:iam::111122223333:role/r";
    for (row, expected) in [
        (json!({}), Ok("INSTANCE us-east-1")),
        (profile("output = json\nmfa_serial = device"), Ok("INSTANCE us-east-1")),
        (profile(role), Ok("INSTANCE__r us-east-1")),
        (json!({"env": {"AWS_DEFAULT_PROFILE": "gone"}}), Err("Correct AWS_DEFAULT_PROFILE")),
        (json!({"env": {"AWS_PROFILE": "default"}}), Err("Correct AWS_PROFILE")),
        (profile("credential_source = Environment"), Err("lacks `role_arn`")),
        (profile("web_identity_token_file = token"), Err("lacks `role_arn`")),
        (profile("sso_account_id = 111122223333"), Err("lacks `sso_session`")),
        (profile("aws_session_token = t"), Err("lacks `aws_access_key_id`")),
        (profile("aws_access_key_id = HALF"), Err("Set both")),
        (profile(&format!("{role}\nsource_profile base")), Err("config on line 3")),
        (
            profile(&format!("{role}\nsource_profile = q\n[profile q]\n{role}")),
            Err("\"q\" has no credentials"),
        ),
        (profile("[profile q\naws_access_key_id = Q"), Err("a heading without its `]`")),
    ] {
        let (signer, report) = run(&row, &mock).await;
        assert_eq!(signer.as_deref(), expected.ok(), "{row}");
        if let Err(cause) = expected {
            report.assert_error(cause);
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_real_cli_signs_as_the_table_says() {
    let mock = mock().await;
    for (name, cli) in
        [(LOGIN, Cli::Terraform), ("dollar_home_creds_pod", Cli::Tofu), ("indented_role", Cli::Terraform)]
    {
        let mut ws = Workspace::new(cli);
        let set_up = SetUp::lay_out(&table()[name], &ws.home(), &mock);
        ws.unset_env("AWS_ACCESS_KEY_ID").unset_env("AWS_SECRET_ACCESS_KEY");
        for (name, value) in set_up.env {
            ws.env(&name, value.unwrap_or_default());
        }
        ws.write("provider.tf.json", &json!({"provider": {"hardened": set_up.block}}).to_string());
        ws.config(r#"data "hardened_kms_alias" "app" { name = "alias/app" }"#);
        add_alias(&ws.aws);
        ws.plan().expect_success().assert_no_warnings();
        assert_eq!(signer(&ws.aws.calls()), set_up.signs_as, "{name}");
    }
}
