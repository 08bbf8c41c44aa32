//! Setting a whole value.
//!
//! [`Edit`] tells what the configuration asks, from the state alone. [`Whole`] holds that against what is live.

use super::{Change, Decision, Generate, Live, NewValue, Payload, Store, Swap};
use super::{is_new_number, may_overwrite, written_since_plan};
use crate::managed::consent::{Contents, Overwrite, OverwriteRequest, Permit, to_overwrite};
use crate::tfplugin::{Diagnostic, Result, choice};

choice! {
    pub enum OnExternalChange {
        Keep = "keep",
        Restore = "restore",
    }
}

/// What a state or a configuration holds of the value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Source {
    /// As after an import.
    #[default]
    Absent,
    Plain(Payload),
    WriteOnly {
        binary: bool,
        counter: Option<i64>,
    },
    Generated(Generate),
}

/// The configured value, against what the state records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Create,
    /// It is the same, or only recorded for the first time, or its counter has appeared or gone.
    Unchanged,
    /// It was write-only, and is plain now. Only the version that was written can tell: see [`Edit::resolve`].
    Uncertain,
    Changed,
    /// Its counter went from one number to another.
    NewVersion,
}

impl Edit {
    /// `value` is the configured one, also if it is write-only.
    pub fn between(before: &Source, after: &Source, value: Option<&Payload>) -> Self {
        use Source::{Absent, Generated, Plain, WriteOnly};
        let by_number = |old, new| if is_new_number(old, new) { Self::NewVersion } else { Self::Unchanged };
        match (before, after) {
            (Generated(old), Generated(new)) => by_number(old.version, new.version),
            (WriteOnly { binary: was, counter: old }, WriteOnly { binary, counter }) if was == binary => {
                by_number(*old, *counter)
            }
            (Absent, _) | (_, Absent | Generated(_)) => Self::Unchanged,
            (Plain(old), _) if value == Some(old) => Self::Unchanged,
            (WriteOnly { .. }, Plain(_)) => Self::Uncertain,
            _ => Self::Changed,
        }
    }

    /// Makes an uncertain edit certain, by reading the resource's `own` version.
    pub async fn resolve(self, store: &impl Store, own: &str, value: Option<&Payload>) -> Result<Self> {
        Ok(match self {
            Self::Uncertain if value.is_some() && store.read(own).await?.as_ref() == value => Self::Unchanged,
            Self::Uncertain => Self::Changed,
            certain => certain,
        })
    }
}

/// A whole value that a resource wants to be live.
pub struct Whole {
    pub edit: Edit,
    /// Of the prior state, and of the plan.
    pub before: Source,
    pub after: Source,
    /// The configured value. One that is generated is put here when it is made, so every attempt writes the same.
    pub value: Option<Payload>,
    /// The version that this resource wrote, or found equal to its value. One that it only imported is not its own.
    pub own: Option<String>,
    /// The version that was live at the plan's refresh. A create has none.
    pub seen: Option<String>,
    /// `on_external_change = "restore"`.
    pub restores: bool,
    /// `overwrite_existing`.
    pub overwrites: bool,
    /// Writes the live value again if it stays, for a store whose other settings change only with a write.
    pub rewrites: bool,
    /// The error if someone else's value is in the way.
    pub refusal: Diagnostic,
}

impl Whole {
    fn is_generated(&self) -> bool {
        matches!(self.after, Source::Generated(_))
    }

    fn request(&self, is_allowed: bool) -> Option<OverwriteRequest> {
        match self.edit {
            _ if self.restores => Some(OverwriteRequest::Restore),
            Edit::NewVersion => Some(OverwriteRequest::NewVersion),
            Edit::Unchanged => None,
            _ => is_allowed.then_some(OverwriteRequest::AllowedEdit),
        }
    }

    fn replace(
        &mut self,
        request: Option<OverwriteRequest>,
        contents: Contents,
    ) -> Result<Decision<NewValue>> {
        let Ok(permit) = to_overwrite(request, contents) else {
            return Ok(Decision::Refuse(self.refusal.clone()));
        };
        if let (None, Source::Generated(recipe)) = (&self.value, &self.after) {
            self.value = Some(Payload::Text(recipe.make()?));
        }
        let payload = self.value.clone().ok_or_else(|| {
            Diagnostic::failure(
                "There is no value to write. Configure one. If `ignore_changes` lists a write-only value, take it out: \
                 it hides the value from the provider.",
            )
        })?;
        Ok(Decision::Write(permit, NewValue { payload, is_plain: matches!(self.after, Source::Plain(_)) }))
    }

    /// A value that `generate` takes over is in no state any more, so the store must stop calling it plain.
    async fn keep<S: Store>(&self, store: &S, live: &Live<S::Details>) -> Result<Decision<NewValue>> {
        let is_plain = live.is_plain && !self.is_generated();
        if !self.rewrites && is_plain == live.is_plain {
            return Ok(Decision::Keep);
        }
        Ok(match (store.read_live(live).await?, to_overwrite(None, Contents::Nothing)) {
            (Some(payload), Ok(permit)) => Decision::Write(permit, NewValue { payload, is_plain }),
            _ => Decision::LookAgain,
        })
    }
}

impl<S: Store> Change<S> for Whole {
    type New = NewValue;

    async fn decide(&mut self, store: &S, live: &Live<S::Details>) -> Result<Decision<NewValue>> {
        let Some(version) = live.version.as_deref().filter(|_| !live.is_interim) else {
            return self.replace(None, Contents::Nothing);
        };
        let is_own = self.own.as_deref() == Some(version);
        let stays = match self.edit {
            Edit::NewVersion => false,
            _ if self.is_generated() => true,
            Edit::Unchanged => is_own || !self.restores,
            _ => false,
        };
        if stays {
            return self.keep(store, live).await;
        }
        let request = self.request(may_overwrite(store, live, self.overwrites));
        if is_own {
            // Nobody has a copy of a generated value, so it takes more than an edit to replace one.
            let edit = (!matches!(self.before, Source::Generated(_))).then_some(OverwriteRequest::OwnEdit);
            if let Some(request) = request.or(edit) {
                return self.replace(Some(request), Contents::Data);
            }
        }
        if let Some(held) = store.read(version).await? {
            // An earlier apply may have written it without hearing back.
            if self.value.as_ref() == Some(&held) {
                return self.keep(store, live).await;
            }
            if self.before == Source::Plain(held) {
                return self.replace(request, Contents::Reproducible);
            }
        }
        let was_seen = self.edit == Edit::Create || store.descends_from(live, self.seen.as_deref());
        if request.is_some() && !self.restores && !was_seen {
            return Ok(Decision::Refuse(written_since_plan(&format!("version {version}"))));
        }
        self.replace(request, Contents::Data)
    }

    async fn write(
        &mut self,
        store: &S,
        permit: Permit<Overwrite>,
        new: NewValue,
        seen: &Live<S::Details>,
    ) -> Result<Swap<S::Details>> {
        store.write(permit, &new, seen).await
    }
}

#[cfg(test)]
mod tests {
    use super::Edit::*;
    use super::Source::*;
    use super::{Edit, Generate, Payload};
    use crate::tfplugin::Secret;

    #[test]
    fn what_counts_as_an_edit() {
        let text = |text| Payload::Text(Secret::new(text));
        let hidden = |counter| WriteOnly { binary: false, counter };
        let made = |version, length| Generated(Generate { version, length, ..Generate::default() });
        // The configured value is always "new".
        for (before, after, edit) in [
            (Absent, Plain(text("new")), Unchanged),
            (Plain(text("new")), Plain(text("new")), Unchanged),
            (Plain(text("old")), Plain(text("new")), Changed),
            (Plain(text("new")), hidden(Some(1)), Unchanged),
            (Plain(text("old")), hidden(Some(1)), Changed),
            (hidden(Some(1)), hidden(Some(2)), NewVersion),
            (hidden(None), hidden(Some(1)), Unchanged),
            (hidden(Some(1)), hidden(None), Unchanged),
            (hidden(Some(1)), WriteOnly { binary: true, counter: Some(2) }, Changed),
            (hidden(Some(1)), Plain(text("new")), Uncertain),
            (hidden(Some(1)), made(Some(2), None), Unchanged),
            (made(Some(1), None), made(Some(1), Some(40)), Unchanged),
            (made(None, None), made(Some(1), None), Unchanged),
            (made(Some(1), None), made(Some(2), None), NewVersion),
            (made(Some(1), None), hidden(Some(2)), Changed),
        ] {
            assert_eq!(Edit::between(&before, &after, Some(&text("new"))), edit, "{before:?} to {after:?}");
        }
    }
}
