//! Metadata: DescribeSecret and the two lists.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::reads::with_read_days;
use super::secret::{Secret, filed_as};
use super::{PAGING, TAGS, replicas};
use crate::model::{Arn, Reply, Request, Result, World, epoch_date};

pub(super) fn describe(world: &World, request: &Request) -> Reply {
    let secret = Secret::find(world, request)?;
    let mut output = summary(&secret, "VersionIdsToStages");
    output["ReplicationStatus"] = replicas::status(world, &secret, Some(request.now)).into();
    secret.link.describe(&mut output);
    Ok(with_read_days(world, output))
}

fn summary(secret: &Secret, stages_field: &str) -> Value {
    let stages: BTreeMap<_, _> = secret.labels.values().map(|id| (id, secret.labels_of(id))).collect();
    secret.named(json!({
        "Description": secret.description,
        "Type": secret.partner_type,
        "OwningService": secret.owner,
        "KmsKeyId": secret.key.as_ref().filter(|key| *key != super::DEFAULT_KEY),
        "Tags": secret.tags.as_ref().map(|tags| TAGS.list(tags)),
        "CreatedDate": epoch_date(secret.created),
        "LastChangedDate": epoch_date(secret.changed),
        "DeletedDate": secret.deletion.map(|deletion| epoch_date(deletion.requested)),
        "PrimaryRegion": primary_region(secret),
        "RotationEnabled": secret.rotation.enabled,
        "RotationLambdaARN": secret.rotation.function,
        "ExternalSecretRotationRoleArn": secret.rotation.partner_role,
        "ExternalSecretRotationMetadata": secret.rotation.partner_metadata,
        "RotationRules": secret.rotation.rules(),
        "LastRotatedDate": secret.rotation.last.map(epoch_date),
        "NextRotationDate": secret.rotation.next().map(epoch_date),
        stages_field: (!stages.is_empty()).then_some(stages),
    }))
}

fn primary_region(secret: &Secret) -> Option<&str> {
    secret.primary_region.as_deref().or((!secret.replicas.is_empty()).then(|| Arn::region_of(&secret.arn)))
}

pub(super) fn list_secrets(world: &World, request: &Request) -> Reply {
    let cursor = PAGING.cursor(world, request)?;
    let filters = request.list("Filters").iter().map(|filter| Filter::parse(&request.within(filter)));
    let filters = filters.collect::<Result<Vec<_>>>()?;
    let with_deleted = request.flag("IncludePlannedDeletion") == Some(true);
    let prefix = filed_as(request, "");
    let secrets = world.secrets.scan(request, &prefix, &cursor.after).filter_map(|(filed, _)| {
        let secret = Secret::load(world, request, filed)?;
        let listed = (with_deleted || secret.deletion.is_none())
            && filters.iter().all(|filter| filter.passes(&secret));
        listed.then(|| (filed, with_read_days(world, summary(&secret, "SecretVersionsToStages"))))
    });
    let (page, token) = cursor.page(secrets);
    Ok(json!({"SecretList": page, "NextToken": token}))
}

/// Matches prefixes of one attribute. A value that starts with `!` excludes.
struct Filter<'a> {
    key: &'static str,
    values: Vec<&'a str>,
}

impl<'a> Filter<'a> {
    fn parse(filter: &Request<'a>) -> Result<Self> {
        let keys = ["all", "name", "description", "tag-key", "tag-value", "primary-region", "owning-service"];
        Ok(Self { key: filter.choice("Key", &keys)?, values: filter.texts("Values") })
    }

    fn passes(&self, secret: &Secret) -> bool {
        let tags = secret
            .tags
            .iter()
            .flatten()
            .flat_map(|(key, value)| [("tag-key", &**key), ("tag-value", &**value)]);
        let attributes = [("name", secret.name.as_str())]
            .into_iter()
            .chain(secret.description.as_deref().map(|text| ("description", text)))
            .chain(primary_region(secret).map(|region| ("primary-region", region)))
            .chain(secret.owner.as_deref().map(|service| ("owning-service", service)))
            .chain(tags);
        let ignores_case = matches!(self.key, "all" | "description");
        let fold = |text: &str| if ignores_case { text.to_lowercase() } else { text.to_owned() };
        let texts: Vec<_> = attributes
            .filter(|(key, _)| self.key == "all" || self.key == *key)
            .map(|(_, text)| fold(text))
            .collect();
        let found = |prefix: &str| texts.iter().any(|text| text.starts_with(&fold(prefix)));
        let (excluded, wanted): (Vec<&str>, Vec<&str>) =
            self.values.iter().partition(|value| value.starts_with('!'));
        (wanted.is_empty() || wanted.into_iter().any(found))
            && !excluded.iter().any(|value| found(&value[1..]))
    }
}

pub(super) fn list_versions(world: &World, request: &Request) -> Reply {
    let cursor = PAGING.cursor(world, request)?;
    let secret = Secret::find(world, request)?;
    let with_deprecated = request.flag("IncludeDeprecated") == Some(true);
    let listed =
        secret.versions.iter().filter(|version| with_deprecated || secret.stages(&version.id).is_some());
    let (page, token) = cursor.page(listed.map(|version| (&version.id, version)).collect::<BTreeMap<_, _>>());
    let entries = page.into_iter().map(|version| {
        let key = match secret.primary_region {
            Some(_) => super::key_of_version(world, request, secret.key.as_deref()),
            None => version.key.clone(),
        };
        json!({
            "VersionId": version.id,
            "VersionStages": secret.stages(&version.id),
            "CreatedDate": epoch_date(version.created),
            "KmsKeyIds": [key.as_deref().unwrap_or("DefaultEncryptionKey")],
        })
    });
    Ok(secret.named(json!({"Versions": world.any_order(entries), "NextToken": token})))
}
