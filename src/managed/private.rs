//! All that this layer keeps in a resource's private data. The names are part of the state format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::removal::Removal;
use crate::aws::Cx;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Private {
    /// Tells this resource instance from another that stands for the same thing in AWS.
    pub instance: Option<String>,
    pub created: Option<Created>,
    pub fresh_import: Option<FreshImport>,
    pub stored_policy: Option<StoredForm>,
    /// The policy that a policy resource wrote, once a refresh has put someone else's in the state.
    pub displaced_policy: Option<String>,
    /// The attributes that the last refresh was not allowed to read, each with AWS's error.
    pub unread: Option<BTreeMap<String, String>>,
    /// From a plan to the delete that may follow it. It is in saved plans, and never in the state.
    pub removal: Option<Removal>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Created {
    /// Unix time.
    pub at: i64,
    /// Whether any read has shown it.
    pub seen: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct FreshImport {
    /// The import id, if it left the region to the provider block.
    pub id_without_region: Option<String>,
    pub refreshes: u8,
}

/// A form that AWS gave to our policy, which our rules do not predict and which `tolerates_rewrite` accepts.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct StoredForm {
    pub sent: String,
    pub stored: String,
}

/// Reads or changes the record.
pub(super) fn with_private<T>(cx: &Cx, work: impl FnOnce(&mut Private) -> T) -> T {
    cx.private_record(work)
}

pub(super) fn instance_id(cx: &Cx) -> String {
    with_private(cx, |it| {
        it.instance.get_or_insert_with(|| uuid::Uuid::new_v4().simple().to_string()).clone()
    })
}
