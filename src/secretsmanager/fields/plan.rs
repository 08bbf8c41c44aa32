//! Planning fields, and warning before a write-only value takes the place of someone else's.

use super::decide::{Edit, Step};
use super::members::Members;
use super::model::{Fields, Names, ONE_FORM};
use super::survey::{Finding, Survey};
use crate::aws::Cx;
use crate::secretsmanager::handle::{Handle, Which};
use crate::secretsmanager::labels::CURRENT;
use crate::secretsmanager::{lineage, secret_id};
use crate::tfplugin::{Diagnostic, Plan, Result};

pub async fn plan(cx: &Cx, plan: &mut Plan<Fields>) -> Result<()> {
    let config = &plan.config;
    let mut names: Names = config.known_part().configured().into_keys().collect();
    let is_known = config.get(Fields::fields).is_some()
        && config.get(Fields::fields_wo).is_some()
        && config.get(Fields::settings).is_some();
    if config.lacks(Fields::fields) && config.lacks(Fields::fields_wo) {
        // None come from a configuration that an import generated, nor through `ignore_changes` on `fields_wo`.
        let stays = !plan.changes(Fields::fields) && !plan.changes(Fields::fields_wo_version);
        let missing = Diagnostic::error("The fields are missing", ONE_FORM);
        if config.lacks(Fields::settings) {
            return if plan.prior.is_some() && stays && !plan.changes(Fields::settings) {
                Ok(())
            } else {
                Err(missing)
            };
        }
        match &plan.prior {
            Some(prior) if stays && plan.replacing().is_empty() => {
                let settings = prior.setting_values();
                names.extend(prior.field_names.iter().filter(|name| !settings.contains_key(*name)).cloned());
            }
            _ if config.has(Fields::fields_wo_version) => return Err(missing),
            _ => {}
        }
    }
    if is_known {
        plan.set(Fields::field_names, &names)
    } else {
        plan.set_unknown(Fields::field_names)
    }
    let drops_added = plan
        .planned
        .get(Fields::field_names)
        .zip(plan.before(Fields::added_fields))
        .is_some_and(|(names, added)| !added.is_subset(&names));
    if plan.changes(Fields::fields)
        || plan.changes(Fields::settings)
        || plan.changes(Fields::fields_wo_version)
        || plan.changes(Fields::field_names)
        || drops_added
    {
        plan.set_unknown(Fields::added_fields);
        plan.set_unknown(Fields::current_version_id);
        plan.set_unknown(Fields::written_version_id);
        warn_of_foreign_values(cx, plan).await;
    }
    Ok(())
}

/// Plain `fields` and `settings` ask for their values whatever is live, and the plan shows them as changed.
async fn warn_of_foreign_values(cx: &Cx, plan: &Plan<Fields>) {
    let planned = Fields { fields_wo: plan.config.known_part().fields_wo, ..plan.planned.known_part() };
    if plan.config.lacks(Fields::fields_wo) {
        return;
    }
    if planned.secret_id.is_empty() {
        if !lineage::plans_a_secret(cx) {
            cx.warn(Diagnostic::warning(
                "This plan may supersede a value that was written elsewhere",
                "`secret_id` is unknown until apply, so the plan cannot tell what the members of `fields_wo` hold now. \
                 For a secret that is in use, give its name or ARN, or import this resource.",
            ));
        }
        return;
    }
    let prior = plan.prior.clone().filter(|_| plan.replacing().is_empty());
    let imported = prior.as_ref().is_some_and(|prior| prior.is_imported(cx));
    let edit = prior
        .as_ref()
        .map_or_else(|| Edit::to_create(&planned), |prior| Edit::between(prior, &planned, imported));
    if imported {
        cx.warn(Diagnostic::warning(
            "The configured values are not written",
            "These fields were imported, so each member of `fields_wo` that the secret has keeps its value, and only \
             missing ones are written. To write them all, change `fields_wo_version` after this apply.",
        ));
        return;
    }
    let names = match superseded(cx, &edit, &prior.unwrap_or_default(), &planned).await {
        Superseded::Nothing => return,
        Superseded::Members(names) => format!("It supersedes the values of {names:?}."),
        Superseded::Unknown => "The plan cannot tell whose values those members have now.".to_owned(),
    };
    cx.warn(Diagnostic::warning(
        secret_id::summary("This plan supersedes a value that was written elsewhere", &planned.secret_id),
        format!(
            "Applying writes `fields_wo`. {names} To keep the live values, undo the change. For a resource \
             that is new, import it instead, or if it was renamed, add a `moved` block."
        ),
    ));
}

enum Superseded {
    Nothing,
    Members(Vec<String>),
    Unknown,
}

async fn superseded(cx: &Cx, edit: &Edit, prior: &Fields, planned: &Fields) -> Superseded {
    let Ok(secret) = Handle::open(cx, &planned.secret_id, &planned.place.region).await else {
        return Superseded::Unknown;
    };
    let live = match secret.value(Which::Label(CURRENT)).await {
        Ok(live) => live,
        Err(error) if error.is_not_found() => return Superseded::Nothing,
        Err(_) => return Superseded::Unknown,
    };
    let Some(members) = Members::of(&live).filter(|members| !members.is_empty()) else {
        return Superseded::Nothing;
    };
    let survey = Survey::of(&secret, edit, prior, &members, live.version_id()).await;
    let settings = planned.setting_values();
    let is_superseded = |it: &Finding| {
        it.is_foreign() && matches!(it.step, Step::Write | Step::Refuse) && !settings.contains_key(&it.name)
    };
    match survey.map(|survey| survey.names(is_superseded)) {
        Ok(names) if !names.is_empty() => Superseded::Members(Vec::from_iter(names)),
        Ok(_) if planned.fields_wo.is_some() => Superseded::Nothing,
        _ => Superseded::Unknown,
    }
}
