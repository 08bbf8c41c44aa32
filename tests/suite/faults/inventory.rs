//! What exists in AWS, as an outsider sees it, in words that do not depend on ids or times.

use aws_standin::{Aws, REGION};
use serde_json::{Value as Json, json};
use terraform_provider_hardened::managed::name;

pub const OTHER_REGION: &str = "eu-west-1";
pub const PENDING_DELETION: &str = "state PendingDeletion";

#[derive(Clone, Debug)]
pub struct Object {
    /// The resource type that manages it.
    pub ty: &'static str,
    /// An id that an import takes, and that the state holds.
    pub id: String,
    /// Such as `tag team=a` or `label AWSCURRENT on one`.
    pub facts: Vec<String>,
}

impl Object {
    pub fn has(&self, fact: &str) -> bool {
        self.facts.iter().any(|it| it == fact)
    }
}

pub fn inventory(aws: &Aws) -> Vec<Object> {
    let mut objects = Vec::new();
    for aws in [REGION, OTHER_REGION].map(|region| aws.in_region(region)) {
        objects.extend(aws.keys().iter().flat_map(|metadata| key_and_dependents(&aws, metadata)));
    }
    let secrets = aws.secrets("ListSecrets", json!({"IncludePlannedDeletion": true})).unwrap();
    objects.extend(
        items(&secrets["SecretList"]).flat_map(|listed| secret_and_rotation(aws, &text(&listed["ARN"]))),
    );
    objects.extend(super::parameters::inventory(aws));
    objects
}

/// One line for each object, in an order of their own.
pub fn lines(objects: &[Object]) -> Vec<String> {
    let line =
        |object: &Object| format!("{}: {}", object.ty, sorted(object.facts.iter().cloned()).join("; "));
    sorted(objects.iter().map(line))
}

fn key_and_dependents(aws: &Aws, metadata: &Json) -> Vec<Object> {
    let ask = |operation| aws.kms(operation, json!({"KeyId": metadata["Arn"]})).unwrap();
    let is_imported = metadata["Origin"] == "EXTERNAL";
    let (description, rotation) =
        (text(&metadata["Description"]), if is_imported { Json::Null } else { ask("GetKeyRotationStatus") });
    let mut facts =
        vec![format!("description {description}"), format!("state {}", text(&metadata["KeyState"]))];
    facts.extend(rotation.get("RotationPeriodInDays").map(|days| format!("rotates every {days}")));
    facts.extend(statements(&ask("GetKeyPolicy")["Policy"]));
    facts.extend(tags(&ask("ListResourceTags")["Tags"], "TagKey", "TagValue"));
    let is_replica = metadata["MultiRegionConfiguration"]["MultiRegionKeyType"] == "REPLICA";
    let ty = match (is_replica, is_imported) {
        (false, false) => "hardened_kms_key",
        (true, false) => "hardened_kms_replica_key",
        (false, true) => "hardened_kms_external_key",
        (true, true) => "hardened_kms_replica_external_key",
    };
    if is_imported && let Some(material) = aws.current_material(&text(&metadata["Arn"])) {
        let all = json!({"KeyId": metadata["Arn"], "IncludeKeyMaterial": "ALL_KEY_MATERIAL"});
        let generations = items(&aws.kms("ListKeyRotations", all).unwrap()["Rotations"]).count();
        facts.push(format!("material {} of {generations}", material[0]));
        facts.extend(metadata.get("ValidTo").map(|_| "expires".to_owned()));
    }

    let mut objects = vec![Object { ty, id: text(&metadata["Arn"]), facts }];
    objects.extend(items(&ask("ListAliases")["Aliases"]).map(|alias| Object {
        ty: "hardened_kms_alias",
        id: text(&alias["AliasName"]),
        facts: vec![name_fact(&alias["AliasName"]), format!("points to {description}")],
    }));
    objects.extend(items(&ask("ListGrants")["Grants"]).map(|grant| Object {
        ty: "hardened_kms_grant",
        id: format!("{}:{}", text(&metadata["Arn"]), text(&grant["GrantId"])),
        facts: vec![name_fact(&grant["Name"]), format!("grants {} on {description}", grant["Operations"][0])],
    }));
    objects
}

fn secret_and_rotation(aws: &Aws, arn: &str) -> Vec<Object> {
    let ask = |operation, mut input: Json| {
        input["SecretId"] = arn.into();
        aws.secrets(operation, input).unwrap_or_default()
    };
    let live = ask("DescribeSecret", json!({}));
    let mut facts = vec![name_fact(&live["Name"]), format!("description {}", text(&live["Description"]))];
    facts.extend(live.get("DeletedDate").map(|_| PENDING_DELETION.to_owned()));
    facts.extend(live.get("KmsKeyId").map(|_| "own key".to_owned()));
    facts.extend(tags(&live["Tags"], "Key", "Value"));
    facts.extend(statements(&ask("GetResourcePolicy", json!({}))["ResourcePolicy"]));
    facts.extend(items(&live["ReplicationStatus"]).map(|it| format!("replica in {}", text(&it["Region"]))));
    let with_own_key =
        items(&live["ReplicationStatus"]).filter(|it| text(&it["KmsKeyId"]).starts_with("arn:"));
    facts.extend(with_own_key.map(|it| format!("own key in {}", text(&it["Region"]))));
    facts.extend(live.get("Type").map(|it| format!("type {}", text(it))));
    let settings = items(&live["ExternalSecretRotationMetadata"]);
    facts.extend(settings.map(|it| format!("partner setting {}={}", text(&it["Key"]), text(&it["Value"]))));
    facts.extend((live["RotationEnabled"] == false).then(|| "rotation is off".to_owned()));
    let mut objects = Vec::new();
    if live["RotationEnabled"] == true {
        objects.push(Object {
            ty: "hardened_secretsmanager_secret_rotation",
            id: arn.to_owned(),
            facts: Vec::new(),
        });
        facts.push(format!("rotates every {}", live["RotationRules"]["AutomaticallyAfterDays"]));
    }
    let versions = ask("ListSecretVersionIds", json!({"IncludeDeprecated": true, "MaxResults": 100}));
    for version in items(&versions["Versions"]) {
        let value = text(&ask("GetSecretValue", json!({"VersionId": version["VersionId"]}))["SecretString"]);
        // What the rotation function writes is random, and so is what `generate` makes.
        let is_random = |text: &str| text.len() == 32 && text.chars().all(char::is_alphanumeric);
        let parts = value.split('"').map(|part| if is_random(part) { "(rotated)" } else { part });
        let value = Vec::from_iter(parts).join("\"");
        facts.push(format!("version {value}"));
        facts.extend(
            items(&version["VersionStages"]).map(|label| format!("label {} on {value}", text(label))),
        );
    }
    objects.push(Object { ty: "hardened_secretsmanager_secret", id: arn.to_owned(), facts });
    objects
}

fn name_fact(given: &Json) -> String {
    match name::prefix_of(&text(given)) {
        "" => format!("name {}", text(given)),
        prefix => format!("name {prefix}*"),
    }
}

fn statements(policy: &Json) -> Vec<String> {
    let policy: Json = serde_json::from_str(&text(policy)).unwrap_or_default();
    items(&policy["Statement"]).map(|statement| format!("statement {}", text(&statement["Sid"]))).collect()
}

fn tags(list: &Json, key: &str, value: &str) -> Vec<String> {
    items(list).map(|tag| format!("tag {}={}", text(&tag[key]), text(&tag[value]))).collect()
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

pub fn text(value: &Json) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn sorted(texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut texts = Vec::from_iter(texts);
    texts.sort();
    texts
}
