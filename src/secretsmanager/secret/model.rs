//! A secret's attributes.

use std::collections::{BTreeMap, BTreeSet};

use super::encryption_key::EncryptionKey;
use crate::aws::region;
use crate::managed::policy::SecretPolicy;
use crate::managed::{Location, Protection, Tagging, name};
use crate::secretsmanager::secret_id::{self, MAX_NAME};
use crate::tfplugin::model;

model! {
    /// A secret, without its value. One that someone schedules for deletion stays in the state, and can be restored.
    pub struct SecretResource {
        /// The name. One is generated if it is omitted.
        name: String = optional_computed().length(1, MAX_NAME).check(secret_id::check_name).forces_replacement(),
        /// The start of a generated name.
        name_prefix: String = optional_computed()
            .empty_is_omitted()
            .length(0, MAX_NAME - name::SUFFIX_LENGTH)
            .check(secret_id::check_name)
            .forces_replacement(),
        /// What the secret is for.
        description: String = empty_by_default().length(0, 2048),
        /// The id, ARN or alias of the KMS key that encrypts it. Defaults to the key that AWS manages.
        /// After a change, apply fails until every labelled version is under the new key. Callers in other accounts
        /// need the ARN.
        kms_key_id: EncryptionKey = empty_by_default(),
        /// For a managed external secret, the partner's type, such as `SalesforceClientSecret`. It changes in place, and
        /// removing the argument leaves it as it is.
        r#type: String = optional_computed().empty_is_omitted().length(0, 256),
        /// The resource policy, as JSON, compared by meaning. Removing the argument leaves the policy as it is;
        /// `"{}"` removes it.
        policy: SecretPolicy = optional_computed().empty_is_omitted(),
        /// Days between a destroy and the secret's deletion: 7 to 30, or 0 to delete it at once, beyond recovery.
        recovery_window_in_days: i64 = default(30),
        replica: BTreeSet<Replica> = block(),
        /// Whether a new replica overwrites a secret of the same name in its region. It never overwrites one that is
        /// protected, or that this configuration keeps.
        force_overwrite_replica_secret: bool = default(false),
        /// If the secret, or another of its name, is found scheduled for deletion, restores it instead of failing.
        restore_if_deleted: bool = default(false),
        /// The secret's ARN.
        id: String = computed(),
        /// The secret's ARN.
        arn: String = computed(),
        /// The ARN of each replica that has not failed, by region.
        replica_arns: Option<BTreeMap<String, String>> = computed(),
        /// The other keys that labelled versions still need, after a change of key that AWS did not carry out.
        former_kms_key_ids: Option<BTreeSet<String>> = computed(),
        /// Whether someone has scheduled the secret's deletion.
        scheduled_for_deletion: bool = computed(),
        ..tagging: Tagging,
        ..protection: Protection,
        ..place: Location,
    }
}

model! {
    /// A copy of the secret in another region. Apply waits for it. One that has failed is tried again by each apply,
    /// and never removed for that. Dropping the block deletes the replica. One that someone else made is left alone.
    pub struct Replica {
        /// The replica's region.
        region: String = required().check(region::check),
        /// The KMS key that encrypts it, in that region. A new replica defaults to the key that AWS manages. It changes in
        /// place where AWS allows that, and otherwise by making the replica anew.
        kms_key_id: EncryptionKey = optional_computed().empty_is_omitted(),
        /// `InSync`, `InProgress` or `Failed`; or `Promoted` once it is a secret of its own, which is then never changed
        /// or deleted from here.
        status: String = computed(),
        /// Why it has that status.
        status_message: String = computed(),
        /// The day on which it was last read, in RFC 3339.
        last_accessed_date: String = computed(),
    }
}
