//! Validating and planning a parameter.
//!
//! `value` follows the live value, so a difference from the configuration is not always a change. `plan` hides the
//! differences that are not, marks `version` as unknown if apply may write, and previews an edit of the value so that a
//! refusal comes at plan time.

use super::edit::Update;
use super::record::{Digest, Record};
use super::store::ParameterStore;
use super::{INTELLIGENT, Parameter, SECURE, STANDARD, STANDARD_LENGTH};
use crate::aws::{Cx, KeyRef};
use crate::tfplugin::{Attr, Diagnostic, Draft, Field, Plan, Provider, Result, Secret};
use crate::value::{
    Edit, OnExternalChange, Payload, Source, Store, is_counter_changed, next_generation, preview,
    refused_at_plan,
};

const ADVANCED_LENGTH: usize = 8192;
const ONE_VALUE: &str = "Set exactly one of `value`, `insecure_value`, `value_wo` and a `generate` block.";

pub fn validate(config: &Draft<Parameter>) -> Vec<Diagnostic> {
    let generates = is_set(config, Parameter::generate);
    let forms = [
        is_set(config, Parameter::value),
        is_set(config, Parameter::insecure_value),
        is_set(config, Parameter::value_wo),
        generates,
    ];
    let is_secure = config.get(Parameter::r#type).map(|kind| kind == SECURE);
    let mut problems = check_values(config, config.get(Parameter::tier).as_deref());
    if forms.iter().filter(|form| **form == Some(true)).count() > 1 || forms == [Some(false); 4] {
        problems.push(Diagnostic::invalid(Parameter::value, ONE_VALUE));
    }
    if is_secure == Some(true) && config.has(Parameter::insecure_value) {
        let advice = "Plans show it, so it is not for a SecureString. Use `value_wo` or `value`.";
        problems.push(Diagnostic::invalid(Parameter::insecure_value, advice));
    }
    if is_secure == Some(false) && generates == Some(true) {
        let advice = "Any other type would keep the generated password unencrypted. Use \"SecureString\".";
        problems.push(Diagnostic::invalid(Parameter::r#type, advice));
    }
    if generates == Some(true)
        && config.get(Parameter::on_external_change) == Some(Some(OnExternalChange::Restore))
    {
        let advice =
            "Nobody has a copy of a generated password, so it cannot be restored. Remove this argument.";
        problems.push(Diagnostic::invalid(Parameter::on_external_change, advice));
    }
    let impossible = config.get(Parameter::generate).flatten().and_then(|recipe| recipe.problem());
    problems.extend(impossible.map(|problem| Diagnostic::invalid(Parameter::generate, problem)));
    problems
}

/// Whether the argument is set. `None` while that is unknown.
fn is_set<T>(config: &Draft<Parameter>, field: Field<Parameter, T>) -> Option<bool> {
    (config.has(field) || config.lacks(field)).then(|| config.has(field))
}

/// Why AWS would refuse the configured value in this tier. AWS's own message can quote the value.
fn check_values(config: &Draft<Parameter>, tier: Option<&str>) -> Vec<Diagnostic> {
    let problem = |value: &str| {
        match value.chars().count() {
        0 => Some("It is empty, and a parameter cannot be. Give it a value, or leave the parameter out.".to_owned()),
        length if length > ADVANCED_LENGTH => {
            Some(format!("It has {length} characters, and a parameter holds at most {ADVANCED_LENGTH}. Split it, or keep it elsewhere."))
        }
        length if length > STANDARD_LENGTH && tier == Some(STANDARD) => Some(format!(
            "It has {length} characters, and a Standard parameter holds at most {STANDARD_LENGTH}. Set `tier = \"Advanced\"`."
        )),
        _ => value.split_once("{{").is_some_and(|(_, rest)| rest.contains("}}")).then(|| {
            "It holds `{{` and then `}}`, which AWS refuses. Store it in another form, such as `base64encode(...)`.".to_owned()
        }),
    }
    };
    let of_secret = |field: Field<Parameter, Option<Secret>>| {
        problem(config.get(field)??.expose()).map(|problem| Diagnostic::invalid(field, problem))
    };
    let shown = config.get(Parameter::insecure_value).flatten().and_then(|value| problem(&value));
    let shown = shown.map(|problem| Diagnostic::invalid(Parameter::insecure_value, problem));
    [of_secret(Parameter::value), shown, of_secret(Parameter::value_wo)].into_iter().flatten().collect()
}

/// Which argument gives the value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ValueArgument {
    Value,
    Insecure,
    WriteOnly,
    Generate,
    /// `ignore_changes` hides it, and the state has none to put in its place.
    Ignored,
    /// More than one argument is unknown, and only apply will show which is set.
    Unknown,
}

pub async fn plan(cx: &Cx, plan: &mut Plan<Parameter>) -> Result<()> {
    plan_settings(plan);
    let argument = value_argument(plan)?;
    plan_unused_arguments(plan, argument);
    plan_generation(plan);
    let Some(prior) = plan.prior.clone().filter(|_| plan.replacing().is_empty()) else { return Ok(()) };
    let mut record = Record::of(cx, &prior);
    if argument == ValueArgument::Ignored && plan.config.lacks(Parameter::value_wo_version) {
        plan_first_value(plan, &prior, &record);
    }
    let is_recorded = record_first_value(cx, plan, &prior, &mut record).await?;
    let planned = planned_with_write_only(plan);
    let update = Update { prior: &prior, planned: &planned, record: &record };
    if update.is_known_value() && !update.restores() && !update.stops_encrypting() && prior.plain().is_some()
    {
        match argument {
            ValueArgument::Value if prior.value == prior.plain() => plan.keep_prior(Parameter::value),
            ValueArgument::Insecure if prior.value != prior.plain() => {
                plan.keep_prior(Parameter::insecure_value)
            }
            _ => {}
        }
    }

    let planned = planned_with_write_only(plan);
    let update = Update { prior: &prior, planned: &planned, record: &record };
    let changes_value = plan.changes(Parameter::value)
        || plan.changes(Parameter::insecure_value)
        || plan.changes(Parameter::has_value_wo)
        || plan.changes(Parameter::generation)
        || plan.planned.get(Parameter::value_wo_version).is_none()
        || update.edit_from_state() != Edit::Unchanged
        || update.restores();
    // Core stores private data only with an update, so a new record needs one too.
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
    if is_decided && cx.provider.safeguards.is_some() { preview_refusal(cx, &update).await } else { Ok(()) }
}

/// The plan so far, with the write-only value, and with null for what is unknown. The two arguments that decide whose
/// value is planned are taken to be unchanged instead, since the plan at apply must agree with this one.
fn planned_with_write_only(plan: &Plan<Parameter>) -> Parameter {
    Parameter {
        value_wo: plan.config.get(Parameter::value_wo).flatten(),
        r#type: planned_or_prior(plan, Parameter::r#type),
        on_external_change: planned_or_prior(plan, Parameter::on_external_change),
        ..plan.planned.known_part()
    }
}

fn planned_or_prior<T: Attr + Default>(plan: &Plan<Parameter>, field: Field<Parameter, T>) -> T {
    plan.planned.get(field).or_else(|| plan.before(field)).unwrap_or_default()
}

/// Lets references see a value that is under `ignore_changes`, where an import has left its attribute null.
fn plan_first_value(plan: &mut Plan<Parameter>, prior: &Parameter, record: &Record) {
    match prior.source() {
        Source::Absent if !record.has_value => {
            plan.set_unknown(Parameter::value);
            plan.set_unknown(Parameter::has_value_wo);
        }
        // If `value` were the ignored argument, core would have put it in the configuration.
        Source::Plain(value) if !prior.is_secure() && plan.config.lacks(Parameter::insecure_value) => {
            plan.set(Parameter::insecure_value, &Some(value.expose().to_owned()));
        }
        _ => {}
    }
}

/// After an import, or once `ignore_changes` no longer hides a placeholder, the configured value is not an edit. It is
/// only recorded, for later edits to be compared with. Returns whether this plan records one.
async fn record_first_value(
    cx: &Cx,
    plan: &Plan<Parameter>,
    prior: &Parameter,
    record: &mut Record,
) -> Result<bool> {
    let planned = planned_with_write_only(plan);
    let update = Update { prior, planned: &planned, record };
    let Some(value) =
        planned.configured().filter(|_| !prior.keeps_value_out_of_state() && !update.is_known_value())
    else {
        return Ok(false);
    };
    if update.restores() || update.stops_encrypting() {
        return Ok(false);
    }
    // State from hashicorp/aws does not record the placeholder, but version 1 of the parameter still has it.
    let may_be_placeholder = record.is_inherited && prior.version > 1 && cx.provider.unresolved().is_none();
    let is_first = record.applied.is_none()
        || (may_be_placeholder && {
            let store = ParameterStore::open(cx, Some(prior), prior, record).await?;
            store.read_version("1").await? == Some(Payload::Text(value.clone()))
        });
    if !is_first {
        return Ok(false);
    }
    cx.warn(Diagnostic::warning(
        "The configured value is not written",
        "The live value stays, and later edits are measured against the configured one. To write it now, set \
         `on_external_change = \"restore\"` for one apply.",
    ));
    (record.applied, record.is_inherited) =
        ((!planned.keeps_value_out_of_state()).then(|| Digest::of(&value)), false);
    cx.remember(record);
    Ok(true)
}

/// Refuses what apply would refuse.
async fn preview_refusal(cx: &Cx, update: &Update<'_>) -> Result<()> {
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

fn value_argument(plan: &Plan<Parameter>) -> Result<ValueArgument> {
    let config = &plan.config;
    // `ignore_changes` puts the prior value in the configuration, and hashicorp/aws stores "" for an unused argument.
    let has_value = config.get(Parameter::value).map(|it| it.is_some_and(|value| !value.expose().is_empty()));
    let has_insecure =
        config.get(Parameter::insecure_value).map(|it| it.is_some_and(|value| !value.is_empty()));
    let all = [
        (ValueArgument::Value, has_value),
        (ValueArgument::Insecure, has_insecure),
        (ValueArgument::WriteOnly, is_set(config, Parameter::value_wo)),
        (ValueArgument::Generate, is_set(config, Parameter::generate)),
    ];
    let matching =
        |test: fn(Option<bool>) -> bool| Vec::from_iter(all.iter().filter(|it| test(it.1)).map(|it| it.0));
    match (&matching(|set| set == Some(true))[..], &matching(|set| set != Some(false))[..]) {
        (_, []) if plan.prior.is_some() => Ok(ValueArgument::Ignored),
        (_, []) => Err(Diagnostic::invalid(Parameter::value, ONE_VALUE)),
        ([argument], _) | (_, [argument]) => Ok(*argument),
        ([], _) => Ok(ValueArgument::Unknown),
        _ => Err(Diagnostic::invalid(
            Parameter::value,
            "`ignore_changes` keeps the value in the state, under an argument that the configuration no longer uses. Take \
             `value` and `insecure_value` out of `ignore_changes` for one apply. A SecureString stays live without it.",
        )),
    }
}

/// Empties the value arguments that are not used.
fn plan_unused_arguments(plan: &mut Plan<Parameter>, argument: ValueArgument) {
    let prior = plan.prior.clone();
    let (lacks_value, lacks_insecure) =
        (plan.config.lacks(Parameter::value), plan.config.lacks(Parameter::insecure_value));
    match argument {
        ValueArgument::Ignored => {}
        ValueArgument::Unknown => {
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
            if was_write_only != Some(argument == ValueArgument::WriteOnly) {
                plan.set(Parameter::has_value_wo, &Some(argument == ValueArgument::WriteOnly));
            }
        }
    }
}

/// `generation` keeps its number when the block is removed, so that resources which use it write nothing.
fn plan_generation(plan: &mut Plan<Parameter>) {
    let Some(prior) = plan.prior.clone() else {
        if let Some(generates) = is_set(&plan.config, Parameter::generate) {
            plan.set(Parameter::generation, &generates.then_some(1));
        }
        return;
    };
    match plan.config.get(Parameter::generate) {
        Some(Some(recipe)) => {
            let is_new = is_counter_changed(prior.generate.and_then(|before| before.version), recipe.version);
            plan.set(Parameter::generation, &Some(next_generation(prior.generation, is_new)));
        }
        Some(None) => {}
        None => plan.set_unknown(Parameter::generation),
    }
}
