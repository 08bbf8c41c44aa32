//! Planning a parameter: which differences are changes, and which of those AWS makes a version for.

use super::Parameter;
use super::intent::Update;
use super::model::{INTELLIGENT, ONE_VALUE, STANDARD_LENGTH, check_values, is_set};
use super::record::{Digest, Record};
use super::store::ParameterStore;
use crate::aws::{Cx, KeyRef};
use crate::tfplugin::{Diagnostic, Plan, Provider, Result};
use crate::value::{Edit, Payload, Source, Store, is_new_number, next_generation, preview, refused_at_plan};

/// Which argument gives the value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Value,
    Insecure,
    WriteOnly,
    Generate,
    /// `ignore_changes` hides it, and the state has none to put in its place.
    Ignored,
    /// Several may, until apply.
    Unknown,
}

pub async fn plan(cx: &Cx, plan: &mut Plan<Parameter>) -> Result<()> {
    plan_settings(plan);
    let form = form(plan)?;
    plan_other_forms(plan, form);
    plan_generation(plan);
    let Some(prior) = plan.prior.clone().filter(|_| plan.replacing().is_empty()) else { return Ok(()) };
    let mut record = Record::of(cx, &prior);
    if form == Form::Ignored && plan.config.lacks(Parameter::value_wo_version) {
        plan_first_value(plan, &prior, &record);
    }
    let is_recorded = record_first_value(cx, plan, &prior, &mut record).await?;
    let planned = known(plan);
    let update = Update { prior: &prior, planned: &planned, record: &record };
    if update.is_known_value() && !update.restores() && !update.decrypts() && prior.plain().is_some() {
        match form {
            Form::Value if prior.value == prior.plain() => plan.keep_prior(Parameter::value),
            Form::Insecure if prior.value != prior.plain() => plan.keep_prior(Parameter::insecure_value),
            _ => {}
        }
    }

    let planned = known(plan);
    let update = Update { prior: &prior, planned: &planned, record: &record };
    let changes_value = plan.changes(Parameter::value)
        || plan.changes(Parameter::insecure_value)
        || plan.changes(Parameter::has_value_wo)
        || plan.changes(Parameter::generation)
        || plan.planned.get(Parameter::value_wo_version).is_none()
        || update.apparent_edit() != Edit::Unchanged
        || update.restores();
    // Only an update stores what has been recorded.
    if changes_value || is_recorded || planned.differs_in_settings(&prior) || has_unknown_setting(plan) {
        plan.set_unknown(Parameter::version);
        plan.set_unknown(Parameter::alias_target_arn);
    }
    let Some(value) = planned.configured().filter(|_| changes_value) else { return Ok(()) };
    let is_intelligent = plan.config.get(Parameter::tier).is_some_and(|tier| tier == INTELLIGENT);
    if value.expose().chars().count() > STANDARD_LENGTH && !is_intelligent {
        check_values(&plan.config, Some(&planned.tier)).into_iter().next().map_or(Ok(()), Err)?;
    }
    let is_decided = plan.config.unknown().is_empty() && cx.provider.unresolved().is_none();
    if is_decided && cx.provider.safeguards.is_some() { foresee_refusal(cx, &update).await } else { Ok(()) }
}

/// The plan so far, with the write-only value, and with null for what is unknown.
fn known(plan: &Plan<Parameter>) -> Parameter {
    Parameter { value_wo: plan.config.get(Parameter::value_wo).flatten(), ..plan.planned.known_part() }
}

/// Lets references see a value that is under `ignore_changes`, where an import has left its attribute null.
fn plan_first_value(plan: &mut Plan<Parameter>, prior: &Parameter, record: &Record) {
    match prior.source() {
        Source::Absent if !record.has_value => {
            plan.set_unknown(Parameter::value);
            plan.set_unknown(Parameter::has_value_wo);
        }
        // Had `value` been the one that is ignored, the configuration would show it.
        Source::Plain(value) if !prior.is_secure() && plan.config.lacks(Parameter::insecure_value) => {
            plan.set(Parameter::insecure_value, &Some(value.expose().to_owned()));
        }
        _ => {}
    }
}

/// After an import, or once `ignore_changes` no longer hides a placeholder, the configured value is no edit. It is the
/// one that later edits are measured against. Whether this plan records one.
async fn record_first_value(
    cx: &Cx,
    plan: &Plan<Parameter>,
    prior: &Parameter,
    record: &mut Record,
) -> Result<bool> {
    let planned = known(plan);
    let update = Update { prior, planned: &planned, record };
    let Some(value) = planned.configured().filter(|_| !prior.is_hidden() && !update.is_known_value()) else {
        return Ok(false);
    };
    if update.restores() || update.decrypts() {
        return Ok(false);
    }
    // hashicorp/aws leaves no trace of a placeholder, other than the first version.
    let may_be_placeholder = record.is_inherited && prior.version > 1 && cx.provider.unresolved().is_none();
    let is_first = record.applied.is_none()
        || (may_be_placeholder && {
            let store = ParameterStore::open(cx, Some(prior), prior, record).await?;
            store.read("1").await? == Some(Payload::Text(value.clone()))
        });
    if !is_first {
        return Ok(false);
    }
    cx.warn(Diagnostic::warning(
        "The configured value is not written",
        "The live value stays, and later edits are measured against the configured one. To write it now, set \
         `on_external_change = \"restore\"` for one apply.",
    ));
    (record.applied, record.is_inherited) = ((!planned.is_hidden()).then(|| Digest::of(&value)), false);
    cx.remember(record);
    Ok(true)
}

/// Refuses what apply would refuse.
async fn foresee_refusal(cx: &Cx, update: &Update<'_>) -> Result<()> {
    let store = ParameterStore::open(cx, Some(update.prior), update.planned, update.record).await?;
    let mut change = update.change(&store).await?;
    if change.edit != Edit::Changed || change.restores {
        return Ok(());
    }
    preview(&store, &mut change).await.map(refused_at_plan).map_or(Ok(()), Err)
}

fn plan_settings(plan: &mut Plan<Parameter>) {
    let (tier, kind) = (plan.config.get(Parameter::tier), plan.planned.get(Parameter::r#type));
    let Some(prior) = plan.prior.clone() else { return };
    plan.keep_prior(Parameter::arn);
    if tier.is_some_and(|tier| tier == INTELLIGENT) {
        // AWS reports the tier that it chose.
        plan.keep_prior(Parameter::tier);
    }
    let Some(kind) = kind else {
        if plan.config.lacks(Parameter::key_id) {
            plan.set_unknown(Parameter::key_id);
        }
        return;
    };
    let retyped = Parameter { r#type: kind, key_id: KeyRef::default(), ..prior.clone() };
    if plan.config.lacks(Parameter::key_id) && retyped.is_secure() != prior.is_secure() {
        plan.set(Parameter::key_id, &retyped.key().into());
    } else if !retyped.is_secure() {
        // Only a SecureString has a key, and modules pass one regardless.
        plan.keep_prior(Parameter::key_id);
    }
}

fn has_unknown_setting(plan: &Plan<Parameter>) -> bool {
    let texts = [Parameter::r#type, Parameter::description, Parameter::allowed_pattern, Parameter::tier];
    texts.into_iter().any(|field| plan.planned.get(field).is_none())
        || plan.planned.get(Parameter::key_id).is_none()
}

fn form(plan: &Plan<Parameter>) -> Result<Form> {
    let config = &plan.config;
    // `ignore_changes` puts the prior value in the configuration, and hashicorp/aws stores "" for a form that is unused.
    let has_value = config.get(Parameter::value).map(|it| it.is_some_and(|value| !value.expose().is_empty()));
    let has_insecure =
        config.get(Parameter::insecure_value).map(|it| it.is_some_and(|value| !value.is_empty()));
    let all = [
        (Form::Value, has_value),
        (Form::Insecure, has_insecure),
        (Form::WriteOnly, is_set(config, Parameter::value_wo)),
        (Form::Generate, is_set(config, Parameter::generate)),
    ];
    let those =
        |test: fn(Option<bool>) -> bool| Vec::from_iter(all.iter().filter(|it| test(it.1)).map(|it| it.0));
    match (&those(|set| set == Some(true))[..], &those(|set| set != Some(false))[..]) {
        (_, []) if plan.prior.is_some() => Ok(Form::Ignored),
        (_, []) => Err(Diagnostic::invalid(Parameter::value, ONE_VALUE)),
        ([form], _) | (_, [form]) => Ok(*form),
        ([], _) => Ok(Form::Unknown),
        _ => Err(Diagnostic::invalid(
            Parameter::value,
            "`ignore_changes` keeps the value in the state, in a form that the configuration no longer uses. Take \
             `value` and `insecure_value` out of it for one apply. A SecureString stays live without it.",
        )),
    }
}

/// Empties the forms that are not used.
fn plan_other_forms(plan: &mut Plan<Parameter>, form: Form) {
    let prior = plan.prior.clone();
    let (lacks_value, lacks_insecure) =
        (plan.config.lacks(Parameter::value), plan.config.lacks(Parameter::insecure_value));
    match form {
        Form::Ignored => {}
        Form::Unknown => {
            plan.set_unknown(Parameter::has_value_wo);
            lacks_value.then(|| plan.set_unknown(Parameter::value));
            lacks_insecure.then(|| plan.set_unknown(Parameter::insecure_value));
        }
        _ => {
            let is_blank = |text: Option<&str>| prior.is_some() && text.is_none_or(str::is_empty);
            if lacks_value && !is_blank(prior.as_ref().and_then(|it| Some(it.value.as_ref()?.expose()))) {
                plan.set(Parameter::value, &None);
            }
            if lacks_insecure && !is_blank(prior.as_ref().and_then(|it| it.insecure_value.as_deref())) {
                plan.set(Parameter::insecure_value, &None);
            }
            let was_write_only = prior.map(|prior| matches!(prior.source(), Source::WriteOnly { .. }));
            if was_write_only != Some(form == Form::WriteOnly) {
                plan.set(Parameter::has_value_wo, &Some(form == Form::WriteOnly));
            }
        }
    }
}

/// The number stays when the block goes, so that its consumers write nothing.
fn plan_generation(plan: &mut Plan<Parameter>) {
    let Some(prior) = plan.prior.clone() else {
        if let Some(generates) = is_set(&plan.config, Parameter::generate) {
            plan.set(Parameter::generation, &generates.then_some(1));
        }
        return;
    };
    match plan.config.get(Parameter::generate) {
        Some(Some(recipe)) => {
            let is_new = is_new_number(prior.generate.and_then(|before| before.version), recipe.version);
            plan.set(Parameter::generation, &Some(next_generation(prior.generation, is_new)));
        }
        Some(None) => {}
        None => plan.set_unknown(Parameter::generation),
    }
}
