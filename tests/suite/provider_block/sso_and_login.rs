//! Credentials from the caches of `aws sso login` and `aws login`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use aws_standin::Server;
use serde_json::{Value as Json, json};

use super::servers::Loopback;
use super::{Home, add_alias, call_kms, kms_call, on_the_network};
use crate::rig::{Cli, Sim, Workspace};

const FUTURE: &str = "2999-01-01T00:00:00Z";
const PAST: &str = "2001-01-01T00:00:00Z";

/// A profile, and the SHA-1 by which the AWS CLI names its cached token: that of the session's name or start URL.
const WITH_SESSION: (&str, &str) = (
    "sso_session = work\n[sso-session work]\nsso_region = eu-west-1\nsso_start_url = https://sso.invalid/start",
    "e274eeff768c6396088ec6eb091f4bf4d47ab1e0",
);
const WITHOUT_SESSION: (&str, &str) = (
    "sso_region = eu-west-1\nsso_start_url = https://sso.invalid/start",
    "24259bbb4f9566835fa614515705228e45bf6f67",
);

async fn with_sso() -> (Sim, Home, Loopback, Server) {
    let role = json!({"roleCredentials": {
        "accessKeyId": "SSO", "secretAccessKey": "s", "sessionToken": "t", "expiration": 32_000_000_000_000_u64,
    }});
    let renewed = json!({"accessToken": "renewed-token", "refreshToken": "next", "expiresIn": 3600});
    let replies = [("/federation/credentials", role.to_string()), ("/token", renewed.to_string())];
    let (portal, (mut sim, home, server)) = (Loopback::answering(&replies).await, on_the_network());
    sim.env("AWS_ENDPOINT_URL_SSO", &portal.url()).env("AWS_ENDPOINT_URL_SSO_OIDC", &portal.url());
    (sim, home, portal, server)
}

fn log_in(home: &Home, (profile, hash): (&str, &str), token: &Json) -> String {
    let config = format!("[default]\nsso_account_id = 111122223333\nsso_role_name = Admin\n{profile}\n");
    home.write(".aws/config", &config);
    home.write(&format!(".aws/sso/cache/{hash}.json"), &token.to_string())
}

#[tokio::test]
async fn sso_trades_the_cached_token_for_a_role() {
    let (sim, home, portal, _server) = with_sso().await;
    for profile in [WITH_SESSION, WITHOUT_SESSION] {
        log_in(&home, profile, &json!({"accessToken": profile.1, "expiresAt": FUTURE}));
        assert_eq!(kms_call(&sim).await.access_key, "SSO");
        let request = portal.take_log().concat();
        assert!(
            ["role_name=Admin", "account_id=111122223333", profile.1].iter().all(|it| request.contains(it))
        );
    }
}

#[tokio::test]
async fn an_expired_sso_token_is_renewed_or_the_user_is_told_to_log_in() {
    let (sim, home, portal, _server) = with_sso().await;
    log_in(&home, WITH_SESSION, &json!({"accessToken": "stale-token", "expiresAt": PAST}));
    call_kms(&sim)
        .await
        .assert_error("Run `aws sso login --profile default`")
        .assert_never_says("stale-token");

    let renewable = json!({
        "accessToken": "stale-token", "expiresAt": PAST, "refreshToken": "refresh", "clientId": "id",
        "clientSecret": "secret", "registrationExpiresAt": FUTURE,
    });
    let file = log_in(&home, WITH_SESSION, &renewable);
    for requests in [2, 1] {
        call_kms(&sim).await.expect_success();
        let log = portal.take_log();
        assert!(log.len() == requests && log.last().unwrap().contains("renewed-token"), "{log:?}");
    }
    let saved: Json = serde_json::from_str(&fs::read_to_string(&file).unwrap()).unwrap();
    assert_eq!([&saved["refreshToken"], &saved["registrationExpiresAt"]], ["next", FUTURE]);
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
}

/// The SDK finds this cache through the process's environment, so it takes a real one.
#[tokio::test(flavor = "multi_thread")]
async fn an_expired_login_is_renewed_or_the_user_is_told_to_log_in() {
    let mut ws = Workspace::new(Cli::Terraform);
    ws.unset_env("AWS_ACCESS_KEY_ID").unset_env("AWS_SECRET_ACCESS_KEY");
    ws.config(r#"data "hardened_kms_alias" "app" { name = "alias/app" }"#);
    add_alias(&ws.aws);
    ws.write(ws.home().join(".aws/config"), "[default]\nlogin_session = arn:aws:iam::111122223333:user/me\n");
    ws.plan().assert_error("Run `aws login --profile default`");

    let key =
        EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap().private_key().as_der().unwrap();
    let keys = |id| json!({"accessKeyId": id, "secretAccessKey": "s", "sessionToken": "t"});
    let mut cached = json!({
        "accessToken": keys("STALE"), "tokenType": "aws_sigv4", "refreshToken": "refresh", "clientId": "client",
        "dpopKey": pem::encode(&pem::Pem::new("EC PRIVATE KEY", key.as_ref().to_vec())),
    });
    cached["accessToken"]["accountId"] = "111122223333".into();
    cached["accessToken"]["expiresAt"] = PAST.into();
    let file = ".aws/login/cache/6eeec053fe13079aaf7fd81065ec5ecbdb93674f20700e51842d0c769b240c8a.json";
    ws.write(ws.home().join(file), &cached.to_string());
    let renewed = json!({"accessToken": keys("RENEWED"), "tokenType": "aws_sigv4", "expiresIn": 900, "refreshToken": "next"});
    let sign_in = Loopback::answering(&[("/v1/token", renewed.to_string())]).await;
    ws.env("AWS_ENDPOINT_URL_SIGNIN", sign_in.url()).plan().expect_success();
    assert_eq!(ws.aws.calls().pop().unwrap().access_key, "RENEWED");
}
