//! Planning a version. An edit that apply would refuse is refused here already.

use super::model::{FORMS, ONE_VALUE, Version};
use super::relabel::{Promotion, Relabelling};
use crate::aws::Cx;
use crate::secretsmanager::handle::Handle;
use crate::secretsmanager::labels::{CURRENT, PREVIOUS, Stages};
use crate::secretsmanager::lineage;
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
        warn_if_taken(cx, plan).await;
    }
    Ok(())
}

async fn plan_update(cx: &Cx, plan: &mut Plan<Version>, prior: &Version) -> Result<()> {
    let promotes = plan_labels(plan, prior);
    let (planned, undecided) = (as_applied(plan), is_undecided(plan));
    let edit = if undecided { Edit::Uncertain } else { prior.edit_to(cx, &planned) };
    let may_write = prior.may_write(&planned, edit);
    // No value comes from a configuration that an import generated, nor through `ignore_changes` on a
    // write-only one. None is needed until something is to be written.
    let drops_value = planned.source() == Source::Absent && prior.source() != Source::Absent;
    if edit != Edit::Unchanged || drops_value {
        require_value(plan)?;
    } else if let (true, Err(missing)) = (may_write, require_value(plan)) {
        // Nobody has edited anything, so an error here would stop a `destroy`. Apply fails instead.
        cx.warn(missing.into_warning("There is no value to restore"));
    }

    if edit != Edit::Unchanged && planned.asks_for_current() {
        lineage::note_rewrite(cx, &prior.secret_arn);
    }
    if may_write {
        plan_new_version(plan, prior, undecided || planned.value().is_none());
    } else if !plan.changes(Version::version_stages) {
        plan.set(Version::managed_stages, &prior.managed_stages);
    }
    if may_write || promotes != Some(false) {
        plan.set_unknown(Version::is_current);
        plan.set_unknown(Version::current_version_id);
    }
    match plan.config.get(Version::generate) {
        Some(Some(_)) => {
            plan.set(Version::generation, &Some(next_generation(prior.generation, edit == Edit::NewVersion)));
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
    if undecided || !can_tell_consent(cx, plan) {
        return Ok(());
    }
    match refusal(cx, prior, &planned, edit, promotes == Some(true)).await {
        Some(refusal) => Err(value::refused_at_plan(refusal)),
        None => Ok(()),
    }
}

fn is_only_recorded(before: &Source, after: &Source) -> bool {
    match (before, after) {
        (Source::Absent, Source::Plain(_) | Source::WriteOnly { .. }) => true,
        (Source::WriteOnly { counter: None, .. }, Source::WriteOnly { counter, .. }) => counter.is_some(),
        (Source::Generated(old), Source::Generated(new)) => old.version.is_none() && new.version.is_some(),
        _ => false,
    }
}

fn can_tell_consent(cx: &Cx, plan: &Plan<Version>) -> bool {
    cx.provider.safeguards.is_some()
        && plan.planned.get(Version::overwrite_existing).is_some()
        && plan.config.get(Version::version_stages).is_some()
        && plan.config.get(Version::secret_id).is_some()
}

/// Makes no call while the live value is the resource's own.
async fn refusal(
    cx: &Cx,
    prior: &Version,
    planned: &Version,
    edit: Edit,
    promotes: bool,
) -> Option<Diagnostic> {
    let is_own = prior.is_current == Some(true) && !prior.is_imported(cx) && prior.generate.is_none();
    let is_edited = matches!(edit, Edit::Changed | Edit::Uncertain) && planned.value().is_some();
    if is_own || planned.restores() || !planned.asks_for_current() || !(is_edited || promotes) {
        return None;
    }
    let secret = Handle::of(cx, prior).await.ok()?;
    let store = planned.store(&secret, Some(&prior.version_id));
    match edit.resolve(&store, &prior.version_id, planned.value().as_ref()).await.ok()? {
        Edit::Changed if is_edited => {
            value::preview(&store, &mut prior.to_update(cx, planned, Edit::Changed)).await
        }
        Edit::Unchanged if promotes => value::preview(&store, &mut Promotion { prior, planned }).await,
        _ => None,
    }
}

fn require_value(plan: &Plan<Version>) -> Result<()> {
    if FORMS.into_iter().any(|form| !plan.config.lacks(form)) || !plan.config.lacks(Version::generate) {
        return Ok(());
    }
    Err(Diagnostic::error("The secret's value is missing", ONE_VALUE).and(
        "If `ignore_changes` lists a write-only value, take it out: it hides the value from the provider.",
    ))
}

fn plan_write_only_flag(plan: &mut Plan<Version>) {
    let (flag, form) = (Version::has_secret_string_wo, Version::secret_string_wo);
    let before = plan.before(flag).flatten();
    let has_rival = FORMS.into_iter().any(|other| other.name() != form.name() && !plan.config.lacks(other))
        || !plan.config.lacks(Version::generate);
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

/// Returns whether the version that the state has is given AWSCURRENT; `None` while the labels are unknown.
fn plan_labels(plan: &mut Plan<Version>, prior: &Version) -> Option<bool> {
    let unmanaged = prior.managed_stages.is_none();
    // `ignore_changes` hands us the labels that the version holds as if they were configured, and a new
    // version must not be written under AWSPREVIOUS for that.
    let is_echo = |asked: &Stages| unmanaged && *asked == prior.version_stages && asked.contains(PREVIOUS);
    let asked = plan
        .config
        .get(Version::version_stages)
        .map(|asked| if is_echo(&asked) { Stages::new() } else { asked });
    plan_managed_stages(plan, asked.clone());
    let asked = asked?;
    let relabelling = Relabelling::between(prior, &asked);
    // Labels that were never ours to manage differ from the configured ones after a rotation, and that is no change.
    if asked.is_empty() || (unmanaged && relabelling.is_empty()) {
        plan.keep_prior(Version::version_stages);
    }
    Some(relabelling.attach.contains(CURRENT))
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
        Version::generate.name(),
    ];
    plan.planned.unknown().iter().any(|name| deciding.contains(name))
}

/// The resource as apply will see it, with unknowns read as null.
fn as_applied(plan: &Plan<Version>) -> Version {
    let Version { secret_string_wo, secret_binary_wo, .. } = plan.config.known_part();
    Version { secret_string_wo, secret_binary_wo, ..plan.planned.known_part() }
}

/// Only a warning: after a `destroy` that has stopped half way, the next one starts by planning this create.
async fn warn_if_taken(cx: &Cx, plan: &Plan<Version>) {
    let planned = as_applied(plan);
    if planned.secret_id.is_empty() || !planned.asks_for_current() || !can_tell_consent(cx, plan) {
        return;
    }
    let Ok(secret) = Handle::open(cx, &planned.secret_id, &planned.place.region).await else { return };
    // A secret that is yet to be made is not worth waiting for.
    if !secret.labels().await.is_ok_and(|labels| labels.current().is_some()) {
        return;
    }
    if let Some(refusal) = value::preview(&planned.store(&secret, None), &mut planned.to_create()).await {
        cx.warn(
            refusal.into_warning(format!("Secret {:?} has a value already", planned.secret_id)).and(
                "To change a value that Terraform wrote, use no `-replace`: the change is made in place.",
            ),
        );
    }
}
