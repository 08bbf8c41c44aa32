//! How slowly and how oddly AWS behaves. By default everything is prompt and tidy.

use std::time::Duration;

use crate::Aws;
use crate::model::{Request, Time};
use crate::policy::Rewrite;
use crate::secrets::EvictedError;

#[derive(Default)]
pub(crate) struct Settings {
    pub lag: Duration,
    pub flicker: bool,
    pub latency: Duration,
    pub page_size: Option<usize>,
    pub short_pages: bool,
    pub shuffle_answers: bool,
    pub shuffle_principals: bool,
    pub rewrite: Option<Rewrite>,
    pub replica_key_takes: Duration,
    pub primaries_miss_promotions: bool,
    pub primary_moves_in: Duration,
    pub key_use_shows_after: Duration,
    pub key_use_tracked_from: Option<Time>,
    pub key_rotation_takes: Duration,
    pub secret_replica_takes: Duration,
    pub force_delete_blocks: Duration,
    pub force_delete_lingers: Duration,
    pub rotation_takes: Duration,
    pub evicted_error: EvictedError,
    pub restore_takes: Duration,
    pub deletion_keeps_rotation: bool,
    pub rigid_replicas: bool,
    pub forgets_parameter_keys: bool,
    pub strict_tags: bool,
    pub enforces_policies: bool,
    pub access_takes: Duration,
}

impl Settings {
    /// Whether the caller's rights have yet to reach an object that was `created` then.
    pub fn denies_as_new(&self, request: &Request, created: Time) -> bool {
        !request.outsider && request.now < created + self.access_takes
    }
}

impl Aws {
    pub(crate) fn set(&self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.lock().world.settings);
    }

    /// For this long after a client's write, reads see the object as it was before; a new one is not found.
    /// Writes are always judged against the true state. Zero ends all lag at once.
    pub fn lag(&self, lag: Duration) {
        self.set(|settings| (settings.lag, settings.flicker) = (lag, false));
    }

    /// Like [`lag`](Self::lag), but a repeated read sees new, old, new, old, until the lag is over.
    pub fn flicker(&self, lag: Duration) {
        self.set(|settings| (settings.lag, settings.flicker) = (lag, true));
    }

    /// Delays every reply.
    pub fn latency(&self, latency: Duration) {
        self.set(|settings| settings.latency = latency);
    }

    /// Caps every page, whatever the client asks for.
    pub fn page_size(&self, size: usize) {
        self.set(|settings| settings.page_size = Some(size.max(1)));
    }

    /// Puts an empty page, which has a token, before every page of results.
    pub fn short_pages(&self) {
        self.set(|settings| settings.short_pages = true);
    }

    /// Lists instances, targets, secret versions and secret replicas in a random order on each read.
    pub fn shuffle_answers(&self) {
        self.set(|settings| settings.shuffle_answers = true);
    }

    /// Lists a policy's principals in a random order on each read.
    pub fn shuffle_principals(&self) {
        self.set(|settings| settings.shuffle_principals = true);
    }

    /// How long a replica key stays `Creating`.
    pub fn replica_key_takes(&self, time: Duration) {
        self.set(|settings| settings.replica_key_takes = time);
    }

    /// How long after RotateKeyOnDemand the new material becomes current.
    pub fn key_rotation_takes(&self, time: Duration) {
        self.set(|settings| settings.key_rotation_takes = time);
    }

    /// How long a secret's replica stays `InProgress`.
    pub fn secret_replica_takes(&self, time: Duration) {
        self.set(|settings| settings.secret_replica_takes = time);
    }

    /// A secret goes on listing a replica that has been promoted, and removing that deletes it. Whether AWS does so,
    /// say after the primary's region was down, is not documented.
    pub fn primaries_miss_promotions(&self) {
        self.set(|settings| settings.primaries_miss_promotions = true);
    }

    /// How long a forced deletion keeps the secret's name from being used again.
    pub fn force_delete_blocks(&self, time: Duration) {
        self.set(|settings| settings.force_delete_blocks = time);
    }

    /// How long DescribeSecret still shows a secret, with a `DeletedDate`, after a forced deletion.
    pub fn force_delete_lingers(&self, time: Duration) {
        self.set(|settings| settings.force_delete_lingers = time);
    }

    /// How long the function behind RotateSecret runs, holding AWSPENDING.
    pub fn rotation_takes(&self, time: Duration) {
        self.set(|settings| settings.rotation_takes = time);
    }

    /// For how long after a restore GetSecretValue still says that the secret is marked for deletion.
    pub fn restore_takes(&self, time: Duration) {
        self.set(|settings| settings.restore_takes = time);
    }

    /// DeleteSecret leaves rotation on. That it switches it off is only reported.
    pub fn deletion_keeps_rotation(&self) {
        self.set(|settings| settings.deletion_keeps_rotation = true);
    }

    /// A secret's replica can be neither given another key nor tried again, only removed.
    pub fn rigid_replicas(&self) {
        self.set(|settings| settings.rigid_replicas = true);
    }

    /// Refuses a tag with anything but letters, digits, spaces and `_.:/=+-@`, and does not say which.
    pub fn strict_tags(&self) {
        self.set(|settings| settings.strict_tags = true);
    }

    /// Holds callers of the same account to a key's policy, and to the Deny statements of a secret's.
    pub fn enforce_policies(&self) {
        self.set(|settings| settings.enforces_policies = true);
    }

    /// For how long a new key, secret or parameter is denied to clients, as when their rights depend on its tags.
    pub fn access_takes(&self, time: Duration) {
        self.set(|settings| settings.access_takes = time);
    }

    /// Which error a read of an evicted version gets.
    pub fn evicted_error(&self, style: EvictedError) {
        self.set(|settings| settings.evicted_error = style);
    }
}
