//! A key, its states, and the calls that each state admits.

use serde_json::{Value, json};

use super::material::Materials;
use super::spec::Kind;
use crate::model::{Arn, Request, Result, Tags, Time, World, epoch_date, fail};
use crate::policy::Policy;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum KeyState {
    Enabled,
    Disabled,
    PendingDeletion,
    PendingReplicaDeletion,
    PendingImport,
    Creating,
    Updating,
    Unavailable,
}

#[derive(Clone)]
pub(crate) struct Key {
    pub(super) id: String,
    pub(super) arn: String,
    pub(super) kind: Kind,
    pub(super) state: KeyState,
    pub(super) description: String,
    pub(super) policy: Policy,
    pub(super) tags: Tags,
    pub(super) created: Time,
    /// When `Creating` ends.
    pub(super) ready: Time,
    pub(super) deletion_window_days: u64,
    pub(super) deletion_date: Option<Time>,
    /// The rotation period in days, and when rotation was switched on.
    pub(super) rotation: Option<(u64, Time)>,
    pub(super) last_rotation_start: Option<Time>,
    pub(super) materials: Materials,
    /// For a multi-Region key, the primary's ARN, which may be its own.
    pub(super) primary: Option<String>,
    /// On a primary, the ARN of every replica that it ever had.
    pub(super) replicas: Vec<String>,
    /// When `Updating` ends, after the primary has moved.
    pub(super) changes_role_until: Option<Time>,
    pub(super) custom_store: Option<String>,
    pub(super) external_id: Option<String>,
    pub(super) aws_managed: bool,
    /// Seeds the public key.
    pub(super) material: u64,
}

impl Key {
    pub(super) fn new(world: &World, request: &Request, id: String, kind: Kind, policy: Policy) -> Self {
        let material = world.random.number();
        Self {
            materials: Materials::of_new_key(&id, kind, material),
            arn: request.arn("kms", &format!("key/{id}")),
            id,
            kind,
            state: first_state(kind),
            description: String::new(),
            policy,
            tags: Tags::new(),
            created: request.now,
            ready: request.now,
            deletion_window_days: 0,
            deletion_date: None,
            rotation: None,
            last_rotation_start: None,
            primary: None,
            replicas: Vec::new(),
            changes_role_until: None,
            custom_store: None,
            external_id: None,
            aws_managed: false,
            material,
        }
    }

    /// The key as the request sees it, after whatever the passing of time does to it.
    pub(super) fn load(world: &World, request: &Request, arn: &str) -> Option<Self> {
        let mut key = world.keys.get(request, arn)?.clone();
        if key.state == KeyState::Creating && key.ready <= request.now {
            key.state = first_state(key.kind);
        }
        if key.changes_role_until.take_if(|until| *until <= request.now).is_some() {
            key.state = KeyState::Enabled;
        }
        if key.materials.expire(request.now)
            && !key.materials.is_complete(request.now)
            && !key.is_being_deleted()
        {
            key.state = KeyState::PendingImport;
        }
        if key.state == KeyState::PendingReplicaDeletion && key.live_replicas(world, request).is_empty() {
            let gone =
                key.replicas.iter().filter_map(|arn| world.keys.get(request, arn)?.deletion_date).max();
            key.start_deletion(gone.unwrap_or(request.now));
        }
        key.deletion_date.is_none_or(|date| request.now < date).then_some(key)
    }

    pub(super) fn save(self, world: &mut World, request: &Request) {
        world.keys.put(request, &self.arn.clone(), self);
    }

    pub(super) fn start_deletion(&mut self, from: Time) {
        self.state = KeyState::PendingDeletion;
        self.deletion_date = Some(from + crate::model::days(self.deletion_window_days));
    }

    pub(super) fn live_replicas(&self, world: &World, request: &Request) -> Vec<Self> {
        self.replicas.iter().filter_map(|arn| Self::load(world, request, arn)).collect()
    }

    /// For a replica, its primary.
    pub(super) fn load_primary(&self, world: &World, request: &Request) -> Option<Self> {
        Self::load(world, request, self.primary.as_ref().filter(|_| self.is_replica())?)
    }

    pub(super) fn is_replica(&self) -> bool {
        self.primary.as_ref().is_some_and(|primary| *primary != self.arn)
    }

    pub(super) fn is_being_deleted(&self) -> bool {
        matches!(self.state, KeyState::PendingDeletion | KeyState::PendingReplicaDeletion)
    }

    /// The key-state table.
    pub(super) fn admits(&self, operation: &str) -> Result<()> {
        use KeyState::{Creating, Disabled, Enabled, PendingImport, Unavailable, Updating};
        let admitted = match operation {
            "UpdateKeyDescription" | "TagResource" | "UntagResource" | "CreateAlias" | "UpdateAlias" => {
                !self.is_being_deleted()
            }
            "EnableKey" | "DisableKey" => matches!(self.state, Enabled | Disabled | Unavailable),
            "EnableKeyRotation" | "DisableKeyRotation" | "RotateKeyOnDemand" | "GetPublicKey" => {
                matches!(self.state, Enabled | Updating)
            }
            "Encrypt" | "Decrypt" => matches!(self.state, Enabled | Updating),
            "GetParametersForImport" => !self.is_being_deleted() && self.state != Creating,
            "ImportKeyMaterial" => matches!(self.state, Enabled | PendingImport),
            "CreateGrant" => matches!(self.state, Enabled | Updating | Unavailable),
            "ReplicateKey" | "UpdatePrimaryRegion" => self.state == Enabled,
            "ScheduleKeyDeletion" => !self.is_being_deleted() && self.state != Updating,
            "CancelKeyDeletion" => self.is_being_deleted(),
            _ => true,
        };
        if admitted {
            return Ok(());
        }
        let (code, condition) = match self.state {
            _ if operation == "CancelKeyDeletion" => ("KMSInvalidStateException", "not pending deletion"),
            Disabled if operation == "ImportKeyMaterial" => ("KMSInvalidStateException", "disabled"),
            Disabled => ("DisabledException", "disabled"),
            PendingImport if operation.ends_with("KeyRotation") => {
                ("UnsupportedOperationException", "pending import")
            }
            PendingImport => ("KMSInvalidStateException", "pending import"),
            Creating => ("KMSInvalidStateException", "creating"),
            Updating => ("KMSInvalidStateException", "updating"),
            Unavailable => ("KMSInvalidStateException", "unavailable"),
            _ => ("KMSInvalidStateException", "pending deletion"),
        };
        fail(code, format!("{} is {condition}.", self.arn))
    }

    pub(super) fn metadata(&self, world: &World, request: &Request) -> Value {
        let mut metadata = json!({
            "AWSAccountId": Arn::parse(&self.arn).map(|arn| arn.account),
            "KeyId": self.id,
            "Arn": self.arn,
            "CreationDate": epoch_date(self.created),
            "Enabled": self.state == KeyState::Enabled,
            "Description": self.description,
            "KeyUsage": self.kind.usage,
            "KeySpec": self.kind.spec,
            "CustomerMasterKeySpec": self.kind.spec,
            "Origin": self.kind.origin,
            "KeyState": format!("{:?}", self.state),
            "KeyManager": if self.aws_managed { "AWS" } else { "CUSTOMER" },
            "DeletionDate": self.deletion_date.map(epoch_date),
            "PendingDeletionWindowInDays":
                (self.state == KeyState::PendingReplicaDeletion).then_some(self.deletion_window_days),
            "CustomKeyStoreId": self.custom_store,
            "XksKeyConfiguration": self.external_id.as_ref().map(|id| json!({"Id": id})),
            "MultiRegion": self.primary.is_some(),
        });
        if let Some((field, algorithms)) = self.kind.algorithms() {
            metadata[field] = algorithms.into();
        }
        self.materials.describe(self.kind, request.now, &mut metadata);
        if let Some(primary_arn) = &self.primary {
            let member = |arn: &str| json!({"Arn": arn, "Region": Arn::region_of(arn)});
            let replicas =
                self.load_primary(world, request).as_ref().unwrap_or(self).live_replicas(world, request);
            let reads_as_replica = self.is_replica() || self.changes_role_until.is_some();
            metadata["MultiRegionConfiguration"] = json!({
                "MultiRegionKeyType": if reads_as_replica { "REPLICA" } else { "PRIMARY" },
                "PrimaryKey": member(primary_arn),
                "ReplicaKeys": replicas.iter().map(|replica| member(&replica.arn)).collect::<Vec<_>>(),
            });
        }
        metadata
    }
}

fn first_state(kind: Kind) -> KeyState {
    if kind.is_imported() { KeyState::PendingImport } else { KeyState::Enabled }
}
