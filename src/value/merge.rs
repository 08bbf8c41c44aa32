//! Setting some members of a JSON object, and leaving the others as they are.
//!
//! For each member, the resource gives a [`MemberEdit`], and `classify` finds out whose value is live. `action_for`
//! turns that pair into an action, and all the actions go into one write. The state has no copy of a write-only value,
//! so `classify` compares it with earlier versions in the store.

use std::collections::BTreeMap;

use super::{Change, Configured, Decision, Live, Members, Names, NewValue, Payload, Store, WriteResult};
use super::{may_overwrite, written_since_plan};
use crate::managed::consent::{Contents, Overwrite, OverwriteRequest, Permit, to_overwrite};
use crate::tfplugin::{Diagnostic, Result};

/// What the configuration asks of a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberEdit {
    /// Write this plain value, whatever is live.
    Plain,
    /// Write this write-only or generated value, because its counter has changed.
    CounterChanged,
    /// Write this write-only value, which is new to the configuration. Replacing a live one needs permission.
    Add,
    /// Write this value only if the member is missing.
    AddIfMissing,
    Unchanged,
    /// Remove the member, which we added and which is no longer configured.
    Remove,
}

/// Which value a member has in the live object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum LiveMember {
    Missing,
    Configured,
    /// The plain value that the state has.
    InState,
    /// What this resource wrote when it added the member, or since.
    Own,
    /// Someone else's value.
    Foreign,
    /// Someone else's value, written since the plan's refresh.
    ForeignSincePlan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum MemberAction {
    Skip,
    Write,
    Remove,
    /// The live value stays, although the configuration has another or none.
    KeepLive,
    Refuse,
}

fn action_for(edit: MemberEdit, found: LiveMember, is_allowed: bool) -> MemberAction {
    let request = match (edit, found) {
        (MemberEdit::Unchanged, _)
        | (MemberEdit::Remove, LiveMember::Missing)
        | (_, LiveMember::Configured) => {
            return MemberAction::Skip;
        }
        (MemberEdit::CounterChanged, LiveMember::ForeignSincePlan) => return MemberAction::Refuse,
        (MemberEdit::AddIfMissing, LiveMember::InState) => return MemberAction::KeepLive,
        (MemberEdit::Plain, _) => Some(OverwriteRequest::Restore),
        (MemberEdit::CounterChanged, _) => Some(OverwriteRequest::CounterChanged),
        (MemberEdit::Add, _) => is_allowed.then_some(OverwriteRequest::AllowedEdit),
        (MemberEdit::Remove, LiveMember::Own) => Some(OverwriteRequest::OwnEdit),
        (MemberEdit::AddIfMissing | MemberEdit::Remove, _) => None,
    };
    let contents = match found {
        LiveMember::Missing => Contents::Nothing,
        LiveMember::InState => Contents::Reproducible,
        _ => Contents::Data,
    };
    match to_overwrite(request, contents) {
        Ok(_) if edit == MemberEdit::Remove => MemberAction::Remove,
        Ok(_) => MemberAction::Write,
        Err(_) => MemberAction::KeepLive,
    }
}

/// The edits that a resource wants to make to a JSON object. Each write is recorded here at once, so the caller can
/// update the state even after an error.
#[derive(Default)]
pub struct Merge {
    pub edits: BTreeMap<String, MemberEdit>,
    /// The configured and the newly generated values.
    pub values: Configured,
    /// The plain values that the prior state has.
    pub in_state: Configured,
    /// The names that `generate` blocks have. These are never removed.
    pub generated: Names,
    /// Whether every member that the resource names is plain.
    pub is_plain: bool,
    /// `overwrite_existing`.
    pub overwrite_existing: bool,
    /// The version that was live at the plan's refresh.
    pub seen_by_plan: Option<String>,
    /// The members that the resource added, and that hold its values in the version `written`.
    pub added: Names,
    /// The version that the resource wrote last.
    pub last_written: Option<String>,
    /// Whether a write was sent, even if it failed.
    pub has_sent: bool,
    /// Whether the store has accepted the merge, and no later read has found another version live.
    pub is_accepted: bool,
    /// After the merge: the members whose live value stayed, although the configuration has another or none.
    pub kept_live: Names,
    /// After the merge: whether a member with an `Unchanged` edit has drifted since the plan.
    pub has_drifted: bool,
}

/// A merged value, and what its write does to [`Merge::added`].
pub struct Merged {
    value: NewValue,
    /// The members that this write adds.
    newly_added: Names,
    /// The members whose values someone else wrote. The new version copies them, but that does not make them ours.
    foreign_members: Names,
}

impl Merge {
    /// Finds out whose value each edited member has.
    async fn classify<S: Store>(
        &self,
        store: &S,
        live: &Live<S::Details>,
        members: &Members,
    ) -> Result<BTreeMap<String, LiveMember>> {
        let holds =
            |values: &Configured, name: &str| values.get(name).is_some_and(|it| members.has_value(name, it));
        let by_value = |name: &String| match name {
            _ if !members.has(name) => LiveMember::Missing,
            _ if holds(&self.values, name) => LiveMember::Configured,
            _ if holds(&self.in_state, name) => LiveMember::InState,
            _ if self.added.contains(name) && self.last_written == live.version => LiveMember::Own,
            _ => LiveMember::Foreign,
        };
        let mut found = BTreeMap::from_iter(self.edits.keys().map(|name| (name.clone(), by_value(name))));
        let foreign = |found: &BTreeMap<String, LiveMember>, wanted: &dyn Fn(&String, MemberEdit) -> bool| {
            let edits = self.edits.iter().filter(|(name, edit)| wanted(name, **edit));
            Vec::from_iter(
                edits.map(|(name, _)| name).filter(|name| found.get(*name) == Some(&LiveMember::Foreign)),
            )
        };
        let maybe_own = foreign(&found, &|name, edit| edit != MemberEdit::Plain && self.added.contains(name));
        if !maybe_own.is_empty() {
            let written = members_of(store, self.last_written.as_deref()).await?;
            let own = maybe_own.into_iter().filter(|name| members.has_same_member(&written, name));
            found.extend(own.map(|name| (name.clone(), LiveMember::Own)));
        }
        // A later version may have changed other members only.
        let maybe_newer = foreign(&found, &|_, edit| edit == MemberEdit::CounterChanged);
        if !maybe_newer.is_empty() && !store.only_we_wrote_since(live, self.seen_by_plan.as_deref()) {
            let seen = members_of(store, self.seen_by_plan.as_deref()).await?;
            let newer = maybe_newer.into_iter().filter(|name| !members.has_same_member(&seen, name));
            found.extend(newer.map(|name| (name.clone(), LiveMember::ForeignSincePlan)));
        }
        Ok(found)
    }
}

/// A version that is evicted, or is not a JSON object, has no members.
async fn members_of(store: &impl Store, version: Option<&str>) -> Result<Members> {
    let Some(version) = version else { return Ok(Members::default()) };
    Ok(store.read_version(version).await?.as_ref().and_then(Members::of).unwrap_or_default())
}

impl<S: Store> Change<S> for Merge {
    type New = Merged;

    const IS_MERGE: bool = true;

    async fn decide(&mut self, store: &S, live: &Live<S::Details>) -> Result<Decision<Merged>> {
        self.is_accepted &= self.last_written == live.version;
        let mut members = Members::default();
        if live.version.is_some() {
            let Some(payload) = store.read_live(live).await? else { return Ok(Decision::ReadAgain) };
            match Members::of(&payload) {
                Some(found) => members = found,
                // It has no members, so there are none to remove.
                None if self.edits.values().all(|edit| *edit == MemberEdit::Remove) => {}
                None => return Ok(Decision::Refuse(Diagnostic::failure(NO_OBJECT))),
            }
        }
        let found = self.classify(store, live, &members).await?;
        let is_allowed = may_overwrite(store, live, self.overwrite_existing);
        let names = |wanted: &dyn Fn(MemberAction, LiveMember) -> bool| -> Names {
            let all = self.edits.iter().zip(found.values());
            let matching =
                all.filter(|((_, edit), found)| wanted(action_for(**edit, **found, is_allowed), **found));
            matching.map(|((name, _), _)| name.clone()).collect()
        };
        let refused = names(&|action, _| action == MemberAction::Refuse);
        if !refused.is_empty() {
            return Ok(Decision::Refuse(written_since_plan(&format!("{:?}", Vec::from_iter(refused)))));
        }
        let (to_write, to_remove) = (
            names(&|action, _| action == MemberAction::Write),
            names(&|action, _| action == MemberAction::Remove),
        );
        // Once `generate` takes a member over, the state has no copy of it, so the value must lose its plain mark.
        let clears_plain_mark = live.is_plain && self.generated.iter().any(|name| members.has(name));
        if to_write.is_empty() && to_remove.is_empty() && !clears_plain_mark {
            let has_drifted = |(name, found): (&String, &LiveMember)| match found {
                LiveMember::Missing => true,
                LiveMember::Configured | LiveMember::InState => false,
                _ => self.values.contains_key(name) && self.in_state.contains_key(name),
            };
            let is_unchanged =
                |(name, _): &(&String, &LiveMember)| self.edits.get(*name) == Some(&MemberEdit::Unchanged);
            let kept_live = names(&|action, _| action == MemberAction::KeepLive);
            (self.has_drifted, self.kept_live) =
                (found.iter().filter(is_unchanged).any(has_drifted), kept_live);
            return Ok(Decision::Keep);
        }
        let written = self.values.iter().filter(|(name, _)| to_write.contains(*name));
        written.for_each(|(name, value)| members.set(name, value));
        members.remove(&to_remove);
        // `action_for` has checked consent for each member, and the rest of the value stays, so nothing is lost.
        let Ok(permit) = to_overwrite(None, Contents::Nothing) else { return Ok(Decision::ReadAgain) };
        let is_plain = self.is_plain && (live.is_plain || live.version.is_none());
        let merged = Merged {
            value: NewValue { payload: Payload::Text(members.to_json()), is_plain },
            newly_added: &names(&|action, found| {
                action == MemberAction::Write && found == LiveMember::Missing
            }) - &self.generated,
            foreign_members: names(&|action, found| {
                action != MemberAction::Write && found == LiveMember::Foreign
            }),
        };
        Ok(Decision::Write(permit, merged))
    }

    async fn write(
        &mut self,
        store: &S,
        permit: Permit<Overwrite>,
        Merged { value, newly_added, foreign_members }: Merged,
        seen: &Live<S::Details>,
    ) -> Result<WriteResult<S::Details>> {
        (self.has_sent, self.is_accepted) = (true, false);
        let swap = store.write(permit, &value, seen).await?;
        match &swap {
            WriteResult::Written(live) => {
                self.is_accepted = true;
                self.added = &(&self.added | &newly_added) - &foreign_members;
                self.last_written.clone_from(&live.version);
            }
            WriteResult::Conflict { in_doubt: true } => self.added.extend(newly_added),
            WriteResult::Conflict { in_doubt: false } => {}
        }
        Ok(swap)
    }
}

const NO_OBJECT: &str = "The live value is not a JSON object with distinct member names, so it was left untouched. Put \
                         an object back, or manage the whole value with hardened_secretsmanager_secret_version.";

#[cfg(test)]
mod tests {
    use super::MemberAction::*;
    use super::{LiveMember, MemberEdit, action_for};

    #[test]
    fn the_action_for_each_edit_and_live_member() {
        let found = [
            LiveMember::Missing,
            LiveMember::Configured,
            LiveMember::InState,
            LiveMember::Own,
            LiveMember::Foreign,
            LiveMember::ForeignSincePlan,
        ];
        for (edit, is_allowed, actions) in [
            (MemberEdit::Plain, false, [Write, Skip, Write, Write, Write, Write]),
            (MemberEdit::CounterChanged, false, [Write, Skip, Write, Write, Write, Refuse]),
            (MemberEdit::Add, false, [Write, Skip, Write, KeepLive, KeepLive, KeepLive]),
            (MemberEdit::Add, true, [Write, Skip, Write, Write, Write, Write]),
            (MemberEdit::AddIfMissing, true, [Write, Skip, KeepLive, KeepLive, KeepLive, KeepLive]),
            (MemberEdit::Unchanged, true, [Skip; 6]),
            (MemberEdit::Remove, true, [Skip, Skip, Remove, Remove, KeepLive, KeepLive]),
        ] {
            assert_eq!(found.map(|found| action_for(edit, found, is_allowed)), actions, "{edit:?}");
        }
    }
}
