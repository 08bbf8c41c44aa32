//! The KMS key of a secret or a replica.
//!
//! AWS stores the key's name as it was sent, and resolves an id or an alias in the account of whoever calls. So an ARN
//! is not just another spelling of those.
//!
//! If the caller cannot use both keys, UpdateSecret succeeds without re-encrypting anything. So after a change of key,
//! each labelled version is checked, and the old keys that are still needed are kept in `former_kms_key_ids`.

use std::collections::BTreeSet;

use super::SecretResource;
use crate::aws::{Arn, AwsError, Cx, KeyRef, OrMissing, keys};
use crate::managed::presence;
use crate::secretsmanager::handle::Handle;
use crate::tfplugin::{Attr, Diagnostic, Result, text};

const DEFAULT_KEY: &str = "alias/aws/secretsmanager";
/// What ListSecretVersionIds calls it.
const DEFAULT_KEY_OF_VERSION: &str = "DefaultEncryptionKey";

text! {
    /// Empty is the default key, which AWS sometimes names and sometimes leaves out.
    pub struct EncryptionKey {
        fn equivalent(&self, other: &Self) -> bool {
            self == other || (self.is_default() && other.is_default())
        }
    }
}

impl EncryptionKey {
    pub fn is_default(&self) -> bool {
        self.is_empty() || KeyRef::from(&**self).short() == DEFAULT_KEY
    }

    /// Whether this key needs no change to match `wanted`: it is the same, or it is the ARN of that id or alias.
    pub fn satisfies(&self, wanted: &Self, secret_arn: &str) -> bool {
        let account = |arn| Arn::parse(arn).map(|arn| arn.account);
        // An id is unique, while every account can have the alias.
        let names_one_key = !wanted.starts_with("alias/") || account(self) == account(secret_arn);
        self.equivalent(wanted) || (KeyRef::from(&**self).short() == &**wanted && names_one_key)
    }
}

/// The keys of each labelled version that is not under `key`.
async fn other_keys(secret: &Handle<'_>, key: &EncryptionKey) -> Result<BTreeSet<String>, AwsError> {
    let versions = secret.list_versions(false).await?.versions;
    let id_of = |key: &str| KeyRef::from(key).short().to_owned();
    let mut names = BTreeSet::from([id_of(key)]);
    if key.is_default() {
        names.extend([DEFAULT_KEY, DEFAULT_KEY_OF_VERSION].map(String::from));
    } else if KeyRef::from(&**key).is_alias() {
        match keys::describe_once(secret.cx, &secret.region, key).await {
            Some(found) => names.insert(id_of(&found.arn)),
            None => return Err(AwsError::incomplete("kms:DescribeKey")),
        };
    }
    let keys = versions.into_iter().filter_map(|version| version.kms_key_ids);
    Ok(keys.filter(|keys| !keys.iter().any(|each| names.contains(&id_of(each)))).flatten().collect())
}

/// The secret's key, and any other key that a labelled version is still encrypted under.
pub async fn keys_needed(cx: &Cx, arn: &str) -> Result<Vec<String>> {
    let secret = Handle::open(cx, arn, "").await?;
    let Some(live) = secret.describe_if_exists().await? else {
        return Err(Diagnostic::failure("AWS does not find it."));
    };
    let key = EncryptionKey::from(live.kms_key_id().unwrap_or_default());
    Ok(other_keys(&secret, &key).await?.into_iter().chain([key.0]).collect())
}

/// Updates `former_kms_key_ids`. If the role may not make the reads, the state stays as it is.
pub async fn refresh_former_keys(secret: &Handle<'_>, state: &mut SecretResource) -> Result<()> {
    match other_keys(secret, &state.kms_key_id).await.or_missing() {
        Ok(Some(others)) => state.former_kms_key_ids = Some(others).filter(|it| !it.is_empty()),
        Err(error) if !error.is_denied() && error.action != "kms:DescribeKey" => return Err(error.into()),
        _ => {}
    }
    Ok(())
}

/// Fails if a labelled version is still under an old key after a change of key.
pub async fn require_reencrypted(secret: &Handle<'_>, state: &mut SecretResource) -> Result<()> {
    let mut wait = secret.short_wait();
    let others = loop {
        match other_keys(secret, &state.kms_key_id).await.map_err(Diagnostic::from) {
            Ok(others)
                if others.is_empty() || wait.pause("a version is still under the old key").await.is_err() =>
            {
                break others;
            }
            Ok(_) => {}
            Err(error) if state.former_kms_key_ids.is_some() => return Err(error),
            Err(error) => {
                presence::warn_unconfirmed(
                    secret.cx,
                    "that the secret's versions are under its new key",
                    error,
                );
                return Ok(());
            }
        }
    };
    state.former_kms_key_ids = Some(others).filter(|it| !it.is_empty());
    let Some(others) = &state.former_kms_key_ids else { return Ok(()) };
    Err(Diagnostic::failure(format!(
        "AWS took the new key, but some labelled versions are still encrypted under {}, which must therefore stay. AWS \
         encrypts only AWSCURRENT, AWSPENDING and AWSPREVIOUS again, and only if the caller may decrypt with the old key \
         and encrypt with the new one.",
        Vec::from_iter(others.iter().map(String::as_str)).join(", ")
    ))
    .and(format!(
        "Make the old key usable and allow kms:Decrypt on it and kms:Encrypt on the new one. Then apply with the old \
         `kms_key_id`, and again with the new one. Or take the labels off those versions, which this lists:\n{}",
        secret.command("list-secret-version-ids")
    )))
}
