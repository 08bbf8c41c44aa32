//! Plans a key's material.
//!
//! [`plan`] gets a [`Decision`] for the change. It refuses an edit that KMS would refuse, marks the results of an
//! import as unknown, and warns about a rotation and about material that is missing or about to expire.

use super::decide::{Decision, Edit, Situation};
use super::material::{self, EXPIRY_WARNING_DAYS, Expiry, ExternalKeyResource, Material, Status};
use super::refresh::HOW_TO_RENEW_OTHER_GENERATION;
use crate::aws::{Cx, non_empty};
use crate::kms::common::{self, Common, DisabledBy};
use crate::managed::presence;
use crate::tfplugin::{Attr, Diagnostic, Plan, Result};

const MAX_EXPIRY_DAYS: i64 = 365;

/// `spec` is `None` while it is unknown.
pub fn plan<K: ExternalKeyResource>(cx: &Cx, plan: &mut Plan<K>, spec: Option<&str>) -> Result<()> {
    common::plan(cx, plan);
    let prior = plan.prior.clone().filter(|_| plan.replacing().is_empty());
    let before: Material = prior.as_ref().map_or_else(Material::not_imported, K::part);
    let (valid_to, enabled) = (Material::valid_to.of(), Material::enabled.of());
    let mut wanted: Material = plan.config.known_part().part();
    // Only an import can change the expiry, so without configured material `valid_to` is just reported.
    if plan.config.lacks(valid_to) && !wanted.is_configured() {
        wanted.valid_to.clone_from(&before.valid_to);
    }
    let restores = cx.provider.restores(plan.config.get(Common::restore_if_deleted.of()) == Some(true));
    let mut situation = Situation::new(&before, &wanted, presence::is_our_creation(cx), restores);

    let unknown = plan.config.unknown();
    let material_is_unknown =
        [Material::key_material_base64.name(), Material::key_material_base64_wo_version.name()]
            .iter()
            .any(|name| unknown.contains(name));
    let expiry_is_unknown = unknown.contains(&valid_to.name());
    let consent_is_unknown = unknown.contains(&Common::restore_if_deleted.name())
        || (cx.provider.safeguards.is_none() && situation.decide() == Decision::Refuse);
    let is_certain = !material_is_unknown && !expiry_is_unknown && !consent_is_unknown;
    // Terraform plans both cases again: a replacement as a create, and unknown values once they are known.
    if !is_certain || !plan.replacing().is_empty() {
        if plan.config.lacks(valid_to) {
            plan.set_unknown(valid_to);
        }
        if plan.config.lacks(enabled) {
            plan.set_unknown(enabled);
        }
        set_results_unknown(plan);
        // Users do not see the plan that is made during apply, so warn now as if the unknown value were a change.
        situation.edit = match situation.edit {
            _ if material_is_unknown => Edit::Material,
            Edit::Unchanged | Edit::Adopt if expiry_is_unknown => Edit::Expiry,
            edit => edit,
        };
        prior.iter().for_each(|prior| warn(cx, plan, prior, situation, false));
        return Ok(());
    }

    if plan.config.lacks(valid_to) && (prior.is_none() || !wanted.valid_to.equivalent(&before.valid_to)) {
        plan.set(valid_to, &wanted.valid_to);
    }
    let decision = situation.decide();
    // An import enables the key. It stays enabled, unless it had been disabled before it lost its material.
    let gets_material = decision.imports()
        && before.status() != Status::Imported
        && cx.recall::<DisabledBy>().is_none_or(|cause| prior.is_none() || cause == DisabledBy::Deletion);
    if plan.config.lacks(enabled) && (prior.is_none() || gets_material) {
        plan.set(enabled, &gets_material);
    }
    if decision.imports() {
        check_import(&wanted, spec)?;
    }
    let Some(prior) = prior else { return Ok(()) };
    check_edit(&prior, &wanted, situation)?;

    let has_generation_problem = wanted.is_configured() && before.has_generation_problem();
    // Write-only material may differ at apply, so only its version decides whether the results are known.
    if decision != Decision::Record
        || has_generation_problem
        || prior.part::<Common>().is_pending_deletion()
        || plan.changes(Material::key_material_base64_wo_version.of())
    {
        set_results_unknown(plan);
    }
    warn(cx, plan, &prior, situation, true);
    Ok(())
}

/// Refuses an edit that KMS cannot carry out as the user intends.
fn check_edit<K: ExternalKeyResource>(prior: &K, wanted: &Material, situation: Situation) -> Result<()> {
    let before: Material = prior.part();
    let changes_expiry = !wanted.valid_to.equivalent(&before.valid_to);
    let both_are_stored = before.bytes().is_some() && wanted.key_material_base64_wo_version.is_none();
    match (situation.status, situation.edit) {
        (Status::Imported, Edit::NoMaterial) if changes_expiry => Err(Diagnostic::invalid(
            Material::valid_to,
            "KMS can change the expiry only during an import. Configure the material too, or remove \
             `valid_to`.",
        )),
        (Status::Imported, Edit::Material) if !prior.is_symmetric() && both_are_stored => {
            Err(Diagnostic::invalid(Material::key_material_base64, cannot_rotate(prior.spec())))
        }
        (Status::Imported, Edit::Material)
            if prior.is_symmetric() && changes_expiry && wanted.valid_to.is_empty() =>
        {
            Err(Diagnostic::invalid(
                Material::valid_to,
                format!(
                    "The present material{} expires at {}, and the key would stop working then, although the new material \
                     has no expiry. First remove `valid_to` in an apply that does not change the material.",
                    non_empty(&before.key_material_id).map(|id| format!(", {id},")).unwrap_or_default(),
                    before.valid_to.0
                ),
            ))
        }
        _ => Ok(()),
    }
}

/// Warns about an existing key that is not being replaced.
fn warn<K: ExternalKeyResource>(cx: &Cx, plan: &Plan<K>, prior: &K, situation: Situation, is_certain: bool) {
    let (common, before): (Common, Material) = (prior.part(), prior.part());
    let (title, enabled) = (format!("KMS key {:?}", common.id), Material::enabled.of());
    match (situation.decide(), situation.edit, situation.status) {
        (Decision::ImportOrRotate, ..) => cx.warn(rotation_warning(prior, &title, is_certain)),
        (Decision::Record, Edit::Adopt, Status::Imported) => cx.warn(unchecked_warning(&title)),
        _ if common.is_pending_deletion() => {}
        _ => missing_material_warning(situation, &title).into_iter().for_each(|warning| cx.warn(warning)),
    }
    if situation.status != Status::Imported {
        return;
    }
    let stays_disabled = plan.config.lacks(enabled) || plan.planned.get(enabled) == Some(false);
    if situation.decide().imports()
        && situation.is_disabled
        && stays_disabled
        && !common.is_pending_deletion()
    {
        let advice = "KMS cannot import into a disabled key, so an apply that changes the material or its \
                      expiry fails. Apply it with `enabled = true`, and then disable the key again.";
        cx.warn(Diagnostic::warning("The key is disabled", advice).at(enabled));
    }
    let configured_expires_first = before.earliest_valid_to.equivalent(&before.valid_to);
    let renews = is_certain && configured_expires_first && situation.edit == Edit::Expiry;
    if !renews
        && (before.earliest_valid_to.is_within_days(EXPIRY_WARNING_DAYS) || before.has_generation_problem())
    {
        let advice = match configured_expires_first {
            true => {
                "Move `valid_to`, or remove it, in an apply that does not change the material.".to_owned()
            }
            false => {
                format!("It is another generation than the configured one. {HOW_TO_RENEW_OTHER_GENERATION}")
            }
        };
        cx.warn(Diagnostic::warning(
            format!("The material of {title} expires at {}", before.earliest_valid_to.0),
            format!("KMS then deletes it, and the key stops working. {advice}"),
        ));
    }
}

fn set_results_unknown<K: ExternalKeyResource>(plan: &mut Plan<K>) {
    plan.set_unknown(Material::material_status.of());
    plan.set_unknown(Material::key_material_id.of());
    plan.set_unknown(Material::earliest_valid_to.of());
    plan.set_unknown(Material::expiration_model.of());
    plan.set_unknown(Common::key_state.of());
}

fn check_import(wanted: &Material, spec: Option<&str>) -> Result<()> {
    let valid_to: &Expiry = &wanted.valid_to;
    if valid_to.has_passed() || !(valid_to.is_empty() || valid_to.is_within_days(MAX_EXPIRY_DAYS)) {
        let advice = format!(
            "KMS takes a time in the next {MAX_EXPIRY_DAYS} days, not {}. Change or remove it.",
            valid_to.0
        );
        return Err(Diagnostic::invalid(Material::valid_to, advice));
    }
    match spec.zip(wanted.bytes()).and_then(|(spec, bytes)| material::why_invalid(spec, &bytes)) {
        Some(why) if wanted.key_material_base64_wo.is_some() => {
            Err(Diagnostic::invalid(Material::key_material_base64_wo, why))
        }
        Some(why) => Err(Diagnostic::invalid(Material::key_material_base64, why)),
        None => Ok(()),
    }
}

pub fn cannot_rotate(spec: &str) -> String {
    format!(
        "A {spec} key keeps its first material for good: KMS rotates only symmetric keys. Put the old material \
         back, and add another resource for the new."
    )
}

fn rotation_warning<K: ExternalKeyResource>(prior: &K, title: &str, is_certain: bool) -> Diagnostic {
    let detail = if !prior.is_symmetric() {
        format!("Applying fails unless it is the material that the key has. {}", cannot_rotate(prior.spec()))
    } else if prior.may_rotate() {
        "If it is new, the key and its replicas rotate to it, which cannot be undone. Keep a copy of every earlier \
         generation: the key stops working if any of them expires or is deleted."
            .to_owned()
    } else {
        "It must be material that the primary key has.".to_owned()
    };
    let verb = if is_certain { "imports" } else { "may import" };
    Diagnostic::warning(format!("This plan {verb} material into {title}"), detail)
}

fn unchecked_warning(title: &str) -> Diagnostic {
    Diagnostic::warning(
        format!("The configured material is not checked against that of {title}"),
        "KMS checks material only during an import, and cannot import into a disabled key. The material is \
         recorded as the key's own without a check, so make sure that it is.",
    )
}

pub const HOW_TO_RESTORE: &str = "Someone may have deleted the material to make the key unusable, and KMS \
                                  does not distinguish that from an expiry, so it is not imported again \
                                  unasked. To import it, configure the material, and set \
                                  `restore_if_deleted = true`. To leave the key unusable, remove the \
                                  material and `valid_to` from its block.";

fn missing_material_warning(situation: Situation, title: &str) -> Option<Diagnostic> {
    let what = match (situation.status, situation.decide()) {
        (Status::Deleted, _) | (Status::Incomplete, Decision::Refuse) => "was deleted",
        (Status::Expired, _) => "has expired",
        (Status::NotImported, Decision::Record) if situation.edit != Edit::NoMaterial => "is not imported",
        _ => return None,
    };
    let detail = match situation.decide() {
        Decision::Import | Decision::ImportOrRotate => "Applying imports it again, since `restore_if_deleted` is set.".to_owned(),
        Decision::Refuse => format!("The key cannot be used, and applying fails. {HOW_TO_RESTORE}"),
        Decision::Record if situation.status == Status::NotImported => {
            "Its `valid_to` has passed. Move that into the future, or remove it.".to_owned()
        }
        Decision::Record => "The key cannot be used. To import it again, configure the material, with `valid_to` in the future \
                         or removed, and set `restore_if_deleted = true`."
            .to_owned(),
    };
    Some(Diagnostic::warning(format!("The material of {title} {what}"), detail))
}
