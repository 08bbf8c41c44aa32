//! The attributes that describe imported material, and their checks. Both external key types embed them.

use aws_sdk_kms::primitives::DateTime;
use aws_sdk_kms::types::ExpirationModelType;
use jiff::Timestamp;

use crate::aws::timestamp;
use crate::kms::common::{Common, KeyResource};
use crate::kms::key::SYMMETRIC_DEFAULT;
use crate::kms::{check_base64, decode_base64};
use crate::managed::Location;
use crate::tfplugin::{Diagnostic, Draft, Embeds, Result, Secret, choice, model, now, text};

/// Plans warn from this many days before material expires.
pub const EXPIRY_WARNING_DAYS: i64 = 30;

model! {
    pub struct Material {
        /// The key material, in base64. It is stored in the state. Other material never replaces the key: a
        /// symmetric key rotates to it, and any other refuses it.
        key_material_base64: Secret = empty_by_default().empty_is_omitted().check(check_base64),
        /// The key material, in base64. Nothing of it is stored.
        key_material_base64_wo: Option<Secret> = optional().write_only().check(check_base64),
        /// Change this number to import `key_material_base64_wo` again. Required with it.
        key_material_base64_wo_version: Option<i64> = optional(),
        /// When the configured material expires, in RFC 3339, at most 365 days ahead. Without it, it never does.
        valid_to: Expiry = optional_computed().check(check_expiry),
        /// Whether the key can be used, once it has its material. A new key can. Without the argument, an existing one stays
        /// enabled or disabled, also when it is restored.
        enabled: bool = optional_computed(),
        /// `NotImported`, `Imported`, `Expired`, `Deleted`, or `Incomplete` if another generation is missing.
        material_status: Option<Status> = computed(),
        /// KMS's id for the material that this resource last imported into a symmetric key; otherwise empty.
        key_material_id: String = computed(),
        /// When the first of the key's generations expires, which ends its use; empty if none does.
        earliest_valid_to: Expiry = computed(),
        /// `KEY_MATERIAL_EXPIRES` or `KEY_MATERIAL_DOES_NOT_EXPIRE`; empty while the key lacks material.
        expiration_model: String = computed(),
    }
}

choice! {
    pub enum Status {
        NotImported = "NotImported",
        Imported = "Imported",
        Expired = "Expired",
        Deleted = "Deleted",
        Incomplete = "Incomplete",
    }
}

text! {
    /// A time in RFC 3339, or empty for never.
    pub struct Expiry {
        fn equivalent(&self, other: &Self) -> bool {
            self.unix_time() == other.unix_time()
        }
    }
}

impl Expiry {
    pub fn of(time: Option<&DateTime>) -> Self {
        Self(timestamp(time).unwrap_or_default())
    }

    pub fn unix_time(&self) -> Option<i64> {
        self.parse().ok().map(Timestamp::as_second)
    }

    pub fn is_within_days(&self, days: i64) -> bool {
        self.unix_time().is_some_and(|second| second <= now().as_second() + days * 86_400)
    }

    pub fn has_passed(&self) -> bool {
        self.is_within_days(0)
    }

    /// Whether this expiry makes the key unusable earlier than `configured`. If the configuration sets no expiry, any
    /// expiry counts. Otherwise only one within [`EXPIRY_WARNING_DAYS`] does.
    pub fn is_sooner_than_configured(&self, configured: &Self) -> bool {
        match (self.unix_time(), configured.unix_time()) {
            (Some(ours), Some(theirs)) => ours < theirs && self.is_within_days(EXPIRY_WARNING_DAYS),
            (ours, _) => ours.is_some(),
        }
    }

    pub fn expiration_model(&self) -> ExpirationModelType {
        match self.unix_time() {
            Some(_) => ExpirationModelType::KeyMaterialExpires,
            None => ExpirationModelType::KeyMaterialDoesNotExpire,
        }
    }
}

fn check_expiry(text: &str) -> Result<(), String> {
    match text.parse::<Timestamp>() {
        Err(_) if !text.is_empty() => {
            Err(format!("{text:?} is not in RFC 3339. Write a time such as \"2030-01-31T00:00:00Z\"."))
        }
        _ => Ok(()),
    }
}

impl Material {
    /// The attributes of a key that has just been created.
    pub fn not_imported() -> Self {
        Self { material_status: Some(Status::NotImported), ..Self::default() }
    }

    /// Whether material is configured, or was when this state was written.
    pub fn is_configured(&self) -> bool {
        !self.key_material_base64.expose().is_empty() || self.key_material_base64_wo_version.is_some()
    }

    /// `None` if there is no material, or if it is write-only and so not available here.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        decode_base64(self.key_material_base64_wo.as_ref().unwrap_or(&self.key_material_base64).expose()).ok()
    }

    /// Whether this is different material from `prior`. Write-only material can be compared only by its version.
    pub fn differs_from(&self, prior: &Self) -> bool {
        match (prior.key_material_base64_wo_version, self.key_material_base64_wo_version) {
            (Some(before), Some(now)) => before != now,
            _ => prior.bytes().is_none_or(|before| Some(before) != self.bytes()),
        }
    }

    /// Copies the arguments that say what to import.
    pub fn record_arguments(&mut self, wanted: &Self) {
        self.key_material_base64.clone_from(&wanted.key_material_base64);
        self.key_material_base64_wo_version = wanted.key_material_base64_wo_version;
        self.valid_to.clone_from(&wanted.valid_to);
    }

    /// Whether the state shows that the key has ever had material.
    pub fn has_had_material(&self) -> bool {
        let without_status = self.is_configured() || !self.expiration_model.is_empty();
        self.material_status.map_or(without_status, |status| status != Status::NotImported)
    }

    /// Whether a generation other than the configured one is missing, or expires too soon.
    pub fn has_generation_problem(&self) -> bool {
        self.status() == Status::Incomplete
            || (self.status() == Status::Imported
                && self.earliest_valid_to.is_sooner_than_configured(&self.valid_to))
    }

    /// State from hashicorp/aws has no status until it is refreshed.
    pub fn status(&self) -> Status {
        let guess = if self.expiration_model.is_empty() { Status::Deleted } else { Status::Imported };
        self.material_status.unwrap_or(guess)
    }
}

/// Implemented by both key types with imported material.
pub trait ExternalKeyResource: KeyResource + Embeds<Material> {
    fn material(&mut self) -> &mut Material;
    /// The key spec. Old state from hashicorp/aws has none, because only symmetric keys could be imported then.
    fn spec(&self) -> &str;

    /// Whether the key is a replica now. This can differ from the resource's type, because the primary can move.
    fn is_replica_now(&self) -> bool {
        let primary = self.part::<Common>().primary_region;
        if primary.is_empty() { Self::IS_REPLICA } else { primary != self.part::<Location>().region }
    }

    /// Whether material that is new to the key should become its next generation.
    fn may_rotate(&self) -> bool {
        self.is_symmetric() && !(Self::IS_REPLICA && self.is_replica_now())
    }

    fn is_symmetric(&self) -> bool {
        self.spec() == SYMMETRIC_DEFAULT
    }
}

pub fn validate<K: ExternalKeyResource>(config: &Draft<K>) -> Option<Diagnostic> {
    let (write_only, version) =
        (Material::key_material_base64_wo.of(), Material::key_material_base64_wo_version.of());
    let has_stored = config.get(Material::key_material_base64.of()).is_some_and(|it| !it.expose().is_empty());
    if has_stored && config.has(write_only) {
        Some(Diagnostic::invalid(write_only, "Set either it or `key_material_base64`, not both."))
    } else if config.has(write_only) && config.lacks(version) {
        Some(Diagnostic::invalid(write_only, "Set `key_material_base64_wo_version` too, for example to 1."))
    } else if config.has(version) && config.lacks(write_only) {
        Some(Diagnostic::invalid(version, "It has no effect without `key_material_base64_wo`. Set that too."))
    } else {
        None
    }
}

/// Why KMS would refuse these bytes for a key of this spec. The message never quotes them.
pub fn why_invalid(spec: &str, bytes: &[u8]) -> Option<String> {
    const DER_SEQUENCE: u8 = 0x30;
    let count = bytes.len();
    let shortest_hmac =
        spec.strip_prefix("HMAC_").and_then(|bits| bits.parse::<usize>().ok()).map(|bits| bits / 8);
    match shortest_hmac {
        Some(least) => (!(least..=128).contains(&count))
            .then(|| format!("It holds {count} bytes, and a {spec} key takes {least} to 128.")),
        None if spec == SYMMETRIC_DEFAULT => (count != 32).then(|| {
            format!("It holds {count} bytes, and a symmetric key takes 32: raw bytes in base64, as from `openssl rand -base64 32`.")
        }),
        None => (bytes.first() != Some(&DER_SEQUENCE)).then(|| {
            format!(
                "A {spec} key takes its private key as PKCS #8 in DER, not in PEM. \
                 Convert it with `openssl pkcs8 -topk8 -nocrypt -outform DER`, and read that with filebase64()."
            )
        }),
    }
}
