//! What a change of configuration asks of each member, and carrying that out.

use std::collections::BTreeMap;

use super::model::{Fields, Missing};
use crate::aws::Cx;
use crate::managed::presence;
use crate::secretsmanager::handle::Handle;
use crate::secretsmanager::lineage;
use crate::secretsmanager::store::SecretStore;
use crate::tfplugin::{Diagnostic, Result};
use crate::value::{self, Asked, Member, Merge, Names, is_new_number, next_generation};

/// Of the `generate` blocks. It needs no more than the two states, so a plan can tell whether a password is to be made.
pub fn asked_of_generated(prior: &Fields, planned: &Fields) -> BTreeMap<String, Asked> {
    let before = prior.recipes();
    let ask = |name: &String, version| match before.get(name) {
        Some(old) if is_new_number(old.version, version) => Asked::Renewal,
        _ if prior.field_names.contains(name) => Asked::NoChange,
        _ => Asked::Presence,
    };
    planned
        .generate
        .iter()
        .map(|block| (block.name.clone(), ask(&block.name, block.recipe.version)))
        .collect()
}

/// Whether a `generate` block names a member that none did before.
pub fn gains_generated(prior: &Fields, planned: &Fields) -> bool {
    let before = prior.recipes();
    planned.generate.iter().any(|block| !before.contains_key(&block.name))
}

/// A create has an empty `prior`, and a destroy an empty `planned`.
fn merge_between(cx: &Cx, prior: &Fields, planned: &Fields) -> Result<Merge> {
    let (mut prior, Missing(mut missing)) = (prior.clone(), cx.recall().unwrap_or_default());
    let is_imported = prior.is_imported(cx);
    if lineage::is_rewritten(cx, &prior.id) {
        missing.append(&mut prior.field_names);
    }
    let prior = &prior;
    let (recorded, mut values) = (prior.configured(), planned.configured());
    let (old_settings, settings) = (prior.setting_values(), planned.setting_values());
    let keeps_fields = prior.fields == planned.fields;
    let ask = |name: &String| {
        let is_in_place = prior.field_names.contains(name);
        if settings.contains_key(name) || planned.fields.is_some() {
            let is_same =
                old_settings.get(name) == settings.get(name) && (keeps_fields || settings.contains_key(name));
            return if is_in_place && is_same { Asked::NoChange } else { Asked::Value };
        }
        // A write-only value may differ on every run, so it says nothing of whether it was edited.
        match is_in_place && !recorded.contains_key(name) {
            _ if is_new_number(prior.fields_wo_version, planned.fields_wo_version) => Asked::Renewal,
            true => Asked::NoChange,
            false if is_imported || missing.contains(name) => Asked::Presence,
            false => Asked::Addition,
        }
    };
    // Those that have no value are hidden by `ignore_changes`.
    let mut asked =
        BTreeMap::from_iter(planned.field_names.iter().map(|name| (name.clone(), Asked::NoChange)));
    asked.extend(values.keys().map(|name| (name.clone(), ask(name))));
    asked.extend(asked_of_generated(prior, planned));
    let plain = Fields { fields_wo: None, ..planned.clone() }.configured();
    let is_plain = asked.keys().all(|name| plain.contains_key(name));
    for name in &prior.added_fields {
        asked.entry(name.clone()).or_insert(Asked::Removal);
    }
    for (name, recipe) in
        planned.recipes().into_iter().filter(|(name, _)| asked.get(*name) != Some(&Asked::NoChange))
    {
        values.insert(name.clone(), Member::Text(recipe.make()?));
    }
    let generated = Names::from_iter(planned.recipes().into_keys().cloned());
    Ok(Merge {
        added: &prior.added_fields - &generated,
        overwrites: planned.overwrite_existing,
        seen: prior.current_version_id.clone(),
        written: prior.written_version_id.clone(),
        asked,
        values,
        recorded,
        generated,
        is_plain,
        ..Merge::default()
    })
}

/// Records in `state` what it has written, also if it fails. Sets `id` once the edit has been live.
pub async fn apply(cx: &Cx, prior: &Fields, planned: &Fields, state: &mut Fields) -> Result<()> {
    let mut merge = merge_between(cx, prior, planned)?;
    let asks_nothing = merge.asked.values().all(|asked| *asked == Asked::NoChange);
    if asks_nothing && !gains_generated(prior, planned) && !state.id.is_empty() {
        return Ok(());
    }
    let secret = Handle::of(cx, state).await?;
    let _writing = lineage::begin_writing(cx, &secret.id);
    let arn = secret.patiently(|| secret.described_labels()).await?.arn;
    let outcome = value::write(&SecretStore::strict(&secret), &mut merge).await;
    // A password that was sent may be live in spite of an error, and its consumers have to read it again.
    if (merge.has_sent || outcome.is_ok()) && !merge.generated.is_empty() {
        let makes = merge.generated.iter().any(|name| merge.values.contains_key(name));
        state.generation = Some(next_generation(prior.generation, makes));
    }
    if merge.written != prior.written_version_id {
        // Should the check that follows a write have failed, the next refresh has to read the members.
        (state.id, state.current_version_id) = (arn.clone(), None);
        state.generate.clone_from(&planned.generate);
    }
    state.added_fields.clone_from(&merge.added);
    state.written_version_id.clone_from(&merge.written);
    let outcome = match outcome {
        // An error taints a new resource, whose replacement must not take the members out for a moment.
        Err(error) if prior.id.is_empty() => {
            if merge.is_accepted && !value::is_stuck_rotation(&error) {
                presence::warn_unconfirmed(cx, "the fields", error);
                return Ok(());
            }
            state.added_fields.clear();
            return Err(error);
        }
        other => other?,
    };
    if let Some(replaced) = outcome.replaced {
        cx.superseded(Fields::current_version_id, &replaced.version);
    }
    // The next refresh has to see what has drifted since the plan.
    (state.id, state.current_version_id) = (arn, outcome.live.version.filter(|_| !merge.has_drifted));
    state.added_fields.retain(|name| merge.asked.get(name) != Some(&Asked::Removal));
    warn_of_spared(&secret, &merge);
    presence::note_seen(cx);
    Ok(())
}

fn warn_of_spared(secret: &Handle<'_>, merge: &Merge) {
    let spared =
        Vec::from_iter(merge.spared.iter().filter(|name| merge.asked.get(*name) != Some(&Asked::Presence)));
    if !spared.is_empty() {
        secret.cx.warn(Diagnostic::warning(
            format!("Some members of secret {:?} stay as they are", secret.id),
            format!(
                "The values of {spared:?} are not known to be those that this resource wrote, so they are neither removed \
                 nor replaced. To write one of `fields_wo` all the same, change `fields_wo_version`. Remove the others by \
                 hand, once nothing uses them."
            ),
        ));
    }
}
