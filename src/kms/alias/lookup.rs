//! Finding an alias. KMS has no call that reads one by name.

use aws_sdk_kms::Client;
use aws_sdk_kms::types::AliasListEntry;

use crate::aws::{Arn, AwsError, Cx, OrMissing};
use crate::managed::name;
use crate::tfplugin::Result;

pub const PREFIX: &str = "alias/";
pub const RESERVED_PREFIX: &str = "alias/aws/";
const LARGEST_PAGE: i32 = 100;

pub fn check_name(text: &str) -> Result<(), String> {
    if !text.starts_with(PREFIX) {
        return Err(format!("It must start with {PREFIX:?}, as in \"{PREFIX}{text}\"."));
    }
    name::check_characters(text, "/_-")
}

/// One page of the region's aliases, or of those of `key`, and the next page's marker.
pub async fn page(
    cx: &Cx,
    kms: &Client,
    key: Option<&str>,
    marker: Option<String>,
) -> Result<(Vec<AliasListEntry>, Option<String>), AwsError> {
    let request =
        kms.list_aliases().limit(LARGEST_PAGE).set_key_id(key.map(Into::into)).set_marker(marker.clone());
    let region = kms.config().region().map(AsRef::as_ref);
    let subject = [region, key, marker.as_deref()].map(Option::unwrap_or_default);
    let reply = cx.shared_read(&subject, cx.read("kms:ListAliases", || request.clone().send())).await?;
    Ok((reply.aliases.unwrap_or_default(), reply.next_marker.filter(|marker| !marker.is_empty())))
}

/// Looks among the aliases of the `likely_target` first, which spares paging through all of them.
pub async fn look(
    cx: &Cx,
    kms: &Client,
    name: &str,
    likely_target: Option<&str>,
) -> Result<Option<AliasListEntry>> {
    if likely_target.is_some()
        && let Some(alias) = scan(cx, kms, name, likely_target).await.or_missing()?.flatten()
    {
        return Ok(Some(alias));
    }
    Ok(scan(cx, kms, name, None).await.or_missing()?.flatten())
}

async fn scan(
    cx: &Cx,
    kms: &Client,
    name: &str,
    key: Option<&str>,
) -> Result<Option<AliasListEntry>, AwsError> {
    let mut marker = None;
    loop {
        let (aliases, next) = page(cx, kms, key, marker).await?;
        let found = aliases.into_iter().find(|alias| alias.alias_name() == Some(name));
        if found.is_some() || next.is_none() {
            return Ok(found);
        }
        marker = next;
    }
}

/// The ARN of the alias's key; empty if it has none. A key is always in its alias's account and region.
pub fn target_arn(alias: &AliasListEntry) -> String {
    let parts = alias.alias_arn().and_then(Arn::parse).zip(alias.target_key_id());
    parts.map(|(arn, key)| Arn { resource: &format!("key/{key}"), ..arn }.to_string()).unwrap_or_default()
}
