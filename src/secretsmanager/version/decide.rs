//! Whether a version writes its value. Plan and apply both ask here, and nowhere else.

use super::model::{OnExternalChange, Source, Version};
use crate::secretsmanager::labels::{CURRENT, Labels, PENDING};

/// How a version in AWS compares with the configured value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Unread,
    Equal,
    Different,
    /// It is evicted, or this role may not read it, or the configured value is not known yet.
    Unreadable,
}

/// The configured value, against what the state records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    /// The configuration has none, as when an import generated it.
    Unstated,
    /// There is no state yet.
    New,
    FirstAfterImport,
    Same,
    /// The same, and written beside the live value. Only a label makes it current.
    Staged,
    Changed,
    /// Only our version in AWS can tell.
    Uncertain(Comparison),
}

/// The live value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Live {
    /// There is none, or only one of ours that never asked to be live.
    Empty,
    Own,
    /// Another's, which stays, since we do not ask for AWSCURRENT.
    Beside,
    Foreign(Comparison),
}

/// What the configuration allows to be done to a foreign value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consent {
    None,
    Overwrite,
    Restore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Nothing,
    /// The configured value becomes the one that later changes are measured against. Nothing is written.
    Record,
    CompareOwn,
    CompareLive,
    /// The live version holds the configured value already, and becomes ours.
    Adopt,
    Write,
    Refuse,
}

pub fn decide(edit: Edit, live: Live, consent: Consent) -> Step {
    use Comparison::{Different, Equal, Unread, Unreadable};
    let make_it_so = match live {
        Live::Foreign(Unread) => Step::CompareLive,
        Live::Foreign(Equal) => Step::Adopt,
        _ => Step::Write,
    };
    match (edit, live, consent) {
        (Edit::Unstated, Live::Foreign(_), Consent::Restore) => Step::Refuse,
        (Edit::Unstated | Edit::Staged, ..) => Step::Nothing,
        (_, Live::Foreign(_), Consent::Restore) => make_it_so,
        (Edit::Same | Edit::Uncertain(Equal), ..) => Step::Nothing,
        (Edit::FirstAfterImport, ..) => Step::Record,
        (Edit::Uncertain(Unread), ..) => Step::CompareOwn,
        (Edit::New, Live::Foreign(Different | Unreadable), Consent::None)
        | (Edit::Uncertain(Unreadable), Live::Foreign(_) | Live::Beside, Consent::None) => Step::Refuse,
        (Edit::New | Edit::Changed | Edit::Uncertain(_), ..) => make_it_so,
    }
}

impl Edit {
    /// `imported` tells whether the state's version is still the one that an import found.
    pub fn between(prior: &Version, planned: &Version, imported: bool) -> Self {
        let restores = planned.on_external_change == OnExternalChange::Restore;
        let starts_restoring = restores && prior.on_external_change == OnExternalChange::Keep;
        let same = if prior.stages_to_write().contains(CURRENT) { Self::Same } else { Self::Staged };
        let uncertain = Self::Uncertain(Comparison::Unread);
        match (prior.source(), planned.source()) {
            (_, Source::Absent) if same == Self::Staged || prior.version_stages.contains(PENDING) => {
                Self::Staged
            }
            (_, Source::Absent) => Self::Unstated,
            _ if starts_restoring && imported => uncertain,
            (Source::Absent, _) if restores => uncertain,
            (Source::Absent, _) => Self::FirstAfterImport,
            (Source::Plain(before), _) if planned.value().as_ref() == Some(&before) => same,
            (Source::WriteOnly { .. }, Source::Plain(_)) => uncertain,
            (before, after) if before == after => same,
            _ => Self::Changed,
        }
    }
}

impl Live {
    /// For a create.
    pub fn in_aws(labels: &Labels, planned: &Version) -> Self {
        if labels.current().is_none() || labels.current_is_interim() {
            Self::Empty
        } else {
            Self::other_than(planned)
        }
    }

    /// For a live version that is not ours.
    fn other_than(planned: &Version) -> Self {
        if planned.stages_to_write().contains(CURRENT) {
            Self::Foreign(Comparison::Unread)
        } else {
            Self::Beside
        }
    }

    /// As the last refresh saw it.
    pub fn in_state(prior: &Version, planned: &Version) -> Self {
        if prior.is_current == Some(false) { Self::other_than(planned) } else { Self::Own }
    }
}

impl Consent {
    pub fn to_create(planned: &Version) -> Self {
        if planned.overwrite_existing { Self::Overwrite } else { Self::None }
    }

    pub fn to_update(planned: &Version) -> Self {
        if planned.on_external_change == OnExternalChange::Restore {
            Self::Restore
        } else {
            Self::to_create(planned)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Comparison::*;
    use super::Edit::*;
    use super::Live::*;
    use super::Step::*;
    use super::{Consent, decide};

    #[test]
    fn the_table() {
        // The steps are for no consent, for `overwrite_existing` and for "restore".
        for (edit, live, steps) in [
            (Unstated, Own, [Nothing; 3]),
            (Unstated, Foreign(Unread), [Nothing, Nothing, Refuse]),
            (New, Empty, [Write; 3]),
            (New, Beside, [Write; 3]),
            (New, Foreign(Unread), [CompareLive; 3]),
            (New, Foreign(Equal), [Adopt; 3]),
            (New, Foreign(Unreadable), [Refuse, Write, Write]),
            (FirstAfterImport, Own, [Record; 3]),
            (Same, Own, [Nothing; 3]),
            (Same, Foreign(Different), [Nothing, Nothing, Write]),
            (Staged, Foreign(Different), [Nothing; 3]),
            (Changed, Own, [Write; 3]),
            (Changed, Foreign(Equal), [Adopt; 3]),
            (Changed, Foreign(Different), [Write; 3]),
            (Uncertain(Unread), Own, [CompareOwn; 3]),
            (Uncertain(Equal), Foreign(Different), [Nothing, Nothing, Write]),
            (Uncertain(Unreadable), Own, [Write; 3]),
            (Uncertain(Unreadable), Foreign(Different), [Refuse, Write, Write]),
        ] {
            let consents = [Consent::None, Consent::Overwrite, Consent::Restore];
            assert_eq!(consents.map(|consent| decide(edit, live, consent)), steps, "{edit:?}, {live:?}");
        }
    }
}
