//! Planning a version, and warning before a live value is superseded.

use super::apply;
use super::decide::{Comparison, Consent, Edit, Live, Step, decide};
use super::model::{FORMS, ONE_VALUE, OnExternalChange, Source, Stages, Version};
use super::relabel::Relabelling;
use crate::aws::Cx;
use crate::secretsmanager::handle::Handle;
use crate::secretsmanager::labels::{CURRENT, PREVIOUS};
use crate::secretsmanager::secret_id;
use crate::tfplugin::{Diagnostic, Plan, Result};

pub async fn plan(cx: &Cx, plan: &mut Plan<Version>) -> Result<()> {
    plan_write_only_flag(plan);
    if let Some(prior) = plan.prior.clone().filter(|_| plan.replacing().is_empty()) {
        return plan_update(cx, plan, &prior);
    }
    require_value(plan)?;
    plan_managed_stages(plan, plan.config.get(Version::version_stages));
    warn_if_taken(cx, plan).await;
    Ok(())
}

fn plan_update(cx: &Cx, plan: &mut Plan<Version>, prior: &Version) -> Result<()> {
    let promotion = plan_labels(plan, prior);
    let (planned, undecided) = (as_applied(plan), is_undecided(plan));
    let edit = if undecided {
        Edit::Uncertain(Comparison::Unread)
    } else {
        Edit::between(prior, &planned, prior.is_imported(cx))
    };
    let step = decide(edit, Live::in_state(prior, &planned), Consent::to_update(&planned));
    if (edit, step) == (Edit::Unstated, Step::Refuse) {
        let detail = "Another version holds AWSCURRENT, and `on_external_change = \"restore\"` has no value to put back. Configure \
                      the value, or import the live version, or remove that argument.";
        return Err(Diagnostic::error("There is no value to restore", detail).at(Version::on_external_change));
    }
    let may_write = !matches!(step, Step::Nothing | Step::Record);
    // No value comes from a configuration that an import generated, nor through `ignore_changes` on a
    // write-only one. None is needed until something is to be written.
    let drops_value = planned.source() == Source::Absent && prior.source() != Source::Absent;
    if may_write || drops_value {
        require_value(plan)?;
    }

    if may_write {
        plan_new_version(plan, prior, undecided || planned.value().is_none());
    } else if !plan.changes(Version::version_stages) {
        plan.set(Version::managed_stages, &prior.managed_stages);
    }
    if may_write || promotion != Promotion::No {
        plan.set_unknown(Version::is_current);
        plan.set_unknown(Version::current_version_id);
    }

    if step == Step::Record {
        cx.warn(Diagnostic::warning(
            "The configured value is not written",
            "This version was imported, so the live value stays, and the configured one is only recorded. To write a \
             value, change it (or its `_version`) after this apply.",
        ));
    }
    let writes_current = may_write && planned.stages_to_write().contains(CURRENT);
    let is_imported = prior.is_imported(cx);
    let live_is_foreign = prior.is_current == Some(false) || (is_imported && may_write);
    let promotes = match promotion {
        Promotion::LabelsUnknown => {
            Relabelling::between(prior, &[CURRENT.to_owned()].into()).attach.contains(CURRENT)
        }
        known => known == Promotion::Yes,
    };
    if (writes_current || promotes) && live_is_foreign {
        cx.warn(superseding(prior, &planned, step, is_imported && !may_write));
    }
    Ok(())
}

fn require_value(plan: &Plan<Version>) -> Result<()> {
    if FORMS.into_iter().any(|form| !plan.config.lacks(form)) {
        return Ok(());
    }
    Err(Diagnostic::error("The secret's value is missing", ONE_VALUE).and(
        "If `ignore_changes` lists a write-only value, take it out: it hides the value from the provider.",
    ))
}

fn plan_write_only_flag(plan: &mut Plan<Version>) {
    let (flag, form) = (Version::has_secret_string_wo, Version::secret_string_wo);
    let before = plan.before(flag).flatten();
    let has_rival = FORMS.into_iter().any(|other| other.name() != form.name() && !plan.config.lacks(other));
    if plan.config.has(form)
        || (!plan.config.lacks(form) && plan.config.has(Version::secret_string_wo_version))
    {
        plan.set(flag, &Some(true));
    } else if before == Some(true) && !has_rival {
        // The value is unknown or hidden, and nothing has taken its place.
    } else if plan.config.lacks(form) {
        plan.set(flag, &before.filter(|was_set| !was_set));
    } else {
        plan.set_unknown(flag);
    }
}

/// Whether the version that the state has is given AWSCURRENT.
#[derive(PartialEq, Eq)]
enum Promotion {
    No,
    Yes,
    LabelsUnknown,
}

fn plan_labels(plan: &mut Plan<Version>, prior: &Version) -> Promotion {
    let unmanaged = prior.managed_stages.is_none();
    // `ignore_changes` hands us the labels that the version holds as if they were configured, and a new
    // version must not be written under AWSPREVIOUS for that.
    let is_echo = |asked: &Stages| unmanaged && *asked == prior.version_stages && asked.contains(PREVIOUS);
    let asked = plan
        .config
        .get(Version::version_stages)
        .map(|asked| if is_echo(&asked) { Stages::new() } else { asked });
    plan_managed_stages(plan, asked.clone());
    let Some(asked) = asked else { return Promotion::LabelsUnknown };
    let relabelling = Relabelling::between(prior, &asked);
    // Labels that were never ours to manage differ from the configured ones after a rotation, and that is no change.
    if asked.is_empty() || (unmanaged && relabelling.is_empty()) {
        plan.keep_prior(Version::version_stages);
    }
    if relabelling.attach.contains(CURRENT) { Promotion::Yes } else { Promotion::No }
}

/// `asked` is `None` while the labels are unknown.
fn plan_managed_stages(plan: &mut Plan<Version>, asked: Option<Stages>) {
    match asked {
        Some(asked) => plan.set(Version::managed_stages, &Some(asked).filter(|asked| !asked.is_empty())),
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
fn is_undecided(plan: &Plan<Version>) -> bool {
    let deciding = [
        Version::secret_string.name(),
        Version::secret_binary.name(),
        Version::secret_string_wo_version.name(),
        Version::secret_binary_wo_version.name(),
        Version::has_secret_string_wo.name(),
        Version::on_external_change.name(),
    ];
    plan.planned.unknown().iter().any(|name| deciding.contains(name))
}

/// The resource as apply will see it, with unknowns read as null.
fn as_applied(plan: &Plan<Version>) -> Version {
    let Version { secret_string_wo, secret_binary_wo, .. } = plan.config.known_part();
    Version { secret_string_wo, secret_binary_wo, ..plan.planned.known_part() }
}

fn superseding(prior: &Version, planned: &Version, step: Step, promotes_import: bool) -> Diagnostic {
    let live = prior.current_version_id.as_deref().unwrap_or_default();
    let outcome = match (planned.on_external_change, step) {
        _ if promotes_import => {
            "Applying makes the imported version current instead, and that need not hold the configured value. To keep \
             the live value, undo the change. To write the configured one, change it (or its `_version`) once it is \
             recorded."
        }
        (OnExternalChange::Restore, _) => {
            "With `on_external_change = \"restore\"`, applying makes the configured value current again."
        }
        (_, Step::CompareOwn) => {
            "If the configured value turns out to have changed, applying makes it current instead."
        }
        _ => "Applying makes the configured value current instead. To keep the live value, undo the change.",
    };
    Diagnostic::warning(
        secret_id::summary("This plan supersedes a value that was written elsewhere", &prior.secret_id),
        format!("Its live version is {live}, which this resource did not write. {outcome}"),
    )
}

/// Only a courtesy: apply decides, so nothing that fails here is an error.
async fn warn_if_taken(cx: &Cx, plan: &Plan<Version>) {
    let planned = as_applied(plan);
    if planned.secret_id.is_empty() || !planned.stages_to_write().contains(CURRENT) {
        return;
    }
    let Ok(secret) = Handle::open(cx, &planned.secret_id, &planned.place.region).await else { return };
    let Ok(labels) = secret.labels().await else { return };
    let situation = (Edit::New, Live::in_aws(&labels, &planned), Consent::None);
    if apply::settle(&secret, situation, &planned, labels.current(), None).await == Ok(Step::Refuse) {
        let summary = format!("Secret {:?} has a value already", planned.secret_id);
        cx.warn(if planned.overwrite_existing {
            let detail =
                "Applying makes the configured value current instead, since `overwrite_existing` is set.";
            Diagnostic::warning(summary, detail)
        } else {
            apply::not_overwritten_unasked(&planned).into_warning(summary).and(
                "To change a value that Terraform wrote, use no `-replace`: the change is made in place.",
            )
        });
    }
}
