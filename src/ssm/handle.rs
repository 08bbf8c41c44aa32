//! A client for one region's Parameter Store: its reads, its tags, and advice for its errors.
//!
//! A parameter takes three calls to read. GetParameter gives a [`ParameterVersion`], DescribeParameters gives its
//! [`Settings`], and ListTagsForResource its tags. Any of them may be stale, which a [`VersionStamp`] shows.

use std::time::Duration;

use aws_sdk_ssm::Client;
use aws_sdk_ssm::types::{
    Parameter, ParameterMetadata, ParameterStringFilter, ParameterType, ResourceTypeForTagging, Tag,
};
use aws_smithy_types::DateTime;
use serde::{Deserialize, Serialize};

use super::name;
use crate::aws::tags::Tags;
use crate::aws::{Arn, AwsError, Cx, pages, region};
use crate::managed::tags::Taggable;
use crate::tfplugin::{Diagnostic, Result, Secret};
use crate::value::exact_text;

/// Identifies a version. The number alone does not, because a recreated parameter counts from 1 again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct VersionStamp {
    pub version: i64,
    /// Unix time in milliseconds.
    pub modified: i64,
}

impl VersionStamp {
    pub fn new(version: i64, modified: Option<&DateTime>) -> Self {
        Self { version, modified: modified.and_then(|time| time.to_millis().ok()).unwrap_or_default() }
    }

    /// For a write that no read has shown yet.
    pub fn undated(version: i64) -> Self {
        Self { version, modified: 0 }
    }

    /// Whether a read that shows this is certainly stale, once the `other` has been seen.
    pub fn is_before(self, other: Self) -> bool {
        self.modified < other.modified
    }

    /// Whether the parameter was deleted and created again since the version `other`.
    pub fn is_recreated_after(self, other: Self) -> bool {
        other.modified > 0 && self.modified > other.modified && self.version <= other.version
    }
}

/// One version, as a read gives it.
#[derive(Clone, Debug)]
pub struct ParameterVersion {
    pub name: String,
    pub arn: String,
    pub kind: String,
    /// The ciphertext, if a SecureString was read without decryption.
    pub value: Secret,
    pub stamp: VersionStamp,
}

impl ParameterVersion {
    fn of(read: Parameter) -> Option<Self> {
        Some(Self {
            stamp: VersionStamp::new(read.version, read.last_modified_date.as_ref()),
            name: read.name?,
            arn: read.arn.unwrap_or_default(),
            kind: read.r#type?.as_str().to_owned(),
            value: Secret::new(read.value?),
        })
    }

    /// `None` if Terraform, which puts all text in Unicode normal form C, would pass on other bytes.
    pub fn exact_value(&self) -> Option<Secret> {
        exact_text(self.value.expose().into())
    }

    pub fn is_secure(&self) -> bool {
        self.kind == ParameterType::SecureString.as_str()
    }
}

/// What DescribeParameters says of the live version.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub name: String,
    pub arn: String,
    pub stamp: VersionStamp,
    pub description: String,
    pub allowed_pattern: String,
    pub key_id: String,
    pub tier: String,
    pub data_type: String,
    /// The ARN of whoever wrote it.
    pub written_by: String,
}

impl From<ParameterMetadata> for Settings {
    fn from(read: ParameterMetadata) -> Self {
        Self {
            stamp: VersionStamp::new(read.version, read.last_modified_date.as_ref()),
            name: read.name.unwrap_or_default(),
            arn: read.arn.unwrap_or_default(),
            description: read.description.unwrap_or_default(),
            allowed_pattern: read.allowed_pattern.unwrap_or_default(),
            key_id: read.key_id.unwrap_or_default(),
            tier: read.tier.map(|tier| tier.as_str().to_owned()).unwrap_or_default(),
            data_type: read.data_type.unwrap_or_default(),
            written_by: read.last_modified_user.unwrap_or_default(),
        }
    }
}

pub struct Handle<'a> {
    pub cx: &'a Cx,
    pub region: String,
    pub client: Client,
}

impl<'a> Handle<'a> {
    /// In `region` if it is set, else in that of `name` if it is an ARN, else in the provider's.
    pub async fn open(cx: &'a Cx, name: &str, region: &str) -> Result<Self> {
        let region = region::resolve(cx, region, name).await?;
        Ok(Self { cx, client: cx.client(&region).await?, region })
    }

    /// The same client, with the time limit of another context.
    pub fn with_cx<'b>(&self, cx: &'b Cx) -> Handle<'b> {
        Handle { cx, region: self.region.clone(), client: self.client.clone() }
    }

    /// `name` may be an ARN, and may end in `:version` or `:label`. One `None` can be a stale answer.
    pub async fn get(&self, name: &str, decrypt: bool) -> Result<Option<ParameterVersion>, AwsError> {
        const ACTION: &str = "ssm:GetParameter";
        let send = || self.client.get_parameter().name(name).with_decryption(decrypt).send();
        match self.cx.read(ACTION, send).await {
            Ok(reply) => {
                reply.parameter.and_then(ParameterVersion::of).map(Some).ok_or(AwsError::incomplete(ACTION))
            }
            Err(error) if error.is("ParameterNotFound") || error.is("ParameterVersionNotFound") => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Those of `names` that it finds.
    pub async fn get_several(
        &self,
        names: &[String],
        decrypt: bool,
    ) -> Result<Vec<ParameterVersion>, AwsError> {
        let send =
            || self.client.get_parameters().set_names(Some(names.to_vec())).with_decryption(decrypt).send();
        let reply = self.cx.read("ssm:GetParameters", send).await?;
        Ok(reply.parameters.into_iter().flatten().filter_map(ParameterVersion::of).collect())
    }

    pub async fn get_by_path(
        &self,
        path: &str,
        recursive: bool,
        decrypt: bool,
    ) -> Result<Vec<ParameterVersion>, AwsError> {
        const ACTION: &str = "ssm:GetParametersByPath";
        let request =
            self.client.get_parameters_by_path().path(path).recursive(recursive).with_decryption(decrypt);
        pages(|token| {
            let request = request.clone().set_next_token(token);
            async move {
                let page = self.cx.read(ACTION, || request.clone().send()).await?;
                let found: Option<_> =
                    page.parameters.into_iter().flatten().map(ParameterVersion::of).collect();
                Ok((found.ok_or(AwsError::incomplete(ACTION))?, page.next_token))
            }
        })
        .await
    }

    /// A version that is known to exist, decrypted. `None` if no read shows it in time.
    pub async fn await_version(
        &self,
        name: &str,
        version: i64,
    ) -> Result<Option<ParameterVersion>, AwsError> {
        let (selector, mut lag) = (format!("{name}:{version}"), self.cx.wait_out_lag());
        loop {
            let found = self.get(&selector, true).await?;
            if found.is_some() || lag.pause("reads do not show that version yet").await.is_err() {
                return Ok(found);
            }
        }
    }

    /// Builds the ARN of a parameter that no read has shown yet. It is empty if the account cannot be looked up.
    pub async fn arn_of(&self, name: &str) -> String {
        let cx = self.cx.shielded(Duration::from_secs(10));
        let Ok(sts) = cx.client::<aws_sdk_sts::Client>(&self.region).await else { return String::new() };
        let caller = cx.read("sts:GetCallerIdentity", || sts.get_caller_identity().send()).await.ok();
        let resource = format!("parameter{}", name::path(name));
        let caller = caller.as_ref().and_then(|caller| Arn::parse(caller.arn()?));
        caller.map_or_else(String::new, |it| {
            Arn { service: "ssm", region: &self.region, resource: &resource, ..it }.to_string()
        })
    }

    pub async fn settings(&self, name: &str) -> Result<Option<Settings>, AwsError> {
        Ok(self
            .describe(&[name.to_owned()])
            .await?
            .into_iter()
            .find(|it| name::path(&it.name) == name::path(name)))
    }

    pub async fn describe(&self, names: &[String]) -> Result<Vec<Settings>, AwsError> {
        pages(|token| self.describe_page(names, token)).await
    }

    /// With no `names`, a page of all the region's parameters.
    pub async fn describe_page(
        &self,
        names: &[String],
        token: Option<String>,
    ) -> Result<(Vec<Settings>, Option<String>), AwsError> {
        let spellings = Vec::from_iter(names.iter().flat_map(|it| name::spellings(it)));
        let filter =
            ParameterStringFilter::builder().key("Name").option("Equals").set_values(Some(spellings));
        let filters = filter.build().ok().filter(|_| !names.is_empty()).map(|filter| vec![filter]);
        let request = self.client.describe_parameters().set_parameter_filters(filters).max_results(50);
        let send = || request.clone().set_next_token(token.clone()).send();
        let page = self.cx.read("ssm:DescribeParameters", send).await?;
        let found = page.parameters.into_iter().flatten().map(Settings::from).collect();
        Ok((found, page.next_token.filter(|next| !next.is_empty())))
    }

    /// `None` if it finds no such parameter.
    pub async fn tags(&self, name: &str) -> Result<Option<Tags>, AwsError> {
        let request = self.client.list_tags_for_resource().resource_type(ResourceTypeForTagging::Parameter);
        match self.cx.read("ssm:ListTagsForResource", || request.clone().resource_id(name).send()).await {
            Ok(reply) => {
                Ok(Some(reply.tag_list.into_iter().flatten().map(|tag| (tag.key, tag.value)).collect()))
            }
            Err(error) if error.is("InvalidResourceId") => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// One parameter's tags.
pub struct ParameterTags<'a> {
    pub handle: &'a Handle<'a>,
    pub name: &'a str,
}

impl Taggable for ParameterTags<'_> {
    async fn tag(&self, tags: &Tags) -> Result<()> {
        let Handle { cx, client, .. } = self.handle;
        let request = client.add_tags_to_resource().resource_type(ResourceTypeForTagging::Parameter);
        let request = request.resource_id(self.name).set_tags(tag_list(tags));
        let send = || cx.write("ssm:AddTagsToResource", || request.clone().send());
        Ok(cx.wait_out_lag().retry(is_busy, send).await.map(drop)?)
    }

    async fn untag(&self, keys: Vec<String>) -> Result<()> {
        let Handle { cx, client, .. } = self.handle;
        let request = client.remove_tags_from_resource().resource_type(ResourceTypeForTagging::Parameter);
        let request = request.resource_id(self.name).set_tag_keys(Some(keys));
        let send = || cx.write("ssm:RemoveTagsFromResource", || request.clone().send());
        Ok(cx.wait_out_lag().retry(is_busy, send).await.map(drop)?)
    }
}

/// `None` for no tags, since even an empty list needs the right to tag.
pub fn tag_list(tags: &Tags) -> Option<Vec<Tag>> {
    let list = tags.iter().filter_map(|(key, value)| Tag::builder().key(key).value(value).build().ok());
    Some(list.collect()).filter(|_| !tags.is_empty())
}

/// AWS refuses a write that overlaps with another, even one to another parameter.
pub fn is_busy(error: &AwsError) -> bool {
    error.is("TooManyUpdates")
}

/// The error, with advice for the failures that are Parameter Store's own.
pub fn explain_error(error: AwsError) -> Diagnostic {
    let key_actions = ["kms:Decrypt", "kms:Encrypt", "kms:GenerateDataKey"];
    if let Some(action) = key_actions.iter().find(|action| error.says("AccessDeniedException", action)) {
        error.with_advice(format!(
            "Allow {action} on the parameter's KMS key for this caller, in IAM and in the key's policy."
        ))
    } else if error.is("InvalidKeyId") {
        error.with_advice(
            "Check that the parameter's KMS key exists in this region, is enabled, and is symmetric.",
        )
    } else if error.is("ParameterPatternMismatchException") {
        error.with_advice("The value must match `allowed_pattern` as a whole. That holds for a live value that is kept, too.")
    } else if error.is("ParameterMaxVersionLimitExceeded") {
        error.with_advice(
            "AWS keeps 100 versions, and cannot drop the oldest while it has a label. Move or remove that label.",
        )
    } else if error.is("ParameterLimitExceeded") {
        error.with_advice(
            "The region is full. Delete parameters that are not needed, or set `tier = \"Advanced\"`.",
        )
    } else {
        error.into()
    }
}
