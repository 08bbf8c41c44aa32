//! Listing the versions of a secret.

use std::collections::BTreeMap;

use aws_sdk_secretsmanager::types::SecretVersionsListEntry;

use super::handle::Handle;
use crate::aws::{AwsError, pages};

const ACTION: &str = "secretsmanager:ListSecretVersionIds";
const LARGEST_PAGE: i32 = 100;

pub struct History {
    pub arn: String,
    pub name: String,
    pub versions: Vec<SecretVersionsListEntry>,
}

impl History {
    /// The labels of each version, by its id.
    pub fn labels(self) -> BTreeMap<String, Vec<String>> {
        let labelled =
            |it: SecretVersionsListEntry| Some((it.version_id?, it.version_stages.unwrap_or_default()));
        self.versions.into_iter().filter_map(labelled).collect()
    }
}

pub async fn of(secret: &Handle<'_>, with_unlabelled: bool) -> Result<History, AwsError> {
    let request = secret.client.list_secret_version_ids().secret_id(&secret.id);
    let request = &request.include_deprecated(with_unlabelled).max_results(LARGEST_PAGE);
    let page = |token: Option<String>| async move {
        let reply = secret.cx.read(ACTION, || request.clone().set_next_token(token.clone()).send()).await?;
        let next = reply.next_token.clone();
        Ok::<_, AwsError>((vec![reply], next))
    };
    let replies = pages(page).await?;
    let names = replies.iter().find_map(|reply| reply.arn.clone().zip(reply.name.clone()));
    let (arn, name) = names.ok_or_else(|| AwsError::incomplete(ACTION))?;
    Ok(History {
        arn,
        name,
        versions: replies.into_iter().filter_map(|reply| reply.versions).flatten().collect(),
    })
}
