//! Setting some members of a JSON object, and leaving the others as they are.
//!
//! What becomes of a member follows from what is [`Asked`] of it and whose value it holds. The state has no copy of a
//! write-only value, so earlier versions in the store are what shows one to be ours, or seen by the plan.

use std::collections::BTreeMap;

use super::{Change, Configured, Decision, Live, Members, Names, NewValue, Payload, Store, Swap};
use super::{may_overwrite, written_since_plan};
use crate::managed::consent::{Contents, Overwrite, OverwriteRequest, Permit, to_overwrite};
use crate::tfplugin::{Diagnostic, Result};

/// What the configuration asks of a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asked {
    /// This plain value, whatever is live.
    Value,
    /// A write-only or generated value, under a new number.
    Renewal,
    /// A write-only value that is new to the configuration.
    Addition,
    /// Any value: the configured one only if there is none.
    Presence,
    NoChange,
    /// We added it, and it is no longer configured.
    Removal,
}

/// What the store holds of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Held {
    Nothing,
    Configured,
    /// The plain value that the state has.
    Recorded,
    /// What this resource wrote when it added the member, or since.
    Own,
    Foreign,
    /// Someone else's value, written since the plan's refresh.
    Unseen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Nothing,
    Write,
    Remove,
    /// The live value stays, although the configuration has another or none.
    Spare,
    Refuse,
}

fn step(asked: Asked, held: Held, is_allowed: bool) -> Step {
    let request = match (asked, held) {
        (Asked::NoChange, _) | (Asked::Removal, Held::Nothing) | (_, Held::Configured) => {
            return Step::Nothing;
        }
        (Asked::Renewal, Held::Unseen) => return Step::Refuse,
        (Asked::Presence, Held::Recorded) => return Step::Spare,
        (Asked::Value, _) => Some(OverwriteRequest::Restore),
        (Asked::Renewal, _) => Some(OverwriteRequest::NewVersion),
        (Asked::Addition, _) => is_allowed.then_some(OverwriteRequest::AllowedEdit),
        (Asked::Removal, Held::Own) => Some(OverwriteRequest::OwnEdit),
        (Asked::Presence | Asked::Removal, _) => None,
    };
    let contents = match held {
        Held::Nothing => Contents::Nothing,
        Held::Recorded => Contents::Reproducible,
        _ => Contents::Data,
    };
    match to_overwrite(request, contents) {
        Ok(_) if asked == Asked::Removal => Step::Remove,
        Ok(_) => Step::Write,
        Err(_) => Step::Spare,
    }
}

/// The members that a resource wants a store to have. It records each write at once, so that an error loses none.
#[derive(Default)]
pub struct Merge {
    pub asked: BTreeMap<String, Asked>,
    pub values: Configured,
    /// The plain values that the prior state has.
    pub recorded: Configured,
    /// The names that `generate` blocks have. These are never removed.
    pub generated: Names,
    /// Whether every member that the resource names is plain.
    pub is_plain: bool,
    /// `overwrite_existing`.
    pub overwrites: bool,
    /// The version that was live at the plan's refresh.
    pub seen: Option<String>,
    /// The members that the resource added, and that hold its values in the version `written`.
    pub added: Names,
    /// The version that the resource wrote last.
    pub written: Option<String>,
    /// Whether a write was sent, whatever came of it.
    pub has_sent: bool,
    /// Whether the store has accepted the merge, and no look since has found another version live.
    pub is_accepted: bool,
    /// After the merge: the members whose live value stayed, although the configuration has another or none.
    pub spared: Names,
    /// After the merge: whether a member that it was not to change has drifted since the plan.
    pub has_drifted: bool,
}

/// A merged value, and what its write does to [`Merge::added`].
pub struct Merged {
    value: NewValue,
    gained: Names,
    /// The new version carries these values of others along, and must not pass them off as ours.
    carried: Names,
}

impl Merge {
    /// Whose value each member holds.
    async fn survey<S: Store>(
        &self,
        store: &S,
        live: &Live<S::Details>,
        members: &Members,
    ) -> Result<BTreeMap<String, Held>> {
        let holds =
            |values: &Configured, name: &str| values.get(name).is_some_and(|it| members.holds(name, it));
        let by_value = |name: &String| match name {
            _ if !members.has(name) => Held::Nothing,
            _ if holds(&self.values, name) => Held::Configured,
            _ if holds(&self.recorded, name) => Held::Recorded,
            _ if self.added.contains(name) && self.written == live.version => Held::Own,
            _ => Held::Foreign,
        };
        let mut held = BTreeMap::from_iter(self.asked.keys().map(|name| (name.clone(), by_value(name))));
        let foreign = |held: &BTreeMap<String, Held>, wanted: &dyn Fn(&String, Asked) -> bool| {
            let asked = self.asked.iter().filter(|(name, asked)| wanted(name, **asked));
            Vec::from_iter(asked.map(|(name, _)| name).filter(|name| held.get(*name) == Some(&Held::Foreign)))
        };
        let maybe_own = foreign(&held, &|name, asked| asked != Asked::Value && self.added.contains(name));
        if !maybe_own.is_empty() {
            let written = members_of(store, self.written.as_deref()).await?;
            let own = maybe_own.into_iter().filter(|name| members.agrees_with(&written, name));
            held.extend(own.map(|name| (name.clone(), Held::Own)));
        }
        // A later version may have changed other members only.
        let maybe_unseen = foreign(&held, &|_, asked| asked == Asked::Renewal);
        if !maybe_unseen.is_empty() && !store.descends_from(live, self.seen.as_deref()) {
            let seen = members_of(store, self.seen.as_deref()).await?;
            let unseen = maybe_unseen.into_iter().filter(|name| !members.agrees_with(&seen, name));
            held.extend(unseen.map(|name| (name.clone(), Held::Unseen)));
        }
        Ok(held)
    }
}

/// A version that is evicted, or is no JSON object, has none.
async fn members_of(store: &impl Store, version: Option<&str>) -> Result<Members> {
    let Some(version) = version else { return Ok(Members::default()) };
    Ok(store.read(version).await?.as_ref().and_then(Members::of).unwrap_or_default())
}

impl<S: Store> Change<S> for Merge {
    type New = Merged;

    const IS_MERGE: bool = true;

    async fn decide(&mut self, store: &S, live: &Live<S::Details>) -> Result<Decision<Merged>> {
        self.is_accepted &= self.written == live.version;
        let mut members = Members::default();
        if live.version.is_some() {
            let Some(payload) = store.read_live(live).await? else { return Ok(Decision::LookAgain) };
            match Members::of(&payload) {
                Some(found) => members = found,
                // It has no members, so there are none to remove.
                None if self.asked.values().all(|asked| *asked == Asked::Removal) => {}
                None => return Ok(Decision::Refuse(Diagnostic::failure(NO_OBJECT))),
            }
        }
        let held = self.survey(store, live, &members).await?;
        let is_allowed = may_overwrite(store, live, self.overwrites);
        let names = |wanted: &dyn Fn(Step, Held) -> bool| -> Names {
            let all = self.asked.iter().zip(held.values());
            let found = all.filter(|((_, asked), held)| wanted(step(**asked, **held, is_allowed), **held));
            found.map(|((name, _), _)| name.clone()).collect()
        };
        let refused = names(&|step, _| step == Step::Refuse);
        if !refused.is_empty() {
            return Ok(Decision::Refuse(written_since_plan(&format!("{:?}", Vec::from_iter(refused)))));
        }
        let (to_write, to_remove) =
            (names(&|step, _| step == Step::Write), names(&|step, _| step == Step::Remove));
        // A value that `generate` takes over is in no state any more, so the store must stop calling it plain.
        let unmarks = live.is_plain && self.generated.iter().any(|name| members.has(name));
        if to_write.is_empty() && to_remove.is_empty() && !unmarks {
            let is_missed = |(name, held): (&String, &Held)| match held {
                Held::Nothing => true,
                Held::Configured | Held::Recorded => false,
                _ => self.values.contains_key(name) && self.recorded.contains_key(name),
            };
            let is_left = |(name, _): &(&String, &Held)| self.asked.get(*name) == Some(&Asked::NoChange);
            let spared = names(&|step, _| step == Step::Spare);
            (self.has_drifted, self.spared) = (held.iter().filter(is_left).any(is_missed), spared);
            return Ok(Decision::Keep);
        }
        let written = self.values.iter().filter(|(name, _)| to_write.contains(*name));
        written.for_each(|(name, value)| members.set(name, value));
        members.remove(&to_remove);
        // Each member has passed the gate by itself, and the rest of the value stays.
        let Ok(permit) = to_overwrite(None, Contents::Nothing) else { return Ok(Decision::LookAgain) };
        let is_plain = self.is_plain && (live.is_plain || live.version.is_none());
        let merged = Merged {
            value: NewValue { payload: Payload::Text(members.to_json()), is_plain },
            gained: &names(&|step, held| step == Step::Write && held == Held::Nothing) - &self.generated,
            carried: names(&|step, held| step != Step::Write && held == Held::Foreign),
        };
        Ok(Decision::Write(permit, merged))
    }

    async fn write(
        &mut self,
        store: &S,
        permit: Permit<Overwrite>,
        Merged { value, gained, carried }: Merged,
        seen: &Live<S::Details>,
    ) -> Result<Swap<S::Details>> {
        (self.has_sent, self.is_accepted) = (true, false);
        let swap = store.write(permit, &value, seen).await?;
        match &swap {
            Swap::Won(live) => {
                self.is_accepted = true;
                self.added = &(&self.added | &gained) - &carried;
                self.written.clone_from(&live.version);
            }
            Swap::Lost { in_doubt: true } => self.added.extend(gained),
            Swap::Lost { in_doubt: false } => {}
        }
        Ok(swap)
    }
}

const NO_OBJECT: &str = "The live value is not a JSON object with distinct member names, so it was left untouched. Put \
                         an object back, or manage the whole value with hardened_secretsmanager_secret_version.";

#[cfg(test)]
mod tests {
    use super::Step::*;
    use super::{Asked, Held, step};

    #[test]
    fn the_table() {
        let held = [Held::Nothing, Held::Configured, Held::Recorded, Held::Own, Held::Foreign, Held::Unseen];
        for (asked, is_allowed, steps) in [
            (Asked::Value, false, [Write, Nothing, Write, Write, Write, Write]),
            (Asked::Renewal, false, [Write, Nothing, Write, Write, Write, Refuse]),
            (Asked::Addition, false, [Write, Nothing, Write, Spare, Spare, Spare]),
            (Asked::Addition, true, [Write, Nothing, Write, Write, Write, Write]),
            (Asked::Presence, true, [Write, Nothing, Spare, Spare, Spare, Spare]),
            (Asked::NoChange, true, [Nothing; 6]),
            (Asked::Removal, true, [Nothing, Nothing, Remove, Remove, Spare, Spare]),
        ] {
            assert_eq!(held.map(|held| step(asked, held, is_allowed)), steps, "{asked:?}");
        }
    }
}
