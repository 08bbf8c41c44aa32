//! Planning a version, and warning before a live value is superseded.

use super::apply::{self, Live};
use super::change::{Change, Relabelling, Source};
use super::{OnExternalChange, Stages, Version};
use crate::aws::Cx;
use crate::secretsmanager::labels::{CURRENT, PREVIOUS};
use crate::secretsmanager::secret_id;
use crate::tfplugin::{Diagnostic, Plan, Result};

pub const ONE_VALUE: &str =
    "Set exactly one of `secret_string`, `secret_binary`, `secret_string_wo` and `secret_binary_wo`.";

pub async fn plan(cx: &Cx, plan: &mut Plan<Version>) -> Result<()> {
    secret_id::plan(cx, plan, Version::region, Version::secret_id, Version::secret_arn).await?;
    plan_write_only_flag(plan);
    let forms = [
        Version::secret_string,
        Version::secret_binary,
        Version::secret_string_wo,
        Version::secret_binary_wo,
    ];
    // A configuration that was generated from an import has no value, and needs none.
    let needs_value = plan.prior.as_ref().is_none_or(|prior| prior.source() != Source::Unrecorded);
    if needs_value && forms.into_iter().all(|form| plan.config.lacks(form)) {
        return Err(Diagnostic::error("The secret's value is missing", ONE_VALUE));
    }
    match plan.prior.clone().filter(|_| plan.replacing().is_empty()) {
        Some(prior) => plan_update(cx, plan, &prior),
        None => {
            plan_managed_stages(plan, &Stages::new());
            warn_if_taken(cx, plan).await;
        }
    }
    Ok(())
}

fn plan_write_only_flag(plan: &mut Plan<Version>) {
    let flag = Version::has_secret_string_wo;
    if plan.config.lacks(Version::secret_string_wo) {
        plan.set(flag, &plan.before(flag).flatten().filter(|was_set| !was_set));
    } else if plan.config.has(Version::secret_string_wo) || plan.config.has(Version::secret_string_wo_version)
    {
        plan.set(flag, &Some(true));
    } else {
        plan.set_unknown(flag);
    }
}

/// The labels that are asked for: `None` while they are unknown, and empty if none are.
///
/// `ignore_changes` hands us the labels that the version `held` as if they were configured, and a new
/// version must not be written under AWSPREVIOUS for that.
fn asked_stages(plan: &Plan<Version>, held: &Stages) -> Option<Stages> {
    let mut asked = plan.config.get(Version::version_stages)?;
    asked.retain(|label| label != PREVIOUS || !held.contains(PREVIOUS));
    Some(asked)
}

fn plan_managed_stages(plan: &mut Plan<Version>, held: &Stages) {
    match asked_stages(plan, held) {
        Some(asked) => plan.set(Version::managed_stages, &Some(asked).filter(|asked| !asked.is_empty())),
        None => plan.set_unknown(Version::managed_stages),
    }
}

/// The resource as apply will see it, with unknowns read as null.
fn as_applied(plan: &Plan<Version>) -> Version {
    let Version { secret_string_wo, secret_binary_wo, .. } = plan.config.known_part();
    Version { secret_string_wo, secret_binary_wo, ..plan.planned.known_part() }
}

fn plan_update(cx: &Cx, plan: &mut Plan<Version>, prior: &Version) {
    let held = if prior.managed_stages.is_none() { prior.version_stages.clone() } else { Stages::new() };
    let asked = asked_stages(plan, &held);
    let relabelling =
        asked.as_ref().filter(|asked| !asked.is_empty()).map(|asked| Relabelling::between(prior, asked));
    // Labels that were never ours to manage differ from the configured ones after a rotation, and that is no change.
    if asked.as_ref().is_some_and(Stages::is_empty)
        || (prior.managed_stages.is_none() && relabelling.as_ref().is_some_and(Relabelling::is_empty))
    {
        plan.keep_prior(Version::version_stages);
    }
    let relabels = plan.changes(Version::version_stages);
    plan_managed_stages(plan, &held);

    let deciding = [
        Version::secret_string.name(),
        Version::secret_binary.name(),
        Version::secret_string_wo_version.name(),
        Version::secret_binary_wo_version.name(),
        Version::has_secret_string_wo.name(),
        Version::on_external_change.name(),
    ];
    let undecided = plan.planned.unknown().iter().any(|name| deciding.contains(name));
    let planned = as_applied(plan);
    let change = if undecided { Change::WriteIfDifferent } else { Change::between(prior, &planned) };
    let may_write = matches!(change, Change::Write | Change::WriteIfDifferent);
    let promotes = asked.is_none() || relabelling.is_some_and(|it| it.attach.contains(CURRENT));

    if may_write {
        for field in [Version::id, Version::version_id] {
            plan.set_unknown(field);
        }
        if prior.arn != prior.secret_arn {
            plan.set_unknown(Version::arn);
        }
        if plan.config.lacks(Version::version_stages) {
            plan.set_unknown(Version::version_stages);
        }
    }
    if may_write || promotes {
        plan.set_unknown(Version::is_current);
        plan.set_unknown(Version::current_version_id);
    }
    // What is unknown now may turn out to be no change, and the plan at apply must agree with this one.
    let value_is_unknown = undecided || planned.value().is_none();
    if may_write && value_is_unknown {
        plan.set_unknown(Version::managed_stages);
    } else if !may_write && !relabels {
        plan.set(Version::managed_stages, &prior.managed_stages);
    }

    if change == Change::Record {
        cx.warn(Diagnostic::warning(
            "The configured value is not written",
            "This version was imported, so the live value stays, and the configured one is only recorded. To write a \
             value, change it (or its `_version`) after this apply.",
        ));
    }
    let takes_current =
        (may_write && planned.stages_to_write().contains(CURRENT)) || (promotes && asked.is_some());
    if takes_current && prior.is_current == Some(false) {
        cx.warn(superseding(prior, &planned, change));
    }
}

fn superseding(prior: &Version, planned: &Version, change: Change) -> Diagnostic {
    let live = prior.current_version_id.as_deref().unwrap_or_default();
    let outcome = match (planned.on_external_change, change) {
        (OnExternalChange::Restore, _) => {
            "With `on_external_change = \"restore\"`, applying makes the configured value current again."
        }
        (_, Change::WriteIfDifferent) => {
            "If the configured value turns out to have changed, applying makes it current instead."
        }
        _ => "Applying makes the configured value current instead. To keep the live value, undo the change.",
    };
    Diagnostic::warning(
        "This plan supersedes a value that was written elsewhere",
        format!(
            "The live version of {:?} is {live}, which this resource did not write. {outcome}",
            prior.secret_id
        ),
    )
}

/// Only a courtesy: apply decides, so nothing that fails here is an error.
async fn warn_if_taken(cx: &Cx, plan: &Plan<Version>) {
    let planned = Version { secret_arn: String::new(), arn: String::new(), ..as_applied(plan) };
    if planned.secret_id.is_empty() || !planned.stages_to_write().contains(CURRENT) {
        return;
    }
    let Ok(secret) = planned.open(cx).await else { return };
    let Ok(labels) = secret.labels().await else { return };
    if let Ok(Live::Different | Live::Unreadable) =
        apply::compare(&secret, labels.current(), planned.value().as_ref()).await
    {
        cx.warn(if planned.overwrite_existing {
            let detail =
                "Applying makes the configured value current instead, since `overwrite_existing` is set.";
            Diagnostic::warning(format!("Secret {:?} has a value already", planned.secret_id), detail)
        } else {
            apply::refusal_to_overwrite(&planned)
                .into_warning(format!("Secret {:?} has a value already", planned.secret_id))
        });
    }
}
