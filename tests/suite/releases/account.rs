//! The account that a recorded state describes, kept as the writes that made it.

use aws_standin::{Aws, Call};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

/// AWS has no such call: it evicts versions by itself.
pub const EVICT: &str = "(evict versions)";
/// The only key material of a recording, since it travels wrapped under a key that does not last.
pub const MATERIAL: &str = "AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE=";

#[derive(Serialize, Deserialize)]
pub struct Write {
    service: String,
    region: String,
    operation: String,
    input: Json,
    /// The ids that AWS chose.
    ids: Vec<String>,
}

impl Write {
    pub fn of(call: Call) -> Self {
        let Call { service, region, operation, mut input, output, .. } = call;
        if operation == "ImportKeyMaterial" {
            input["KeyMaterial"] = MATERIAL.into();
        }
        Self { ids: chosen_ids(&operation, &output), service, region, operation, input }
    }

    /// Someone else's write to a secret.
    pub fn outside(aws: &Aws, operation: &str, input: Json) -> Self {
        let (service, region) = ("secretsmanager".to_owned(), aws_standin::REGION.to_owned());
        let write = Self { service, region, operation: operation.to_owned(), input, ids: Vec::new() };
        Self { ids: write.perform(aws, write.input.clone()), ..write }
    }

    fn perform(&self, aws: &Aws, input: Json) -> Vec<String> {
        let (aws, operation) = (aws.in_region(&self.region), self.operation.as_str());
        let output = match (self.service.as_str(), operation) {
            (_, EVICT) => Ok(json!(aws.evict_versions(input["SecretId"].as_str().unwrap()))),
            ("kms", _) => aws.kms(operation, input),
            ("ssm", _) => aws.ssm(operation, input),
            _ => aws.secrets(operation, input),
        };
        chosen_ids(operation, &output.unwrap_or_else(|error| panic!("{operation} {}: {error}", self.input)))
    }
}

fn chosen_ids(operation: &str, output: &Json) -> Vec<String> {
    let pointers: &[&str] = match operation {
        "CreateKey" => &["/KeyMetadata/KeyId"],
        "CreateGrant" => &["/GrantId", "/GrantToken"],
        "ImportKeyMaterial" => &["/KeyMaterialId"],
        "CreateSecret" => &["/ARN"],
        _ => &[],
    };
    // The end of a secret's ARN is in those of its replicas too.
    let id = |pointer: &&str| Some(output.pointer(pointer)?.as_str()?.rsplit(':').next()?.to_owned());
    pointers.iter().map(|pointer| id(pointer).unwrap()).collect()
}

/// The account made again. AWS chooses other ids this time.
pub struct Rebuilt {
    pub aws: Aws,
    renamed: Vec<(String, String)>,
}

impl Rebuilt {
    pub fn from(writes: &[Write]) -> Self {
        // Not the recording's seed, so that no new id is an old one.
        let mut account = Self { aws: Aws::with_seed(1), renamed: Vec::new() };
        respell_policies(&account.aws);
        for write in writes {
            let ids = write.perform(&account.aws, account.translate(&write.input));
            account.renamed.extend(write.ids.iter().cloned().zip(ids));
        }
        account
    }

    /// `recorded`, with this account's ids.
    pub fn translate(&self, recorded: &Json) -> Json {
        let text = self.renamed.iter().fold(recorded.to_string(), |text, (old, new)| text.replace(old, new));
        serde_json::from_str(&text).unwrap()
    }
}

/// Makes AWS store one role in a form that only a private note explains.
pub fn respell_policies(aws: &Aws) {
    aws.rewrite_policies(|policy| {
        serde_json::from_str(&policy.to_string().replace("role/respelt", "role/team/Respelt")).unwrap()
    });
}
