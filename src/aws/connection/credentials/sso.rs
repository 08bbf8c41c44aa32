//! Credentials from IAM Identity Center: reads the token that `aws sso login` cached, renews it if it is about to
//! expire, and exchanges it for a role's credentials.
//!
//! The SDK's reader of that cache is not used. It refuses a time with an offset, and on Windows looks in HOME before
//! USERPROFILE.

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use aws_smithy_types::DateTime;
use aws_smithy_types::date_time::Format;
use serde_json::{Map, Value};
use tempfile::NamedTempFile;

use super::chain::Sso;
use super::fetch::Fetch;
use crate::aws::config::Api;
use crate::aws::connection::metadata::parse_time;
use crate::aws::connection::sdk::now;
use crate::aws::{AwsError, required};
use crate::tfplugin::Result;

const RENEW_AHEAD: Duration = Duration::from_mins(5);

pub async fn credentials(fetch: &Fetch<'_>, sso: &Sso) -> Result<Credentials> {
    let log_in = format!("Run `{}`.", sso.command);
    let token = token(fetch, sso).await?.ok_or_else(|| {
        fetch.chain.failure(&format!("the SSO session has expired, or was never started.\n\n{log_in}"))
    })?;

    let portal = aws_sdk_sso::Client::new(&fetch.config(Api::SSO, &sso.region)?.build());
    let request = portal.get_role_credentials().account_id(&sso.account).role_name(&sso.role);
    let reply = request.access_token(&token).send().await.map_err(|error| {
        let error = AwsError::from_sdk("sso:GetRoleCredentials", error).withholding(&token);
        let advice = format!("{log_in} If that does not help, check `sso_account_id` and `sso_role_name`.");
        fetch.call_failure(error, &advice)
    })?;
    let issued = reply.role_credentials.and_then(|role| {
        let expiry = DateTime::from_millis(role.expiration).try_into().ok();
        Some(Credentials::new(
            role.access_key_id?,
            role.secret_access_key?,
            role.session_token,
            expiry,
            "SSO",
        ))
    });
    required(issued, "the SSO role's credentials")
}

async fn token(fetch: &Fetch<'_>, sso: &Sso) -> Result<Option<String>> {
    let hash = digest(&SHA1_FOR_LEGACY_USE_ONLY, sso.cache_key.as_bytes());
    let name: String = hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    let path = fetch.sdk.settings.environment().path(&format!("~/.aws/sso/cache/{name}.json"));
    let Some(mut cached) = TokenCache::read(path) else { return Ok(None) };
    if !cached.lasts_until(now() + RENEW_AHEAD) {
        let service = aws_sdk_ssooidc::Client::new(&fetch.config(Api::SSO_OIDC, &sso.region)?.build());
        if cached.renew(&service).await.is_some()
            && let Err(error) = cached.save()
        {
            tracing::warn!(%error, "cannot save the renewed SSO token");
        }
    }
    Ok(cached.get("accessToken").filter(|_| cached.lasts_until(now())).map(str::to_owned))
}

/// The file that `aws sso login` leaves. Members that we do not know are kept.
struct TokenCache {
    path: PathBuf,
    members: Map<String, Value>,
}

impl TokenCache {
    fn read(path: PathBuf) -> Option<Self> {
        Some(Self { members: serde_json::from_slice(&std::fs::read(&path).ok()?).ok()?, path })
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.members.get(name)?.as_str()
    }

    fn lasts_until(&self, time: SystemTime) -> bool {
        self.get("expiresAt").and_then(parse_time).is_some_and(|expiry| expiry > time)
    }

    /// `None` if it cannot be renewed. The token may still have a few minutes left.
    async fn renew(&mut self, service: &aws_sdk_ssooidc::Client) -> Option<()> {
        let request = service
            .create_token()
            .grant_type("refresh_token")
            .client_id(self.get("clientId")?)
            .client_secret(self.get("clientSecret")?)
            .refresh_token(self.get("refreshToken")?);
        let reply = request.send().await.ok()?;
        let expiry = DateTime::from_secs(DateTime::from(now()).secs() + i64::from(reply.expires_in));
        let renewed = [
            ("accessToken", Some(reply.access_token?)),
            ("expiresAt", expiry.fmt(Format::DateTime).ok()),
            ("refreshToken", reply.refresh_token),
        ];
        self.members.extend(renewed.into_iter().filter_map(|(name, text)| Some((name.into(), text?.into()))));
        Some(())
    }

    /// Replaces the file atomically, since other programs read it too. Only its owner may read it.
    fn save(&self) -> std::io::Result<()> {
        let mut file = NamedTempFile::new_in(self.path.parent().unwrap_or(&self.path))?;
        file.write_all(&serde_json::to_vec(&self.members)?)?;
        file.persist(&self.path).map(drop).map_err(Into::into)
    }
}
