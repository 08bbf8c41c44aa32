//! Planning a version.
//!
//! A plan works out the same [`Edit`] and label changes as apply, and marks as unknown whatever a write may change. If
//! the edit could replace someone else's value, it previews the write, so that a refusal comes at plan time.

use super::apply::{LabelChanges, MakeCurrent};
use super::{ONE_VALUE, VALUE_ARGUMENTS, Version};
use crate::aws::Cx;
use crate::secretsmanager::handle::Handle;
use crate::secretsmanager::labels::{CURRENT, LabelSet, PREVIOUS};
use crate::secretsmanager::this_run;
use crate::tfplugin::{Diagnostic, Plan, Result};
use crate::value::{self, Edit, Source, next_generation};

pub async fn plan(cx: &Cx, plan: &mut Plan<Version>) -> Result<()> {
    plan_write_only_flag(plan);
    if let Some(prior) = plan.prior.clone().filter(|_| plan.replacing().is_empty()) {
        return plan_update(cx, plan, &prior).await;
    }
    require_value(plan)?;
    plan_managed_stages(plan, plan.config.get(Version::version_stages));
    if plan.config.has(Version::generate) {
        plan.set(Version::generation, &Some(1));
    } else if plan.config.lacks(Version::generate) {
        plan.set(Version::generation, &None);
        warn_if_has_value(cx, plan).await;
    }
    Ok(())
}

async fn plan_update(cx: &Cx, plan: &mut Plan<Version>, prior: &Version) -> Result<()> {
    let makes_current = plan_labels(plan, prior);
    let (planned, is_unknown) = (planned_with_write_only(plan), has_unknown_input(plan));
    let edit = if is_unknown { Edit::Uncertain } else { prior.edit_to(cx, &planned) };
    let may_write = prior.may_write(&planned, edit);
    // The value is missing from a configuration that an import generated, and when `ignore_changes` hides a write-only
    // one. That is an error only once something has to be written.
    let drops_value = planned.source() == Source::Absent && prior.source() != Source::Absent;
    if edit != Edit::Unchanged || drops_value {
        require_value(plan)?;
    } else if let (true, Err(missing)) = (may_write, require_value(plan)) {
        // An error here would stop a `destroy` of an unchanged configuration. So this warns, and apply fails.
        cx.warn(missing.into_warning("There is no value to restore"));
    }

    if edit != Edit::Unchanged && planned.asks_for_current() {
        this_run::note_whole_value_planned(cx, &prior.secret_arn);
    }
    if may_write {
        let has_value = planned.value().is_some() || planned.generate.is_some();
        plan_new_version(plan, prior, is_unknown || !has_value);
    } else if !plan.changes(Version::version_stages) {
        plan.set(Version::managed_stages, &prior.managed_stages);
    }
    if may_write || makes_current != Some(false) {
        plan.set_unknown(Version::is_current);
        plan.set_unknown(Version::current_version_id);
    }
    match plan.config.get(Version::generate) {
        Some(Some(_)) => {
            plan.set(
                Version::generation,
                &Some(next_generation(prior.generation, edit == Edit::CounterChanged)),
            );
        }
        Some(None) => {}
        None => plan.set_unknown(Version::generation),
    }

    if !may_write && is_only_recorded(&prior.source(), &planned.source()) {
        cx.warn(Diagnostic::warning(
            "The configured value is not written",
            "The live value stays: an import asks for no write, and neither does a `_version` that is set for the first \
             time. To write a value, change that number after this apply.",
        ));
    }
    if is_unknown || !is_consent_known(cx, plan) {
        return Ok(());
    }
    match preview_refusal(cx, prior, &planned, edit, makes_current == Some(true)).await {
        Some(refusal) => Err(value::refused_at_plan(refusal)),
        None => Ok(()),
    }
}

/// Whether the state gains a value or a counter without a write, which the user may not expect.
fn is_only_recorded(before: &Source, after: &Source) -> bool {
    match (before, after) {
        (Source::Absent, Source::Plain(_) | Source::WriteOnly { .. }) => true,
        (Source::WriteOnly { counter: None, .. }, Source::WriteOnly { counter, .. }) => counter.is_some(),
        (Source::Generated(old), Source::Generated(new)) => old.version.is_none() && new.version.is_some(),
        _ => false,
    }
}

/// Whether everything that can permit an overwrite is known at plan time.
fn is_consent_known(cx: &Cx, plan: &Plan<Version>) -> bool {
    cx.provider.safeguards.is_some()
        && plan.planned.get(Version::overwrite_existing).is_some()
        && plan.config.get(Version::version_stages).is_some()
        && plan.config.get(Version::secret_id).is_some()
}

/// The refusal that apply would end with. It makes no call while the live value is the resource's own.
async fn preview_refusal(
    cx: &Cx,
    prior: &Version,
    planned: &Version,
    edit: Edit,
    makes_current: bool,
) -> Option<Diagnostic> {
    let is_own = prior.is_current == Some(true) && !prior.is_imported(cx) && prior.generate.is_none();
    let is_edited = matches!(edit, Edit::Changed | Edit::Uncertain) && planned.value().is_some();
    if is_own || planned.restores() || !planned.asks_for_current() || !(is_edited || makes_current) {
        return None;
    }
    let secret = Handle::of(cx, prior).await.ok()?;
    let store = planned.store(&secret, Some(&prior.version_id));
    match edit.resolve(&store, &prior.version_id, planned.value().as_ref()).await.ok()? {
        Edit::Changed if is_edited => {
            value::preview(&store, &mut prior.change_for_update(cx, planned, Edit::Changed)).await
        }
        Edit::Unchanged if makes_current => {
            value::preview(&store, &mut MakeCurrent { prior, planned, is_plan: true }).await
        }
        _ => None,
    }
}

fn require_value(plan: &Plan<Version>) -> Result<()> {
    if VALUE_ARGUMENTS.into_iter().any(|argument| !plan.config.lacks(argument))
        || !plan.config.lacks(Version::generate)
    {
        return Ok(());
    }
    Err(Diagnostic::error("The secret's value is missing", ONE_VALUE).and(
        "If `ignore_changes` lists a write-only value, take it out: it hides the value from the provider.",
    ))
}

fn plan_write_only_flag(plan: &mut Plan<Version>) {
    let (flag, argument) = (Version::has_secret_string_wo, Version::secret_string_wo);
    let before = plan.before(flag).flatten();
    let has_other_value =
        VALUE_ARGUMENTS.into_iter().any(|other| other.name() != argument.name() && !plan.config.lacks(other))
            || !plan.config.lacks(Version::generate);
    if plan.config.has(argument)
        || (!plan.config.lacks(argument) && plan.config.has(Version::secret_string_wo_version))
    {
        plan.set(flag, &Some(true));
    } else if before == Some(true) && !has_other_value {
        // The value is unknown or hidden by `ignore_changes`, and no other argument is set, so the flag stays.
    } else if plan.config.lacks(argument) {
        plan.set(flag, &before.filter(|was_set| !was_set));
    } else {
        plan.set_unknown(flag);
    }
}

/// Returns whether the version that the state has is given AWSCURRENT; `None` while the labels are unknown.
fn plan_labels(plan: &mut Plan<Version>, prior: &Version) -> Option<bool> {
    let unmanaged = prior.managed_stages.is_none();
    // With `ignore_changes`, core passes the version's present labels as if they were configured. A new version must
    // not get AWSPREVIOUS because of that.
    let is_from_ignore_changes = |configured: &LabelSet| {
        unmanaged && *configured == prior.version_stages && configured.contains(PREVIOUS)
    };
    let configured = plan
        .config
        .get(Version::version_stages)
        .map(|configured| if is_from_ignore_changes(&configured) { LabelSet::new() } else { configured });
    plan_managed_stages(plan, configured.clone());
    let configured = configured?;
    let label_changes = LabelChanges::between(prior, &configured);
    // Unmanaged labels differ from the configured ones after a rotation, which is not a change.
    if configured.is_empty() || (unmanaged && label_changes.is_empty()) {
        plan.keep_prior(Version::version_stages);
    }
    Some(label_changes.attach.contains(CURRENT))
}

/// `configured` is `None` while the labels are unknown.
fn plan_managed_stages(plan: &mut Plan<Version>, configured: Option<LabelSet>) {
    match configured {
        Some(configured) => {
            plan.set(Version::managed_stages, &Some(configured).filter(|configured| !configured.is_empty()))
        }
        None => plan.set_unknown(Version::managed_stages),
    }
}

fn plan_new_version(plan: &mut Plan<Version>, prior: &Version, value_is_unknown: bool) {
    plan.set_unknown(Version::id);
    plan.set_unknown(Version::version_id);
    if prior.arn != prior.secret_arn {
        plan.set_unknown(Version::arn);
    }
    if plan.config.lacks(Version::version_stages) {
        plan.set_unknown(Version::version_stages);
    }
    // What is unknown now may turn out to be no change, and the plan at apply must agree with this one.
    if value_is_unknown {
        plan.set_unknown(Version::managed_stages);
    }
}

/// Whether anything that decides on a write is unknown.
fn has_unknown_input(plan: &Plan<Version>) -> bool {
    let deciding = [
        Version::secret_string.name(),
        Version::secret_binary.name(),
        Version::secret_string_wo_version.name(),
        Version::secret_binary_wo_version.name(),
        Version::has_secret_string_wo.name(),
        Version::on_external_change.name(),
        Version::generate.name(),
    ];
    plan.planned.unknown().iter().any(|name| deciding.contains(name))
}

/// The planned resource with its write-only values, and with null for what is unknown.
fn planned_with_write_only(plan: &Plan<Version>) -> Version {
    let Version { secret_string_wo, secret_binary_wo, .. } = plan.config.known_part();
    Version { secret_string_wo, secret_binary_wo, ..plan.planned.known_part() }
}

/// This only warns, because after a `destroy` that stopped half way, the next one starts by planning this create.
async fn warn_if_has_value(cx: &Cx, plan: &Plan<Version>) {
    let planned = planned_with_write_only(plan);
    if planned.secret_id.is_empty() || !planned.asks_for_current() || !is_consent_known(cx, plan) {
        return;
    }
    let Ok(secret) = Handle::open(cx, &planned.secret_id, &planned.location.region).await else { return };
    // A secret that is yet to be made is not worth waiting for.
    if !secret.labels().await.is_ok_and(|labels| labels.current().is_some()) {
        return;
    }
    if let Some(refusal) =
        value::preview(&planned.store(&secret, None), &mut planned.change_for_create()).await
    {
        cx.warn(
            refusal.into_warning(format!("Secret {:?} has a value already", planned.secret_id)).and(
                "To change a value that Terraform wrote, edit it and apply without `-replace`: the change is made in place.",
            ),
        );
    }
}
