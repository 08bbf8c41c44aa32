//! `hardened_ssm_parameter`.
//!
//! A parameter is a value and its settings in one object, and any change writes both. This file has the attributes,
//! delete, import and listing. The others have these jobs:
//!
//! - `refresh.rs` keeps the live value in `value`, and `record.rs` keeps a digest of the configured one in private
//!   data.
//! - `edit.rs` uses those two to tell an edit of the configuration from someone else's write.
//! - `plan.rs` and `apply.rs` hand that edit to `value::WholeValue`, which decides whether the live value is replaced.
//! - `store.rs` makes the writes.
//! - `contents.rs` tells `managed` what a deletion would lose.

mod apply;
mod contents;
mod edit;
mod plan;
mod record;
mod refresh;
mod store;

pub use contents::keys_needed;

use self::record::Record;
use super::handle::{Handle, is_busy};
use super::name::{self, Name};
use crate::aws::{Arn, Cx, KeyRef, region};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::{
    AwsResource, Claim, Facts, IdentityLocation, Location, Loss, Owner, Part, Protection, Tagging, presence,
};
use crate::tfplugin::{Diagnostic, Draft, Listable, Model, Page, Plan, Result, Secret, Value, model};
use crate::value::{Generate, OnExternalChange, Payload, Source};

const SECURE: &str = "SecureString";
const DEFAULT_KEY: &str = "alias/aws/ssm";
const STANDARD: &str = "Standard";
const ADVANCED: &str = "Advanced";
const INTELLIGENT: &str = "Intelligent-Tiering";
const STANDARD_LENGTH: usize = 4096;

model! {
    /// A parameter in Parameter Store. A `SecureString` that someone else has written stays live, and a parameter
    /// whose value Terraform could not write again is deleted only on request.
    pub struct Parameter {
        /// Such as `/orders/database/password`. `foo` and `/foo` are the same parameter.
        name: Name = required().check(name::check_writable).forces_replacement(),
        /// How the value is kept.
        r#type: String = required().one_of(["String", "StringList", SECURE]),
        /// The value. It is stored in the state, where it follows the live value.
        value: Option<Secret> = optional_computed(),
        /// Like `value`, but shown in plans. It is not for a `SecureString`.
        insecure_value: Option<String> = optional_computed(),
        /// The value. Nothing of it is stored, and a refresh does not decrypt it.
        value_wo: Option<Secret> = optional().write_only(),
        /// Change this from one number to another to write `value_wo` again.
        value_wo_version: Option<i64> = optional(),
        generate: Option<Generate> = block(),
        /// What to do once something else has written the parameter: `keep` leaves that value live, and `restore`
        /// plans to write the configured one again. If omitted, a `String` or `StringList` in `value` or
        /// `insecure_value` is restored, and everything else is kept.
        on_external_change: Option<OnExternalChange> = optional(),
        /// Lets a create, or an edit of the value, replace a value that someone else wrote. It causes no write itself.
        overwrite_existing: bool = default(false),
        /// Lets a create take over a parameter that exists. Replacing the value of a `SecureString` takes
        /// `overwrite_existing`.
        overwrite: Option<bool> = optional(),
        /// What it is for.
        description: String = empty_by_default().keeps_outside_change().length(0, 1024),
        /// A Java regular expression that every value must match as a whole.
        allowed_pattern: String = empty_by_default().keeps_outside_change().length(0, 1024),
        /// The KMS key of a `SecureString`, by id, alias or ARN. A new one is under `alias/aws/ssm` if this is
        /// omitted, and an existing one keeps its key.
        key_id: KeyRef = optional_computed().empty_is_omitted(),
        /// If omitted, a new parameter follows the account's setting. AWS cannot make an `Advanced` one `Standard`,
        /// so that change replaces it.
        tier: String = optional_computed().one_of([STANDARD, ADVANCED, INTELLIGENT]).replaces_when(may_be_downgrade),
        /// What AWS checks the value to be, such as `aws:ec2:image`; `text` if omitted.
        data_type: String = optional_computed().empty_is_omitted().forces_replacement(),
        // Configurable only because it is in hashicorp/aws, whose generated configurations set it.
        /// The parameter's ARN. Leave it unset.
        arn: String = optional_computed(),
        /// The parameter's name.
        id: String = computed(),
        /// The live version, whoever wrote it.
        version: i64 = computed(),
        /// With `generate`: 1 at first, and one more for each new password. Give it to a consumer's `_wo_version`.
        generation: Option<i64> = computed(),
        /// If `key_id` is an alias of yours: the key that it named when the live value was written or first seen.
        alias_target_arn: Option<String> = computed(),
        /// Whether the value comes from `value_wo`.
        has_value_wo: Option<bool> = computed(),
        ..tagging: Tagging,
        ..protection: Protection,
        ..location: Location,
    }
}

model! {
    pub struct Identity {
        /// The parameter's name.
        name: String = required(),
        ..location: IdentityLocation,
    }
}

fn may_be_downgrade(prior: &Value, planned: &Value) -> bool {
    prior.as_str() == Some(ADVANCED) && (planned.as_str() == Some(STANDARD) || !planned.is_known())
}

impl AwsResource for Parameter {
    type Identity = Identity;
    type Live = refresh::VersionAndTags;

    const NOUN: &'static str = "parameter";
    const OWNER: Option<Owner> = None;

    fn facts(&self) -> Facts<'_, Identity> {
        Facts {
            label: &self.name,
            object_arn: if self.arn.is_empty() { &self.name } else { &self.arn },
            identity: Identity { name: self.name.0.clone(), ..Identity::default() },
            claim: Claim::one(&name::path(&self.name), Part::Whole),
            loss: Loss::Data(self),
        }
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        plan::validate(config)
    }

    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        plan::plan(cx, plan).await
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        self.create_parameter(cx).await
    }

    async fn look(&self, cx: &Cx) -> Result<Option<refresh::VersionAndTags>> {
        self.read_version_and_tags(cx).await
    }

    async fn refresh(&mut self, cx: &Cx, live: refresh::VersionAndTags) -> Result<()> {
        self.refresh_from(cx, live).await
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        self.update_parameter(cx, planned).await
    }

    async fn delete(&self, cx: &Cx, _permit: &Permit<Deletion>) -> Result<Option<()>> {
        let (handle, name) = (self.open(cx).await?, name::canonical(&self.name));
        #[expect(clippy::disallowed_methods, reason = "it has the permit")]
        let request = handle.client.delete_parameter().name(&name);
        let send = || cx.write("ssm:DeleteParameter", || request.clone().send());
        let deleted = match cx.wait_out_lag().retry(is_busy, send).await {
            Err(error) if error.is("ParameterNotFound") => None,
            reply => Some(reply.map(drop)?),
        };
        handle.note_deleted(&name, Record::of(cx, self).seen);
        Ok(deleted)
    }

    async fn import(cx: &Cx, id: &str, region: &str) -> Result<Self> {
        let name = if Arn::parse(id).is_some() { name::canonical(id) } else { id.to_owned() };
        name::check_writable(&name).map_err(|problem| {
            Diagnostic::failure(format!(
                "Give the name or the ARN of a parameter, without a version. {problem}"
            ))
        })?;
        let handle = Handle::open(cx, id, region).await?;
        let find = || handle.get_fresh(&name, false);
        let found = presence::expect(cx, &format!("parameter {name:?}"), region, find).await?;
        let named = Self::stub(&name, if Arn::parse(id).is_some() { id } else { &found.arn }, region);
        named.require_same_account(&found)?;
        Ok(named)
    }
}

impl Listable for Parameter {
    type Query = region::Query;

    async fn list(cx: &Cx, query: region::Query, token: Option<String>) -> Result<Page<Self>> {
        let handle = Handle::open(cx, "", &query.region.unwrap_or_default()).await?;
        let (found, next) = handle.describe_page(&[], token).await?;
        Ok(Page {
            items: found.iter().map(|it| Self::stub(&it.name, &it.arn, &handle.region)).collect(),
            next,
        })
    }
}

impl Parameter {
    fn is_secure(&self) -> bool {
        self.r#type == SECURE
    }

    /// The value in the state. hashicorp/aws stores `""` for a value argument that is not used.
    fn plain(&self) -> Option<Secret> {
        let forms = [self.value.clone(), self.insecure_value.clone().map(Secret::new)];
        forms.into_iter().flatten().find(|value| !value.expose().is_empty())
    }

    fn source(&self) -> Source {
        let write_only = Source::WriteOnly { binary: false, counter: self.value_wo_version };
        match (&self.generate, self.plain()) {
            (Some(recipe), _) => Source::Generated(recipe.clone()),
            _ if self.has_value_wo == Some(true) || self.value_wo.is_some() => write_only,
            (_, Some(value)) => Source::Plain(Payload::Text(value)),
            _ if self.value_wo_version.is_some() => write_only,
            _ => Source::Absent,
        }
    }

    fn keeps_value_out_of_state(&self) -> bool {
        matches!(self.source(), Source::WriteOnly { .. } | Source::Generated(_))
    }

    /// The configured value, from whichever argument has it.
    fn configured(&self) -> Option<Secret> {
        if self.keeps_value_out_of_state() { self.value_wo.clone() } else { self.plain() }
    }

    /// The key that a write names. It is empty for a type that has none.
    fn key(&self) -> &str {
        match &*self.key_id {
            _ if !self.is_secure() => "",
            "" => DEFAULT_KEY,
            key => key,
        }
    }

    /// Whether they differ in something that only a write of the value changes.
    fn differs_in_settings(&self, other: &Self) -> bool {
        (&self.r#type, &self.description, &self.allowed_pattern, self.key(), &self.tier)
            != (&other.r#type, &other.description, &other.allowed_pattern, other.key(), &other.tier)
    }

    async fn open<'a>(&self, cx: &'a Cx) -> Result<Handle<'a>> {
        Handle::open(cx, "", &self.location.region).await
    }

    /// A state with just enough in it for a refresh.
    fn stub(name: &str, arn: &str, region: &str) -> Self {
        let (id, arn, location) = (name.to_owned(), arn.to_owned(), Location::in_region(region));
        Self { name: name.into(), id, arn, location, has_value_wo: Some(false), ..Self::with_defaults() }
    }
}
