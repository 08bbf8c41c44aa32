//! Planning fields.
//!
//! It works out `field_names` and `generation`, and marks the version ids as unknown if apply may write. It makes no
//! call, because apply keeps someone else's value where it may not replace it, so there is no refusal to preview.

use super::apply::{adds_generated_member, generated_edits};
use super::{Fields, ONE_FORM};
use crate::aws::Cx;
use crate::secretsmanager::this_run;
use crate::tfplugin::{Diagnostic, Plan, Result};
use crate::value::{MemberEdit, Names, is_counter_changed, next_generation};

pub fn plan(cx: &Cx, plan: &mut Plan<Fields>) -> Result<()> {
    let prior = plan.prior.clone().filter(|_| plan.replacing().is_empty());
    let configured = plan.config.known_part();
    let names = plan_names(plan, prior.as_ref(), &configured)?;
    let Some(prior) = prior else {
        match plan.config.get(Fields::generate) {
            _ if !configured.generate.is_empty() => plan.set(Fields::generation, &Some(1)),
            Some(_) => plan.set(Fields::generation, &None),
            None => {}
        }
        return Ok(());
    };

    let makes_password =
        generated_edits(&prior, &configured).into_values().any(|edit| edit != MemberEdit::Unchanged);
    // A version in this plan may replace the whole value. Only apply knows whether it does, and so whether new
    // passwords are needed. The number of a first or a requested password does not depend on that.
    let replaces_whole_value = this_run::replaces_whole_value(cx, &prior.id);
    match plan.config.get(Fields::generate) {
        Some(blocks) if blocks.is_empty() => {}
        Some(_) if !replaces_whole_value || makes_password || prior.generation.is_none() => {
            plan.set(Fields::generation, &Some(next_generation(prior.generation, makes_password)))
        }
        _ => plan.set_unknown(Fields::generation),
    }
    let counter = plan.config.get(Fields::fields_wo_version);
    if names.is_none_or(|names| names != prior.field_names || !prior.added_fields.is_subset(&names))
        || plan.changes(Fields::fields)
        || plan.changes(Fields::settings)
        || counter.is_none_or(|counter| is_counter_changed(prior.fields_wo_version, counter))
        || makes_password
        || replaces_whole_value
        || adds_generated_member(&prior, &configured)
    {
        plan.set_unknown(Fields::added_fields);
        plan.set_unknown(Fields::current_version_id);
        plan.set_unknown(Fields::written_version_id);
    }
    let is_first_number = prior.fields_wo_version.is_none() && configured.fields_wo_version.is_some();
    if plan.config.has(Fields::fields_wo) && (prior.is_imported(cx) || is_first_number) {
        cx.warn(Diagnostic::warning(
            "The configured values are not written",
            "Each member of `fields_wo` that the secret has keeps its value: an import asks for no write, and neither does \
             a `fields_wo_version` that is set for the first time. To write them all, change it after this apply.",
        ));
    }
    Ok(())
}

/// Plans `field_names`, and returns them if they are known.
fn plan_names(plan: &mut Plan<Fields>, prior: Option<&Fields>, configured: &Fields) -> Result<Option<Names>> {
    let config = &plan.config;
    let generate = config.get(Fields::generate);
    let mut names = Names::from_iter(configured.configured().into_keys());
    names.extend(configured.recipes().into_keys().cloned());
    if config.lacks(Fields::fields) && config.lacks(Fields::fields_wo) {
        // Both are missing from a configuration that an import generated, and when `ignore_changes` hides `fields_wo`.
        let has_others = !config.lacks(Fields::settings) || generate.as_ref().is_none_or(|it| !it.is_empty());
        let stays = !plan.changes(Fields::fields)
            && !plan.changes(Fields::fields_wo_version)
            && (has_others || !plan.changes(Fields::settings));
        match prior {
            Some(prior) if stays => {
                let (settings, recipes) = (prior.setting_values(), prior.recipes());
                let is_hidden = |name: &&String| !settings.contains_key(*name) && !recipes.contains_key(name);
                names.extend(prior.field_names.iter().filter(is_hidden).cloned());
            }
            _ if has_others && !config.has(Fields::fields_wo_version) => {}
            _ => return Err(Diagnostic::error("The fields are missing", ONE_FORM)),
        }
    }
    let is_known = generate.is_some()
        && config.get(Fields::fields).is_some()
        && config.get(Fields::fields_wo).is_some()
        && config.get(Fields::settings).is_some();
    if is_known {
        plan.set(Fields::field_names, &names);
    } else {
        plan.set_unknown(Fields::field_names);
    }
    Ok(is_known.then_some(names))
}
