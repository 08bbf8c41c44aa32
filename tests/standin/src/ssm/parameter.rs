//! A parameter, its versions, and the ways to name it.

use std::time::Duration;

use serde_json::{Value, json};

use super::{SECURE, invalid};
use crate::model::{ApiError, Arn, Request, Result, Table, Tags, Time, World, epoch_date, fail, made_of};

const LONGEST_ARN: usize = 1011;
/// The guide says 15, and AWS takes 16.
const MOST_LEVELS: usize = 16;
pub(super) const PUBLIC: &str = "/aws/service/";

#[derive(Clone, Default)]
pub(crate) struct Parameters {
    pub(super) by_arn: Table<Parameter>,
    last_write: Time,
}

impl Parameters {
    /// The date of a new version. No two are equal, even while a test's clock is paused.
    pub(super) fn next_date(&mut self, now: Time) -> Time {
        self.last_write = now.max(self.last_write + Duration::from_millis(1));
        self.last_write
    }
}

#[derive(Clone)]
pub(super) struct Parameter {
    pub arn: String,
    /// Oldest first, and never empty.
    pub versions: Vec<Version>,
    pub tags: Tags,
    /// Whether other accounts may read it.
    pub is_shared: bool,
}

#[derive(Clone, Default)]
pub(super) struct Version {
    pub number: u64,
    pub value: String,
    pub ciphertext: String,
    pub kind: String,
    /// As it was sent.
    pub key_id: Option<String>,
    /// The customer's key that `key_id` named when the value was written.
    pub key_arn: Option<String>,
    pub description: Option<String>,
    pub pattern: Option<String>,
    pub is_advanced: bool,
    pub data_type: String,
    pub policies: Vec<Value>,
    pub labels: Vec<String>,
    pub modified: Time,
    pub modified_by: String,
}

impl Parameter {
    /// The parameter with this name or ARN.
    pub fn find(world: &World, request: &Request, name: &str) -> Result<Self> {
        let arn = match Arn::parse(name) {
            Some(arn) if arn.region != request.region => {
                return invalid(format!("Incorrect region in: {name}"));
            }
            Some(_) => name.to_owned(),
            None if name.starts_with(PUBLIC) => public_arn(request, name),
            None => arn_of(request, checked_name(name)?),
        };
        let found = world.parameters.by_arn.get(request, &arn);
        let is_foreign = Arn::parse(&arn).is_some_and(|arn| arn.account != request.account);
        if is_foreign && !found.is_some_and(|found| found.is_shared) {
            return Err(ApiError::denied(request, &request.action()));
        }
        if found.is_some_and(|found| {
            world.settings.denies_as_new(request, found.versions[0].modified.min(request.now))
        }) {
            return Err(ApiError::denied(request, &request.action()));
        }
        found.cloned().ok_or_else(|| ApiError::new("ParameterNotFound", ""))
    }

    /// The parameter that a tag call names.
    pub fn tagged(world: &World, request: &Request) -> Result<Self> {
        if request.text("ResourceType") != Some("Parameter") {
            return fail("InvalidResourceType", "");
        }
        match Self::find(world, request, request.required("ResourceId", 1..=2048)?) {
            Err(error) if error.code == "ParameterNotFound" => fail("InvalidResourceId", ""),
            found => found,
        }
    }

    pub fn save(self, world: &mut World, request: &Request) {
        world.parameters.by_arn.put(request, &self.arn.clone(), self);
    }

    pub fn latest(&self) -> &Version {
        self.versions.last().expect("a parameter has a version")
    }

    /// As lists spell it: with a leading slash only in a hierarchy.
    pub fn name(&self) -> &str {
        let path = self.path();
        if path[1..].contains('/') { path } else { &path[1..] }
    }

    /// The name with a leading slash.
    pub fn path(&self) -> &str {
        self.arn.split_once(":parameter").map_or("/", |(_, path)| path)
    }

    /// Whether it is directly in the hierarchy `path`, or anywhere below it.
    pub fn is_under(&self, path: &str, recursive: bool) -> bool {
        let rest = self.path().strip_prefix(path.trim_end_matches('/')).and_then(|it| it.strip_prefix('/'));
        rest.is_some_and(|rest| recursive || !rest.contains('/'))
    }

    /// What DescribeParameters and the history say of a version.
    pub fn metadata(&self, version: &Version) -> Value {
        json!({
            "Name": self.name(),
            "ARN": self.arn,
            "Type": version.kind,
            "KeyId": version.key_id,
            "LastModifiedDate": epoch_date(version.modified),
            "LastModifiedUser": version.modified_by,
            "Description": version.description,
            "AllowedPattern": version.pattern,
            "Version": version.number,
            "Tier": version.tier(),
            "Policies": Vec::from_iter(version.policies.iter().map(|policy| {
                json!({"PolicyText": policy.to_string(), "PolicyType": policy["Type"], "PolicyStatus": "Pending"})
            })),
            "DataType": version.data_type,
        })
    }
}

impl Version {
    pub fn is_secure(&self) -> bool {
        self.kind == SECURE
    }

    pub fn tier(&self) -> &'static str {
        if self.is_advanced { "Advanced" } else { "Standard" }
    }
}

pub(super) fn arn_of(request: &Request, name: &str) -> String {
    request.arn("ssm", &format!("parameter/{}", name.strip_prefix('/').unwrap_or(name)))
}

/// AWS's own parameters belong to no account.
pub(super) fn public_arn(request: &Request, name: &str) -> String {
    arn_of(&Request { account: "", ..*request }, name)
}

/// The name without outer spaces, if it is well formed.
fn checked_name(name: &str) -> Result<&str> {
    let name = name.trim_matches(' ');
    let levels: Vec<_> = name.strip_prefix('/').unwrap_or(name).split('/').collect();
    if levels.iter().any(|level| level.is_empty() || !made_of(level, "_.-")) {
        return invalid(
            "Parameter name: if formed as a path, it can consist of sub-paths divided by slash symbol; each sub-path \
             can be formed as a mix of letters, numbers and the following 3 symbols .-_",
        );
    }
    if levels.len() > 1 && !name.starts_with('/') {
        return invalid("Parameter name must be a fully qualified name.");
    }
    if levels.len() > MOST_LEVELS {
        return fail("HierarchyLevelLimitExceededException", "A hierarchy can have a maximum of 15 levels.");
    }
    Ok(name)
}

/// The ARN of the parameter that a write names. A write takes no ARN and no reserved name.
pub(super) fn writable_arn(request: &Request) -> Result<String> {
    let name = checked_name(request.required("Name", 1..=2048)?)?;
    let (arn, lower) = (arn_of(request, name), name.trim_start_matches('/').to_ascii_lowercase());
    let is_reserved = match lower.split_once('/') {
        Some(("aws", _)) => {
            return fail("AccessDeniedException", format!("No access to reserved parameter name: {name}."));
        }
        Some((first, _)) => first == "ssm",
        None => lower.starts_with("aws") || lower.starts_with("ssm"),
    };
    if is_reserved {
        return invalid("Parameter name: can't be prefixed with \"aws\" or \"ssm\" (case-insensitive).");
    }
    if arn.len() > LONGEST_ARN {
        return Err(ApiError::denied(request, &request.action()));
    }
    Ok(arn)
}
