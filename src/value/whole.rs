//! Setting a whole value.
//!
//! [`Edit::between`] compares the configuration with the state, and makes no call. [`WholeValue`] then compares that
//! edit with what is live, and decides whether to keep the live value, replace it, or refuse.

use super::{Change, Decision, Generate, Live, NewValue, Payload, Store, WriteResult};
use super::{is_counter_changed, may_overwrite, written_since_plan};
use crate::managed::consent::{Contents, Overwrite, OverwriteRequest, Permit, to_overwrite};
use crate::tfplugin::{Diagnostic, Result, choice};

choice! {
    pub enum OnExternalChange {
        Keep = "keep",
        Restore = "restore",
    }
}

/// Where the value comes from, according to a state or a configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Source {
    /// No value is recorded, as after an import.
    #[default]
    Absent,
    Plain(Payload),
    WriteOnly {
        binary: bool,
        counter: Option<i64>,
    },
    Generated(Generate),
}

/// How the configured value differs from the one in the state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Create,
    /// The value is the same or is recorded for the first time, or its counter was added or removed.
    Unchanged,
    /// The state cannot tell: the value was write-only, is still unknown, or was imported and is now to be restored.
    /// [`Edit::resolve`] reads the old version to find out.
    Uncertain,
    Changed,
    /// Its counter went from one number to another.
    CounterChanged,
}

impl Edit {
    /// `value` is the configured value, even if it is write-only.
    pub fn between(before: &Source, after: &Source, value: Option<&Payload>) -> Self {
        use Source::{Absent, Generated, Plain, WriteOnly};
        let by_counter =
            |old, new| if is_counter_changed(old, new) { Self::CounterChanged } else { Self::Unchanged };
        match (before, after) {
            (Generated(old), Generated(new)) => by_counter(old.version, new.version),
            (WriteOnly { binary: was, counter: old }, WriteOnly { binary, counter }) if was == binary => {
                by_counter(*old, *counter)
            }
            (Absent, _) | (_, Absent | Generated(_)) => Self::Unchanged,
            (Plain(old), _) if value == Some(old) => Self::Unchanged,
            (WriteOnly { .. }, Plain(_)) => Self::Uncertain,
            _ => Self::Changed,
        }
    }

    /// Turns `Uncertain` into `Unchanged` or `Changed`, by reading the resource's `own` version.
    pub async fn resolve(self, store: &impl Store, own: &str, value: Option<&Payload>) -> Result<Self> {
        Ok(match self {
            Self::Uncertain if value.is_some() && store.read_version(own).await?.as_ref() == value => {
                Self::Unchanged
            }
            Self::Uncertain => Self::Changed,
            certain => certain,
        })
    }
}

/// A whole value that a resource wants to be live.
pub struct WholeValue {
    pub edit: Edit,
    /// The source in the prior state.
    pub before: Source,
    /// The source in the plan.
    pub after: Source,
    /// The configured value. A generated password is kept here, so that every attempt writes the same one.
    pub value: Option<Payload>,
    /// The version that this resource wrote, or found equal to its value. An imported version does not count.
    pub own: Option<String>,
    /// The version that was live at the plan's refresh. A create has none.
    pub seen_by_plan: Option<String>,
    /// `on_external_change = "restore"`.
    pub restores: bool,
    /// `overwrite_existing`.
    pub overwrite_existing: bool,
    /// Writes the live value again when it is kept. Parameter Store changes other settings only with a write.
    pub always_writes: bool,
    /// The error for when the edit would replace someone else's value without permission.
    pub refusal: Diagnostic,
}

impl WholeValue {
    fn is_generated(&self) -> bool {
        matches!(self.after, Source::Generated(_))
    }

    fn request(&self, is_allowed: bool) -> Option<OverwriteRequest> {
        match self.edit {
            _ if self.restores => Some(OverwriteRequest::Restore),
            Edit::CounterChanged => Some(OverwriteRequest::CounterChanged),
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
            self.value = Some(Payload::Text(recipe.new_password()?));
        }
        let payload = self.value.clone().ok_or_else(|| {
            Diagnostic::failure(
                "There is no value to write. Configure one. If `ignore_changes` lists a write-only value, take it out: \
                 it hides the value from the provider.",
            )
        })?;
        Ok(Decision::Write(permit, NewValue { payload, is_plain: matches!(self.after, Source::Plain(_)) }))
    }

    /// Keeps the live value. It is written again if `always_writes` is set, or to clear its plain mark: once `generate`
    /// takes a value over, the state has no copy of it.
    async fn keep<S: Store>(&self, store: &S, live: &Live<S::Details>) -> Result<Decision<NewValue>> {
        let is_plain = live.is_plain && !self.is_generated();
        if !self.always_writes && is_plain == live.is_plain {
            return Ok(Decision::Keep);
        }
        Ok(match (store.read_live(live).await?, to_overwrite(None, Contents::Nothing)) {
            (Some(payload), Ok(permit)) => Decision::Write(permit, NewValue { payload, is_plain }),
            _ => Decision::ReadAgain,
        })
    }
}

impl<S: Store> Change<S> for WholeValue {
    type New = NewValue;

    async fn decide(&mut self, store: &S, live: &Live<S::Details>) -> Result<Decision<NewValue>> {
        let Some(version) = live.version.as_deref().filter(|_| !live.is_interim) else {
            return self.replace(None, Contents::Nothing);
        };
        let is_own = self.own.as_deref() == Some(version);
        let stays = match self.edit {
            Edit::CounterChanged => false,
            _ if self.is_generated() => true,
            Edit::Unchanged => is_own || !self.restores,
            _ => false,
        };
        if stays {
            return self.keep(store, live).await;
        }
        let request = self.request(may_overwrite(store, live, self.overwrite_existing));
        if is_own {
            // The store has the only copy of a generated value, so an edit alone may not replace it.
            let edit = (!matches!(self.before, Source::Generated(_))).then_some(OverwriteRequest::OwnEdit);
            if let Some(request) = request.or(edit) {
                return self.replace(Some(request), Contents::Data);
            }
        }
        // Someone else's version is live, as after a rotation, or ours was generated. Replacing it takes a request,
        // unless it has the new or the prior value.
        if let Some(live_value) = store.read_version(version).await? {
            // An earlier apply may have written it without hearing back.
            if self.value.as_ref() == Some(&live_value) {
                return self.keep(store, live).await;
            }
            if self.before == Source::Plain(live_value) {
                return self.replace(request, Contents::Reproducible);
            }
        }
        let was_seen =
            self.edit == Edit::Create || store.only_we_wrote_since(live, self.seen_by_plan.as_deref());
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
    ) -> Result<WriteResult<S::Details>> {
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
        let write_only = |counter| WriteOnly { binary: false, counter };
        let generated = |version, length| Generated(Generate { version, length, ..Generate::default() });
        // The configured value is always "new".
        for (before, after, edit) in [
            (Absent, Plain(text("new")), Unchanged),
            (Plain(text("new")), Plain(text("new")), Unchanged),
            (Plain(text("old")), Plain(text("new")), Changed),
            (Plain(text("new")), write_only(Some(1)), Unchanged),
            (Plain(text("old")), write_only(Some(1)), Changed),
            (write_only(Some(1)), write_only(Some(2)), CounterChanged),
            (write_only(None), write_only(Some(1)), Unchanged),
            (write_only(Some(1)), write_only(None), Unchanged),
            (write_only(Some(1)), WriteOnly { binary: true, counter: Some(2) }, Changed),
            (write_only(Some(1)), Plain(text("new")), Uncertain),
            (write_only(Some(1)), generated(Some(2), None), Unchanged),
            (generated(Some(1), None), generated(Some(1), Some(40)), Unchanged),
            (generated(None, None), generated(Some(1), None), Unchanged),
            (generated(Some(1), None), generated(Some(2), None), CounterChanged),
            (generated(Some(1), None), write_only(Some(2)), Changed),
        ] {
            assert_eq!(Edit::between(&before, &after, Some(&text("new"))), edit, "{before:?} to {after:?}");
        }
    }
}
