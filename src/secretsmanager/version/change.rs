//! What a change of configuration means for the value and the labels. Plan and apply both ask here.

use serde::{Deserialize, Serialize};

use super::{OnExternalChange, Stages, Version};
use crate::aws::Cx;
use crate::secretsmanager::labels::{CURRENT, PENDING, PREVIOUS};
use crate::secretsmanager::payload::Payload;
use crate::tfplugin::{Note, Secret};

/// The version that an import found. It need not hold the value that the state records later.
#[derive(Serialize, Deserialize)]
pub struct Imported(pub String);

impl Note for Imported {
    const KEY: &'static str = "imported_version";
}

/// What the state knows of the value.
#[derive(PartialEq, Eq)]
pub enum Source {
    /// Nothing: the version was imported.
    Unrecorded,
    Plain(Payload),
    WriteOnly {
        binary: bool,
        counter: Option<i64>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    None,
    /// The configured value becomes the one that later changes are measured against. Nothing is written.
    Record,
    /// Only the version in AWS can tell whether the value has changed.
    WriteIfDifferent,
    Write,
}

impl Change {
    pub fn between(cx: &Cx, prior: &Version, planned: &Version) -> Self {
        let restores = planned.on_external_change == OnExternalChange::Restore;
        let starts_restoring = restores && prior.on_external_change == OnExternalChange::Keep;
        let was_current = prior.managed_stages.as_ref().is_none_or(|managed| managed.contains(CURRENT));
        let displaced =
            was_current && planned.stages_to_write().contains(CURRENT) && prior.is_current == Some(false);
        let write_if = |changed| if changed { Self::Write } else { Self::None };
        match (prior.source(), planned.source()) {
            (_, Source::Unrecorded) => Self::None,
            _ if restores && displaced => Self::Write,
            _ if starts_restoring && prior.is_imported(cx) => Self::WriteIfDifferent,
            (Source::Unrecorded, _) if restores => Self::WriteIfDifferent,
            (Source::Unrecorded, _) => Self::Record,
            (Source::Plain(before), _) => write_if(planned.value() != Some(before)),
            (Source::WriteOnly { .. }, Source::Plain(_)) => Self::WriteIfDifferent,
            (before, after) => write_if(before != after),
        }
    }

    pub fn may_write(self) -> bool {
        matches!(self, Self::Write | Self::WriteIfDifferent)
    }
}

/// The labels to put on and take off the version that the state has.
#[derive(Default)]
pub struct Relabelling {
    pub attach: Stages,
    pub detach: Stages,
}

impl Relabelling {
    pub fn between(prior: &Version, asked: &Stages) -> Self {
        let held = &prior.version_stages;
        let mut attach: Stages = asked.difference(held).cloned().collect();
        let (mut detach, was_staged): (Stages, _) = match &prior.managed_stages {
            Some(managed) => (managed.difference(asked).cloned().collect(), !managed.contains(CURRENT)),
            // For a version that we took over, AWSPENDING is the one sure sign that it has yet to be current.
            None if held.contains(PENDING)
                && !asked.contains(PENDING)
                && asked.contains(CURRENT)
                && !held.contains(CURRENT) =>
            {
                ([PENDING.to_owned()].into(), true)
            }
            None => (Stages::new(), false),
        };
        // AWSCURRENT never goes back to a version that has lost it, and cannot be taken off one.
        if !was_staged {
            attach.remove(CURRENT);
        }
        detach.retain(|label| label != CURRENT && label != PREVIOUS);
        Self { attach, detach }
    }

    pub fn is_empty(&self) -> bool {
        self.attach.is_empty() && self.detach.is_empty()
    }
}

/// hashicorp/aws stores `""` for the forms that are not used.
fn given(form: &Option<Secret>) -> Option<&Secret> {
    form.as_ref().filter(|secret| !secret.expose().is_empty())
}

impl Version {
    pub(super) fn is_imported(&self, cx: &Cx) -> bool {
        cx.recall().is_some_and(|Imported(version_id)| version_id == self.version_id)
    }

    pub(super) fn source(&self) -> Source {
        let plain = given(&self.secret_string)
            .cloned()
            .map(Payload::Text)
            .or_else(|| given(&self.secret_binary).map(Payload::binary));
        match (plain, self.secret_binary_wo_version, self.secret_string_wo_version) {
            (Some(value), ..) => Source::Plain(value),
            (_, counter @ Some(_), _) => Source::WriteOnly { binary: true, counter },
            (_, _, counter) if counter.is_some() || self.has_secret_string_wo == Some(true) => {
                Source::WriteOnly { binary: false, counter }
            }
            _ => Source::Unrecorded,
        }
    }

    /// The configured value, in whichever form it came.
    pub(super) fn value(&self) -> Option<Payload> {
        let text = given(&self.secret_string).or(given(&self.secret_string_wo));
        let binary = given(&self.secret_binary).or(given(&self.secret_binary_wo));
        text.cloned().map(Payload::Text).or_else(|| binary.map(Payload::binary))
    }

    pub(super) fn stages_to_write(&self) -> Stages {
        self.managed_stages.clone().unwrap_or_else(|| [CURRENT.to_owned()].into())
    }
}
