//! The instance metadata service. The SDK's providers for it would obey the environment over the provider block.

use aws_config::imds::Client;
use aws_config::imds::client::error::ImdsError;
use aws_credential_types::Credentials;

use super::issued;
use super::sdk::Sdk;
use crate::tfplugin::Result;

const ROLES: &str = "/latest/meta-data/iam/security-credentials/";

pub struct Metadata(Client);

impl Metadata {
    /// `None` if it is switched off.
    pub fn new(sdk: &Sdk) -> Result<Option<Self>> {
        Ok(sdk.settings.metadata_endpoint()?.and_then(|url| {
            let builder = Client::builder().configure(&sdk.local_config(&url)).endpoint(&url).ok()?;
            Some(Self(builder.build()))
        }))
    }

    pub async fn region(&self) -> Option<String> {
        self.get("/latest/meta-data/placement/region").await.ok()
    }

    /// The error is a clause, and quotes no reply.
    pub async fn credentials(&self) -> Result<Credentials, &'static str> {
        let unreadable = "its reply holds no credentials";
        let roles = self.get(ROLES).await?;
        let is_name =
            |role: &&str| role.chars().all(|it| it.is_ascii_alphanumeric() || "_+=,.@-".contains(it));
        let role = roles.lines().next().filter(is_name).ok_or(unreadable)?;
        let reply = self.get(&format!("{ROLES}{role}")).await?;
        issued::credentials(&reply).ok_or(unreadable)
    }

    async fn get(&self, path: &str) -> Result<String, &'static str> {
        match Box::pin(self.0.get(path)).await {
            Ok(text) => Ok(text.as_ref().trim().to_owned()),
            Err(ImdsError::ErrorResponse(reply)) if reply.response().status().as_u16() == 404 => {
                Err("this instance has no role")
            }
            Err(_) => Err("no usable answer"),
        }
    }
}
