//! A parameter's attributes, and the checks that need no call.

use crate::aws::KeyRef;
use crate::managed::{IdentityLocation, Location, Protection, Tagging};
use crate::ssm::name::{self, Name};
use crate::tfplugin::{Diagnostic, Draft, Field, Secret, Value, model};
use crate::value::{Generate, OnExternalChange, Payload, Source};

pub const SECURE: &str = "SecureString";
pub const DEFAULT_KEY: &str = "alias/aws/ssm";
pub const STANDARD: &str = "Standard";
pub const ADVANCED: &str = "Advanced";
pub const INTELLIGENT: &str = "Intelligent-Tiering";
pub const STANDARD_LENGTH: usize = 4096;
const ADVANCED_LENGTH: usize = 8192;

pub const ONE_VALUE: &str =
    "Set exactly one of `value`, `insecure_value`, `value_wo` and a `generate` block.";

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
        description: String = empty_by_default().length(0, 1024),
        /// A Java regular expression that every value must match as a whole.
        allowed_pattern: String = empty_by_default().length(0, 1024),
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
        ..place: Location,
    }
}

model! {
    pub struct Identity {
        /// The parameter's name.
        name: String = required(),
        ..whereabouts: IdentityLocation,
    }
}

fn may_be_downgrade(prior: &Value, planned: &Value) -> bool {
    prior.as_str() == Some(ADVANCED) && (planned.as_str() == Some(STANDARD) || !planned.is_known())
}

impl Parameter {
    pub fn is_secure(&self) -> bool {
        self.r#type == SECURE
    }

    /// The value that the state stores. hashicorp/aws stores `""` for a form that is not used.
    pub fn plain(&self) -> Option<Secret> {
        let forms = [self.value.clone(), self.insecure_value.clone().map(Secret::new)];
        forms.into_iter().flatten().find(|value| !value.expose().is_empty())
    }

    pub fn source(&self) -> Source {
        let write_only = Source::WriteOnly { binary: false, counter: self.value_wo_version };
        match (&self.generate, self.plain()) {
            (Some(recipe), _) => Source::Generated(recipe.clone()),
            _ if self.has_value_wo == Some(true) || self.value_wo.is_some() => write_only,
            (_, Some(value)) => Source::Plain(Payload::Text(value)),
            _ if self.value_wo_version.is_some() => write_only,
            _ => Source::Absent,
        }
    }

    /// Whether the state must never hold its value.
    pub fn is_hidden(&self) -> bool {
        matches!(self.source(), Source::WriteOnly { .. } | Source::Generated(_))
    }

    /// The configured value, in whichever form it came.
    pub fn configured(&self) -> Option<Secret> {
        if self.is_hidden() { self.value_wo.clone() } else { self.plain() }
    }

    /// The key that a write names. It is empty for a type that has none.
    pub fn key(&self) -> &str {
        match &*self.key_id {
            _ if !self.is_secure() => "",
            "" => DEFAULT_KEY,
            key => key,
        }
    }

    /// Whether they differ in something that only a write of the value changes.
    pub fn differs_in_settings(&self, other: &Self) -> bool {
        (&self.r#type, &self.description, &self.allowed_pattern, self.key(), &self.tier)
            != (&other.r#type, &other.description, &other.allowed_pattern, other.key(), &other.tier)
    }
}

pub fn validate(config: &Draft<Parameter>) -> Vec<Diagnostic> {
    let generates = is_set(config, Parameter::generate);
    let forms = [
        is_set(config, Parameter::value),
        is_set(config, Parameter::insecure_value),
        is_set(config, Parameter::value_wo),
        generates,
    ];
    let is_secure = config.get(Parameter::r#type).map(|kind| kind == SECURE);
    let mut problems = check_values(config, config.get(Parameter::tier).as_deref());
    if forms.iter().filter(|form| **form == Some(true)).count() > 1 || forms == [Some(false); 4] {
        problems.push(Diagnostic::invalid(Parameter::value, ONE_VALUE));
    }
    if is_secure == Some(true) && config.has(Parameter::insecure_value) {
        let advice = "Plans show it, so it is not for a SecureString. Use `value_wo` or `value`.";
        problems.push(Diagnostic::invalid(Parameter::insecure_value, advice));
    }
    if is_secure == Some(false) && generates == Some(true) {
        let advice = "Any other type would keep the generated password unencrypted. Use \"SecureString\".";
        problems.push(Diagnostic::invalid(Parameter::r#type, advice));
    }
    if generates == Some(true)
        && config.get(Parameter::on_external_change) == Some(Some(OnExternalChange::Restore))
    {
        let advice =
            "Nobody has a copy of a generated password, so it cannot be restored. Remove this argument.";
        problems.push(Diagnostic::invalid(Parameter::on_external_change, advice));
    }
    let impossible = config.get(Parameter::generate).flatten().and_then(|recipe| recipe.problem());
    problems.extend(impossible.map(|problem| Diagnostic::invalid(Parameter::generate, problem)));
    problems
}

/// `None` while that is unknown.
pub fn is_set<T>(config: &Draft<Parameter>, field: Field<Parameter, T>) -> Option<bool> {
    (config.has(field) || config.lacks(field)).then(|| config.has(field))
}

/// Why AWS would refuse the configured value in this tier. AWS's own message can quote the value.
pub fn check_values(config: &Draft<Parameter>, tier: Option<&str>) -> Vec<Diagnostic> {
    let problem = |value: &str| {
        match value.chars().count() {
        0 => Some("It is empty, and a parameter cannot be. Give it a value, or leave the parameter out.".to_owned()),
        length if length > ADVANCED_LENGTH => {
            Some(format!("It has {length} characters, and a parameter holds at most {ADVANCED_LENGTH}."))
        }
        length if length > STANDARD_LENGTH && tier == Some(STANDARD) => Some(format!(
            "It has {length} characters, and a Standard parameter holds at most {STANDARD_LENGTH}. Set `tier = \"Advanced\"`."
        )),
        _ => value.split_once("{{").is_some_and(|(_, rest)| rest.contains("}}")).then(|| {
            "It holds `{{` and then `}}`, which AWS refuses. Store it in another form, such as `base64encode(...)`.".to_owned()
        }),
    }
    };
    let of_secret = |field: Field<Parameter, Option<Secret>>| {
        problem(config.get(field)??.expose()).map(|problem| Diagnostic::invalid(field, problem))
    };
    let shown = config.get(Parameter::insecure_value).flatten().and_then(|value| problem(&value));
    let shown = shown.map(|problem| Diagnostic::invalid(Parameter::insecure_value, problem));
    [of_secret(Parameter::value), shown, of_secret(Parameter::value_wo)].into_iter().flatten().collect()
}
