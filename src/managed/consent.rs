//! The one gate in front of every call that can lose data.
//!
//! Each such call takes a [`Permit`], and only this module makes one: from what the user asked for, what protects
//! the object, and what it holds. A plan asks, and apply asks again after a fresh look. `clippy.toml` keeps the SDK's
//! calls out of any function that takes no permit.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

/// Permission to do one kind of thing that can lose data: a [`Deletion`] or an [`Overwrite`].
#[derive(Debug)]
pub struct Permit<Kind> {
    is_requested: bool,
    kind: PhantomData<Kind>,
}

impl<Kind> Permit<Kind> {
    /// Whether it still holds, now that a later look has found these `contents`.
    pub fn covers(&self, contents: Contents) -> bool {
        decide::<Kind>(self.is_requested, false, contents).is_ok()
    }
}

/// Of a key, a secret, a replica or a parameter.
#[derive(Debug)]
pub enum Deletion {}

/// Of a live value.
#[derive(Debug)]
pub enum Overwrite {}

/// What would be lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// It is empty, or what it holds stays.
    Nothing,
    /// A value that Terraform wrote and can write again, or a copy of something that stays.
    Reproducible,
    /// Anything else, and whatever we cannot look at.
    Data,
}

/// How the user asked for a deletion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeleteRequest {
    /// The `destroy` command.
    Destroy,
    /// `-replace`.
    Replace,
    /// `force_destroy`, on the resource or in `safeguards`.
    ForceDestroy,
    /// `safeguards.allow_destroy` names it.
    AllowDestroy,
}

/// How the user asked for a live value to be replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OverwriteRequest {
    /// `on_external_change = "restore"`, or an argument that owns what it names, such as plain `fields`.
    Restore,
    /// A `_wo_version`, or the `version` of a `generate` block, went from one number to another.
    CounterChanged,
    /// A create or an edit of the value, with `overwrite_existing` or `safeguards.allow_overwrite`.
    AllowedEdit,
    /// An edit of a value that the same resource wrote, and that is still live.
    OwnEdit,
    /// An action whose purpose it is.
    Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Protected,
    NotRequested,
}

pub fn to_delete(
    request: Option<DeleteRequest>,
    is_protected: bool,
    contents: Contents,
) -> Result<Permit<Deletion>, Refusal> {
    decide(request.is_some(), is_protected && request != Some(DeleteRequest::AllowDestroy), contents)
}

/// For what holds no data, or was made a moment ago and given to nobody.
pub fn to_delete_what_is_empty() -> Permit<Deletion> {
    Permit { is_requested: false, kind: PhantomData }
}

pub fn to_overwrite(
    request: Option<OverwriteRequest>,
    contents: Contents,
) -> Result<Permit<Overwrite>, Refusal> {
    decide(request.is_some(), false, contents)
}

fn decide<Kind>(is_requested: bool, is_protected: bool, contents: Contents) -> Result<Permit<Kind>, Refusal> {
    match (is_protected, is_requested, contents) {
        (true, ..) => Err(Refusal::Protected),
        (false, false, Contents::Data) => Err(Refusal::NotRequested),
        _ => Ok(Permit { is_requested, kind: PhantomData }),
    }
}

#[cfg(test)]
mod tests {
    use super::Contents::{Data, Nothing, Reproducible};
    use super::DeleteRequest::{AllowDestroy, Destroy, ForceDestroy, Replace};
    use super::*;

    #[test]
    fn data_is_deleted_only_on_request() {
        assert_eq!(to_delete(None, false, Data).err(), Some(Refusal::NotRequested));
        assert!([Nothing, Reproducible].into_iter().all(|contents| to_delete(None, false, contents).is_ok()));
        for request in [Destroy, Replace, ForceDestroy, AllowDestroy] {
            assert!(to_delete(Some(request), false, Data).is_ok());
        }
    }

    #[test]
    fn only_allow_destroy_gets_past_protection() {
        for contents in [Nothing, Reproducible, Data] {
            for request in [None, Some(Destroy), Some(Replace), Some(ForceDestroy)] {
                assert_eq!(to_delete(request, true, contents).err(), Some(Refusal::Protected));
            }
            assert!(to_delete(Some(AllowDestroy), true, contents).is_ok());
        }
    }

    #[test]
    fn data_is_overwritten_only_on_request() {
        assert_eq!(to_overwrite(None, Data).err(), Some(Refusal::NotRequested));
        assert!(to_overwrite(None, Reproducible).is_ok());
        assert!(to_overwrite(Some(OverwriteRequest::CounterChanged), Data).is_ok());
    }
}
