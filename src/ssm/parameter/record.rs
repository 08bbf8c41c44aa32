//! What a parameter's private data holds.
//!
//! `value` follows the live value, so the attributes alone cannot tell an edit of the configuration from someone
//! else's write. This record can.

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use super::Parameter;
use crate::aws::Cx;
use crate::ssm::handle::VersionStamp;
use crate::tfplugin::{Note, Secret};

/// A value's SHA-256. It is taken only of plain values, which the state may hold anyway.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest(String);

impl Digest {
    pub fn of(value: &Secret) -> Self {
        Self(BASE64_STANDARD.encode(digest(&SHA256, value.expose().as_bytes())))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The plain value that the configuration had at the last apply.
    pub applied: Option<Digest>,
    /// Whether `applied` is only what the state of hashicorp/aws held. Under `ignore_changes`, that is the live value.
    pub is_inherited: bool,
    /// The plain value of a write that failed, and that AWS may have carried out all the same.
    pub attempted: Option<Digest>,
    /// The last version that held a value that this resource wrote.
    pub own: Option<VersionStamp>,
    /// The version that was live at the last refresh or write.
    pub seen: Option<VersionStamp>,
    /// Whether the state has that version's value, so that a refresh need not read it again.
    pub has_value: bool,
    /// The same for that version's settings.
    pub has_settings: bool,
}

impl Note for Record {
    const KEY: &'static str = "parameter";
}

impl Record {
    pub fn of(cx: &Cx, state: &Parameter) -> Self {
        cx.recall().unwrap_or_else(|| {
            let applied =
                state.plain().filter(|_| !state.keeps_value_out_of_state()).map(|value| Digest::of(&value));
            Self { is_inherited: applied.is_some(), applied, ..Self::default() }
        })
    }

    /// Whether the version that was seen last holds a value that this resource wrote.
    pub fn is_own_live(&self) -> bool {
        self.own.is_some() && self.own == self.seen
    }

    /// Whether the live value is a plain one of ours, which Terraform could write again.
    pub fn is_reproducible(&self) -> bool {
        self.is_own_live() && self.applied.is_some()
    }

    pub fn is_applied(&self, value: &Secret) -> bool {
        self.applied == Some(Digest::of(value))
    }

    /// Counts a version as ours if it has the plain value that we wrote, as after someone changed only the description.
    pub fn claim_if_ours(&mut self, stamp: VersionStamp, value: &Secret) {
        if let Some(attempted) = self.attempted.take_if(|attempted| *attempted == Digest::of(value)) {
            (self.applied, self.is_inherited, self.own) = (Some(attempted), false, Some(stamp));
        } else if self.own.is_some() && self.is_applied(value) {
            self.own = Some(stamp);
        }
    }
}
