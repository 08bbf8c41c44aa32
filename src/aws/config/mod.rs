//! The schema of the provider block. It has every argument of hashicorp/aws's, so that a copied block validates.
//!
//! [`checks`] validates it, and [`endpoints`] builds its `endpoints` block. The doc comments inside `model!` become the
//! descriptions in the schema and the reference pages.

pub(super) mod checks;
mod endpoints;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use checks::{boolean, proxy_url, url};
pub use endpoints::{Api, Endpoints};

use self::checks::text;
use crate::arn::Arn;
use crate::tfplugin::schema::{Block, spec};
use crate::tfplugin::{Attr, Model, Secret, Span, Spec, Value, model};

pub(super) const RETRY_MODES: [&str; 3] = ["standard", "adaptive", "legacy"];

model! {
    /// Manages the AWS resources where a wrong move costs data. It takes the arguments of an `aws` provider
    /// block, with the same precedence: the block, then the environment, then the shared files.
    pub struct Config {
        /// The region of resources that name none. Also `AWS_REGION` or `AWS_DEFAULT_REGION`.
        region: Option<String> = text(),

        /// An access key id. Also `AWS_ACCESS_KEY_ID`.
        access_key: Option<Secret> = text().check(checks::credential),
        /// The secret of `access_key`. Also `AWS_SECRET_ACCESS_KEY`.
        secret_key: Option<Secret> = text().check(checks::credential),
        /// The session token of a temporary `access_key`. Also `AWS_SESSION_TOKEN`.
        token: Option<Secret> = text().check(checks::credential),
        /// The profile to use from the shared files. Unlike `AWS_PROFILE`, it wins over keys in the environment.
        profile: Option<String> = text(),
        /// Read in place of `AWS_CONFIG_FILE` or `~/.aws/config`. Later files win. A path may hold `$VARIABLE`.
        shared_config_files: Option<Vec<String>> = optional(),
        /// Read in place of `AWS_SHARED_CREDENTIALS_FILE` or `~/.aws/credentials`. Later files win. A path
        /// may hold `$VARIABLE`.
        shared_credentials_files: Option<Vec<String>> = optional(),
        /// Roles to assume, each with the credentials of the one before it.
        assume_role: Vec<AssumeRole> = block(),
        /// A role to assume with an OpenID Connect token, in place of any other credentials.
        assume_role_with_web_identity: Vec<WebIdentity> = blocks(0, 1),
        /// The region in which to call STS. Defaults to `region`.
        sts_region: Option<String> = text(),
        /// The only accounts that the credentials may belong to.
        allowed_account_ids: Option<BTreeSet<String>> = optional().check(checks::account_id),
        /// Accounts that the credentials must not belong to.
        forbidden_account_ids: Option<BTreeSet<String>> = optional().check(checks::account_id),

        /// URL of the instance metadata service. Also `AWS_EC2_METADATA_SERVICE_ENDPOINT`.
        ec2_metadata_service_endpoint: Option<String> = text().check(url),
        /// Which standard address the instance metadata service has. Also `AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE`.
        ec2_metadata_service_endpoint_mode: Option<String> = text().one_of(["IPv4", "IPv6"]),
        /// `true` keeps the provider from asking instance metadata for credentials or the region. Also
        /// `AWS_EC2_METADATA_DISABLED`.
        skip_metadata_api_check: Option<String> = text().check(|text| boolean(text).map(drop)),
        /// Accepts a region whose name is not shaped like AWS's.
        skip_region_validation: Option<bool> = optional(),
        /// Keeps the provider from asking STS for the account, except to check `allowed_account_ids` or
        /// `forbidden_account_ids`. Credentials for the wrong account can then make a resource look deleted.
        skip_requesting_account_id: Option<bool> = optional(),

        /// Other addresses for AWS services, which win over `AWS_ENDPOINT_URL`. Every name that hashicorp/aws takes
        /// is accepted; those of services that this provider never calls have no effect.
        endpoints: BTreeSet<Endpoints> = block(),
        /// Uses FIPS endpoints, for services that have no custom one. Also `AWS_USE_FIPS_ENDPOINT`.
        use_fips_endpoint: Option<bool> = optional(),
        /// Uses IPv4 and IPv6 endpoints, for services that have no custom one. Also `AWS_USE_DUALSTACK_ENDPOINT`.
        use_dualstack_endpoint: Option<bool> = optional(),
        /// URL of a proxy for HTTP, and for HTTPS if that has none. Also `HTTP_PROXY`.
        http_proxy: Option<Secret> = text().check(|text| proxy_url(text).map(drop)),
        /// URL of a proxy for HTTPS. Also `HTTPS_PROXY`.
        https_proxy: Option<Secret> = text().check(|text| proxy_url(text).map(drop)),
        /// Domains, addresses and CIDR ranges to reach without a proxy, separated by commas. Also `NO_PROXY`.
        no_proxy: Option<String> = text(),
        /// A PEM file of certificates to trust in place of the system's. Also `AWS_CA_BUNDLE`.
        custom_ca_bundle: Option<String> = text(),
        /// Only `false` is accepted. To trust a private certificate authority, use `custom_ca_bundle`.
        insecure: Option<bool> = optional(),
        /// How often to repeat a call that was throttled or failed in transit. Also `AWS_MAX_ATTEMPTS`, which counts
        /// the first attempt too. By default a throttled call is repeated until its timeout, and any other 8 times.
        max_retries: Option<i32> = optional().between(0, i32::MAX.into()),
        /// `adaptive` also slows calls down once AWS throttles them. Also `AWS_RETRY_MODE`.
        retry_mode: Option<String> = text().one_of(RETRY_MODES),
        /// Products to add to the User-Agent header, such as `pipeline/1.2`. Also `TF_APPEND_USER_AGENT`.
        user_agent: Option<Vec<String>> = optional().check(checks::header_text),

        /// Tags for every resource that takes tags.
        default_tags: Vec<DefaultTags> = blocks(0, 1),
        /// Tags that the provider neither reports nor changes.
        ignore_tags: Vec<IgnoreTags> = blocks(0, 1),
        safeguards: Vec<Safeguards> = blocks(0, 1),

        /// Has no effect: the provider never makes a call just to try the credentials.
        skip_credentials_validation: Option<bool> = optional(),
        s3_us_east_1_regional_endpoint: Option<String> = without_effect(),
        s3_use_path_style: Option<bool> = without_effect(),
        tag_policy_compliance: Option<String> = without_effect(),
        token_bucket_rate_limiter_capacity: Option<i64> = without_effect(),
    }
}

model! {
    pub struct DefaultTags {
        /// A resource's own `tags` win over these, and these over `TF_AWS_DEFAULT_TAGS_<key>` variables.
        tags: Option<BTreeMap<String, String>> = optional(),
    }
}

model! {
    pub struct IgnoreTags {
        /// Whole tag keys, besides those in `TF_AWS_IGNORE_TAGS_KEYS`.
        keys: Option<BTreeSet<String>> = optional(),
        /// Beginnings of tag keys, besides those in `TF_AWS_IGNORE_TAGS_KEY_PREFIXES`.
        key_prefixes: Option<BTreeSet<String>> = optional(),
    }
}

fn without_effect<T: Attr>() -> Spec<Option<T>> {
    spec::optional().described("Has no effect. It is accepted so that an `aws` block can be copied.")
}

impl Config {
    /// Whether STS may be asked which account the credentials belong to.
    pub(super) fn asks_for_account(&self) -> bool {
        let lists = [&self.allowed_account_ids, &self.forbidden_account_ids];
        self.skip_requesting_account_id != Some(true)
            || lists.into_iter().flatten().any(|ids| !ids.is_empty())
    }

    /// The same block without any `""`, which modules pass for "not set".
    pub(super) fn without_blanks(&self) -> Self {
        Self::from_value(&without_blanks(Self::block(), &self.to_value()))
    }
}

fn without_blanks(block: &Block, object: &Value) -> Value {
    let is_blank = |value: &Value| value.as_str() == Some("");
    block.build(|attribute| match (object.get(attribute.name), attribute.block()) {
        (Value::List(items), Some(nested)) => {
            Value::List(items.iter().map(|item| without_blanks(nested, item)).collect())
        }
        (Value::List(items), None) => {
            Value::List(items.iter().filter(|item| !is_blank(item)).cloned().collect())
        }
        (value, _) if is_blank(value) => Value::Null,
        (value, _) => value.clone(),
    })
}

model! {
    pub struct AssumeRole {
        /// ARN of the role.
        role_arn: Option<String> = text().check(checks::iam_arn),
        session_name: Option<String> = session_name(),
        duration: Option<Span> = duration(),
        policy: Option<String> = policy(),
        policy_arns: Option<BTreeSet<String>> = policy_arns(),
        /// The external id that the role's trust policy asks for.
        external_id: Option<Secret> = text().length(2, 1224),
        /// Who is behind the session, as CloudTrail shows it.
        source_identity: Option<String> = text().check(checks::session_name),
        /// Session tags.
        tags: Option<BTreeMap<String, String>> = optional(),
        /// Keys of the session tags that pass on to the next role in a chain.
        transitive_tag_keys: Option<BTreeSet<String>> = optional(),
    }
}

model! {
    pub struct WebIdentity {
        /// ARN of the role.
        role_arn: Option<String> = text().check(checks::iam_arn),
        session_name: Option<String> = session_name(),
        duration: Option<Span> = duration(),
        policy: Option<String> = policy(),
        policy_arns: Option<BTreeSet<String>> = policy_arns(),
        /// The token itself. Set either this or `web_identity_token_file`.
        web_identity_token: Option<Secret> = text().length(4, 20_000),
        /// A file that holds the token, read anew for each session.
        web_identity_token_file: Option<String> = text(),
    }
}

fn session_name() -> Spec<Option<String>> {
    text().described("The name of the session, as CloudTrail shows it.").check(checks::session_name)
}

fn duration() -> Spec<Option<Span>> {
    text().described("How long a session lasts, from `15m` to `12h`.").check(checks::session_duration)
}

fn policy() -> Spec<Option<String>> {
    text().described("A JSON policy that narrows what the session may do.").check(checks::json_object)
}

fn policy_arns() -> Spec<Option<BTreeSet<String>>> {
    spec::optional().described("Managed policies that narrow what the session may do.").check(checks::iam_arn)
}

model! {
    /// Protection and consent for every key, replica, secret and parameter of this provider configuration. Setting it changes no
    /// state and plans nothing. While any of it is unknown, none of them can be destroyed.
    pub struct Safeguards {
        /// Refuses to destroy or replace them, also when a resource's block is removed.
        deletion_protection: Option<bool> = optional(),
        /// Acts as if each had `restore_if_deleted`.
        restore_if_deleted: Option<bool> = optional(),
        /// Refuses to destroy or replace a key that was used, or a secret that was read, within this many days, or
        /// whose last use cannot be looked up.
        protect_if_used_within_days: Option<i32> = optional().between(1, 3650),
        /// The key ids, secret and parameter names, and ARNs that an edit may delete, in spite of every protection, their own included.
        allow_destroy: Option<BTreeSet<String>> = optional().check(check_name),
        /// Acts as if each had `force_destroy`. For environments whose data is of no value.
        force_destroy: Option<bool> = optional(),
        /// The names and ARNs of the secrets and parameters whose live value a create, or an edit of the value, may replace although
        /// something else wrote it. It causes no write itself.
        allow_overwrite: Option<BTreeSet<String>> = optional().check(check_name),
    }
}

/// Refuses an entry that can never match, since its author would believe that it works.
fn check_name(text: &str) -> Result<(), String> {
    if text.is_empty() || text.contains(|letter: char| letter.is_whitespace() || "*?".contains(letter)) {
        return Err(format!(
            "{text:?} names nothing. Give a key's id, a secret's name or an ARN, with no patterns or spaces."
        ));
    }
    match Arn::parse(text) {
        Some(arn) if arn.service == "kms" && arn.resource.starts_with("alias/") => {
            Err("An alias can be pointed at another key. Give the key's own id or ARN.".to_owned())
        }
        _ => Ok(()),
    }
}
