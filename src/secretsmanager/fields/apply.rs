//! Applying fields.
//!
//! `build_merge` compares the prior state with the plan, and gives each member a [`MemberEdit`]. `merge` hands those to
//! [`value::write`], and records the result in the state.

use std::collections::BTreeMap;

use super::{Fields, Missing};
use crate::aws::Cx;
use crate::managed::presence;
use crate::secretsmanager::handle::Handle;
use crate::secretsmanager::this_run;
use crate::secretsmanager::write::SecretStore;
use crate::tfplugin::{Diagnostic, Result};
use crate::value::{self, Member, MemberEdit, Merge, Names, is_counter_changed, next_generation};

/// The edits of the generated members. They depend only on the two states, so a plan can tell whether a password will
/// be made.
pub fn generated_edits(prior: &Fields, planned: &Fields) -> BTreeMap<String, MemberEdit> {
    let before = prior.recipes();
    let edit_of = |name: &String, version| match before.get(name) {
        Some(old) if is_counter_changed(old.version, version) => MemberEdit::CounterChanged,
        _ if prior.field_names.contains(name) => MemberEdit::Unchanged,
        _ => MemberEdit::AddIfMissing,
    };
    planned
        .generate
        .iter()
        .map(|block| (block.name.clone(), edit_of(&block.name, block.recipe.version)))
        .collect()
}

/// Whether a `generate` block names a member that none did before.
pub fn adds_generated_member(prior: &Fields, planned: &Fields) -> bool {
    let before = prior.recipes();
    planned.generate.iter().any(|block| !before.contains_key(&block.name))
}

/// A create has an empty `prior`, and a destroy an empty `planned`.
fn build_merge(cx: &Cx, prior: &Fields, planned: &Fields) -> Result<Merge> {
    let (mut prior, Missing(mut missing)) = (prior.clone(), cx.recall().unwrap_or_default());
    let is_imported = prior.is_imported(cx);
    if this_run::replaces_whole_value(cx, &prior.id) {
        missing.append(&mut prior.field_names);
    }
    let prior = &prior;
    let (in_state, mut values) = (prior.configured(), planned.configured());
    let (old_settings, settings) = (prior.setting_values(), planned.setting_values());
    let keeps_fields = prior.fields == planned.fields;
    let edit_of = |name: &String| {
        let is_in_place = prior.field_names.contains(name);
        if settings.contains_key(name) || planned.fields.is_some() {
            let is_same =
                old_settings.get(name) == settings.get(name) && (keeps_fields || settings.contains_key(name));
            return if is_in_place && is_same { MemberEdit::Unchanged } else { MemberEdit::Plain };
        }
        // A write-only value may differ on every run, so it says nothing of whether it was edited.
        match is_in_place && !in_state.contains_key(name) {
            _ if is_counter_changed(prior.fields_wo_version, planned.fields_wo_version) => {
                MemberEdit::CounterChanged
            }
            true => MemberEdit::Unchanged,
            false if is_imported || missing.contains(name) => MemberEdit::AddIfMissing,
            false => MemberEdit::Add,
        }
    };
    // A member that gets no other edit below is hidden by `ignore_changes`.
    let mut edits =
        BTreeMap::from_iter(planned.field_names.iter().map(|name| (name.clone(), MemberEdit::Unchanged)));
    edits.extend(values.keys().map(|name| (name.clone(), edit_of(name))));
    edits.extend(generated_edits(prior, planned));
    let plain = Fields { fields_wo: None, ..planned.clone() }.configured();
    let is_plain = edits.keys().all(|name| plain.contains_key(name));
    for name in &prior.added_fields {
        edits.entry(name.clone()).or_insert(MemberEdit::Remove);
    }
    for (name, recipe) in
        planned.recipes().into_iter().filter(|(name, _)| edits.get(*name) != Some(&MemberEdit::Unchanged))
    {
        values.insert(name.clone(), Member::Text(recipe.new_password()?));
    }
    let generated = Names::from_iter(planned.recipes().into_keys().cloned());
    Ok(Merge {
        added: &prior.added_fields - &generated,
        overwrite_existing: planned.overwrite_existing,
        seen_by_plan: prior.current_version_id.clone(),
        last_written: prior.written_version_id.clone(),
        edits,
        values,
        in_state,
        generated,
        is_plain,
        ..Merge::default()
    })
}

/// Records in `state` what it has written, even if it fails. It sets `id` once the edit has been live.
pub async fn merge(cx: &Cx, prior: &Fields, planned: &Fields, state: &mut Fields) -> Result<()> {
    let mut merge = build_merge(cx, prior, planned)?;
    let is_unchanged = merge.edits.values().all(|edit| *edit == MemberEdit::Unchanged);
    if is_unchanged && !adds_generated_member(prior, planned) && !state.id.is_empty() {
        return Ok(());
    }
    let secret = Handle::of(cx, state).await?;
    let _writing = this_run::begin_writing(cx, &secret.id);
    let arn = secret.retry_not_found(|| secret.described_labels()).await?.arn;
    let outcome = value::write(&SecretStore::strict(&secret), &mut merge).await;
    // A password that was sent may be live in spite of an error, and its consumers have to read it again.
    if (merge.has_sent || outcome.is_ok()) && !merge.generated.is_empty() {
        let makes_password = merge.generated.iter().any(|name| merge.values.contains_key(name));
        state.generation = Some(next_generation(prior.generation, makes_password));
    }
    if merge.last_written != prior.written_version_id {
        // The check after the write may have failed, so make the next refresh read the members.
        (state.id, state.current_version_id) = (arn.clone(), None);
        state.generate.clone_from(&planned.generate);
    }
    state.added_fields.clone_from(&merge.added);
    state.written_version_id.clone_from(&merge.last_written);
    let outcome = match outcome {
        // An error taints a new resource. Its replacement must not remove the members, even for a moment.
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
    // If a member has drifted since the plan, record no version, so that the next refresh reads the members.
    (state.id, state.current_version_id) = (arn, outcome.live.version.filter(|_| !merge.has_drifted));
    state.added_fields.retain(|name| merge.edits.get(name) != Some(&MemberEdit::Remove));
    warn_of_kept_members(&secret, &merge);
    presence::note_seen(cx);
    Ok(())
}

fn warn_of_kept_members(secret: &Handle<'_>, merge: &Merge) {
    let kept_live = Vec::from_iter(
        merge.kept_live.iter().filter(|name| merge.edits.get(*name) != Some(&MemberEdit::AddIfMissing)),
    );
    if !kept_live.is_empty() {
        secret.cx.warn(Diagnostic::warning(
            format!("Some members of secret {:?} stay as they are", secret.id),
            format!(
                "The values of {kept_live:?} are not known to be those that this resource wrote, so they are neither removed \
                 nor replaced. To write one of `fields_wo` all the same, change `fields_wo_version`. Remove the others by \
                 hand, once nothing uses them."
            ),
        ));
    }
}
