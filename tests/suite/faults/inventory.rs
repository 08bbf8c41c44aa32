//! Describes what exists in AWS as a list of facts. The facts contain no ids or times, so two runs can be compared.

use aws_standin::{Aws, REGION};
use serde_json::{Value as Json, json};
use terraform_provider_hardened::managed::name;

use crate::rig::{OTHER_REGION, text_or_empty};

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
        items(&secrets["SecretList"])
            .flat_map(|listed| secret_and_rotation(aws, &text_or_empty(&listed["ARN"]))),
    );
    objects.extend(parameters(aws));
    objects
}

/// One line for each object, sorted so that the order of creation does not matter.
pub fn lines(objects: &[Object]) -> Vec<String> {
    let line =
        |object: &Object| format!("{}: {}", object.ty, sorted(object.facts.iter().cloned()).join("; "));
    sorted(objects.iter().map(line))
}

fn key_and_dependents(aws: &Aws, metadata: &Json) -> Vec<Object> {
    let ask = |operation| aws.kms(operation, json!({"KeyId": metadata["Arn"]})).unwrap();
    let is_imported = metadata["Origin"] == "EXTERNAL";
    let (description, rotation) = (
        text_or_empty(&metadata["Description"]),
        if is_imported { Json::Null } else { ask("GetKeyRotationStatus") },
    );
    let mut facts =
        vec![format!("description {description}"), format!("state {}", text_or_empty(&metadata["KeyState"]))];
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
    if is_imported && let Some(material) = aws.current_material(&text_or_empty(&metadata["Arn"])) {
        let all = json!({"KeyId": metadata["Arn"], "IncludeKeyMaterial": "ALL_KEY_MATERIAL"});
        let generations = items(&aws.kms("ListKeyRotations", all).unwrap()["Rotations"]).count();
        facts.push(format!("material {} of {generations}", material[0]));
        facts.extend(metadata.get("ValidTo").map(|_| "expires".to_owned()));
    }

    let mut objects = vec![Object { ty, id: text_or_empty(&metadata["Arn"]), facts }];
    objects.extend(items(&ask("ListAliases")["Aliases"]).map(|alias| Object {
        ty: "hardened_kms_alias",
        id: text_or_empty(&alias["AliasName"]),
        facts: vec![name_fact(&alias["AliasName"]), format!("points to {description}")],
    }));
    objects.extend(items(&ask("ListGrants")["Grants"]).map(|grant| Object {
        ty: "hardened_kms_grant",
        id: format!("{}:{}", text_or_empty(&metadata["Arn"]), text_or_empty(&grant["GrantId"])),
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
    let mut facts =
        vec![name_fact(&live["Name"]), format!("description {}", text_or_empty(&live["Description"]))];
    facts.extend(live.get("DeletedDate").map(|_| PENDING_DELETION.to_owned()));
    facts.extend(live.get("KmsKeyId").map(|_| "own key".to_owned()));
    facts.extend(tags(&live["Tags"], "Key", "Value"));
    facts.extend(statements(&ask("GetResourcePolicy", json!({}))["ResourcePolicy"]));
    facts.extend(
        items(&live["ReplicationStatus"]).map(|it| format!("replica in {}", text_or_empty(&it["Region"]))),
    );
    let with_own_key =
        items(&live["ReplicationStatus"]).filter(|it| text_or_empty(&it["KmsKeyId"]).starts_with("arn:"));
    facts.extend(with_own_key.map(|it| format!("own key in {}", text_or_empty(&it["Region"]))));
    facts.extend(live.get("Type").map(|it| format!("type {}", text_or_empty(it))));
    let settings = items(&live["ExternalSecretRotationMetadata"]);
    facts.extend(
        settings.map(|it| {
            format!("partner setting {}={}", text_or_empty(&it["Key"]), text_or_empty(&it["Value"]))
        }),
    );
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
        let value =
            text_or_empty(&ask("GetSecretValue", json!({"VersionId": version["VersionId"]}))["SecretString"]);
        // Values from the rotation function or from `generate` are random, so they are masked.
        let is_random = |text: &str| text.len() == 32 && text.chars().all(char::is_alphanumeric);
        let parts = value.split('"').map(|part| if is_random(part) { "(rotated)" } else { part });
        let value = Vec::from_iter(parts).join("\"");
        facts.push(format!("version {value}"));
        facts.extend(
            items(&version["VersionStages"])
                .map(|label| format!("label {} on {value}", text_or_empty(label))),
        );
    }
    objects.push(Object { ty: "hardened_secretsmanager_secret", id: arn.to_owned(), facts });
    objects
}

fn parameters(aws: &Aws) -> Vec<Object> {
    let all = aws.ssm("DescribeParameters", json!({"MaxResults": 50})).unwrap();
    let object = |live: &Json| {
        let name = text_or_empty(&live["Name"]);
        // A generated password is random, so only its length is compared.
        let shown = |value: &String| {
            if value.len() < 32 { value.clone() } else { format!("({} characters)", value.len()) }
        };
        let mut values = Vec::from_iter(aws.parameter_values(&name).iter().map(shown));
        // Repeats are harmless: the live value written again, or a second generated password after an apply
        // that never learned whether the first was stored.
        values.dedup();
        let mut facts = Vec::from_iter(values.iter().map(|value| format!("version {value}")));
        facts.extend(values.last().map(|value| format!("value {value}")));
        facts.extend(
            ["Name", "Type", "Description", "Tier"]
                .map(|it| format!("{} {}", it.to_lowercase(), text_or_empty(&live[it]))),
        );
        facts.extend(text_or_empty(&live["KeyId"]).starts_with("arn:").then(|| "own key".to_owned()));
        let tags =
            aws.ssm("ListTagsForResource", json!({"ResourceType": "Parameter", "ResourceId": name})).unwrap();
        let tags = tags["TagList"].as_array().unwrap().iter();
        facts.extend(
            tags.map(|tag| format!("tag {}={}", text_or_empty(&tag["Key"]), text_or_empty(&tag["Value"]))),
        );
        Object { ty: "hardened_ssm_parameter", id: name, facts }
    };
    all["Parameters"].as_array().unwrap().iter().map(object).collect()
}

fn name_fact(given: &Json) -> String {
    match name::prefix_of(&text_or_empty(given)) {
        "" => format!("name {}", text_or_empty(given)),
        prefix => format!("name {prefix}*"),
    }
}

fn statements(policy: &Json) -> Vec<String> {
    let policy: Json = serde_json::from_str(&text_or_empty(policy)).unwrap_or_default();
    items(&policy["Statement"])
        .map(|statement| format!("statement {}", text_or_empty(&statement["Sid"])))
        .collect()
}

fn tags(list: &Json, key: &str, value: &str) -> Vec<String> {
    items(list)
        .map(|tag| format!("tag {}={}", text_or_empty(&tag[key]), text_or_empty(&tag[value])))
        .collect()
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

fn sorted(texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut texts = Vec::from_iter(texts);
    texts.sort();
    texts
}
