//! Planning the material, and saying what is wrong with a key that lacks it.

use super::decide::{Edit, Situation, Step};
use super::material::{self, Expiry, Importing, Material, Status};
use crate::aws::Cx;
use crate::kms::any_key::{self, Core};
use crate::managed::presence;
use crate::tfplugin::{Attr, Diagnostic, Plan, Result};

const WARNING_DAYS: i64 = 30;
const LONGEST_LIFE_IN_DAYS: i64 = 365;

/// `spec` is `None` while it is unknown.
pub fn plan<K: Importing>(cx: &Cx, plan: &mut Plan<K>, spec: Option<&str>) -> Result<()> {
    plan_material(cx, plan, spec)?;
    any_key::plan(cx, plan);
    Ok(())
}

fn plan_material<K: Importing>(cx: &Cx, plan: &mut Plan<K>, spec: Option<&str>) -> Result<()> {
    let prior = plan.prior.clone();
    let before: Material = prior.as_ref().map_or_else(Material::none_yet, K::part);
    let (valid_to, enabled) = (Material::valid_to.of(), Material::enabled.of());
    let deciding = [Material::key_material_base64.name(), Material::key_material_base64_wo_version.name()];
    let deciding = [&deciding[..], &[valid_to.name(), Core::restore_if_deleted.name()]].concat();
    // Either is planned again: a replacement as a create, and what is unknown once it is known.
    if !plan.replacing().is_empty() || plan.config.unknown().iter().any(|name| deciding.contains(name)) {
        if plan.config.lacks(valid_to) {
            plan.set_unknown(valid_to);
        }
        if plan.config.lacks(enabled) {
            plan.set_unknown(enabled);
        }
        forget_outcome(plan);
        return Ok(());
    }

    let mut wanted: Material = plan.config.known_part().part();
    if plan.config.lacks(valid_to) {
        // Without material nothing can change the expiry, which is then only reported.
        if !wanted.is_given() {
            wanted.valid_to.clone_from(&before.valid_to);
        }
        if prior.is_none() || !wanted.valid_to.equivalent(&before.valid_to) {
            plan.set(valid_to, &wanted.valid_to);
        }
    }
    let asks_to_restore = plan.config.get(Core::restore_if_deleted.of()) == Some(true);
    let restores = cx.provider.restores(asks_to_restore);
    let is_being_deleted = prior.as_ref().is_some_and(|prior| prior.part::<Core>().is_pending_deletion());
    // A restored key is disabled. Unless the plan says otherwise, an interrupted restore would leave it so for good.
    let starts = before.status() == Status::NotImported && wanted.is_given();
    // The provider's `safeguards` must plan nothing for a key that is merely disabled.
    let enables = starts || asks_to_restore || (restores && is_being_deleted);
    if plan.config.lacks(enabled) && (prior.is_none() || enables) {
        plan.set(enabled, &enables);
    }
    let situation = Situation::new(&before, &wanted, presence::is_our_creation(cx), restores);
    let imports = matches!(situation.step(), Step::Import | Step::ImportOrRotate);
    if imports {
        check_import(&wanted, spec)?;
    }
    let Some(prior) = prior else { return Ok(()) };

    // Write-only material may read differently at apply, so its number alone decides what is known.
    if imports || is_being_deleted || plan.changes(Material::key_material_base64_wo_version.of()) {
        forget_outcome(plan);
    }
    let title = format!("KMS key {:?}", prior.part::<Core>().id);
    match (situation.step(), situation.edit, before.status()) {
        (Step::ImportOrRotate, ..) => cx.warn(foretell_rotation(&prior, &wanted, &title)?),
        (Step::Record, Edit::Adopt, Status::Imported) => cx.warn(not_imported(&title)),
        (_, Edit::NoMaterial, Status::Imported) if !wanted.valid_to.equivalent(&before.valid_to) => {
            let advice = "KMS changes the expiry only as it imports. Configure the material too, or remove `valid_to`.";
            return Err(Diagnostic::invalid(Material::valid_to, advice));
        }
        _ if is_being_deleted => {}
        _ => explain_absence(situation, &before, &title).into_iter().for_each(|warning| cx.warn(warning)),
    }
    if imports
        && before.status() == Status::Imported
        && !before.enabled
        && plan.planned.get(enabled) == Some(false)
    {
        let advice = "KMS imports into no disabled key, so applying this plan fails. Apply it with `enabled = true`, \
                      and then disable the key again.";
        cx.warn(Diagnostic::warning("The key is disabled", advice).at(enabled));
    }
    let renews = situation.edit == Edit::Expiry && before.earliest_valid_to.equivalent(&before.valid_to);
    if before.status() == Status::Imported && !renews && before.earliest_valid_to.is_within_days(WARNING_DAYS)
    {
        cx.warn(foretell_expiry(&before, &title));
    }
    Ok(())
}

fn forget_outcome<K: Importing>(plan: &mut Plan<K>) {
    plan.set_unknown(Material::material_status.of());
    plan.set_unknown(Material::key_material_id.of());
    plan.set_unknown(Material::earliest_valid_to.of());
    plan.set_unknown(Material::expiration_model.of());
    plan.set_unknown(Core::key_state.of());
}

fn check_import(wanted: &Material, spec: Option<&str>) -> Result<()> {
    let valid_to: &Expiry = &wanted.valid_to;
    if valid_to.has_passed() || !(valid_to.is_empty() || valid_to.is_within_days(LONGEST_LIFE_IN_DAYS)) {
        let advice = format!(
            "KMS takes a time in the next {LONGEST_LIFE_IN_DAYS} days, not {}. Change or remove it.",
            valid_to.0
        );
        return Err(Diagnostic::invalid(Material::valid_to, advice));
    }
    match spec.zip(wanted.bytes()).and_then(|(spec, bytes)| material::misfit(spec, &bytes)) {
        Some(why) if wanted.key_material_base64_wo.is_some() => {
            Err(Diagnostic::invalid(Material::key_material_base64_wo, why))
        }
        Some(why) => Err(Diagnostic::invalid(Material::key_material_base64, why)),
        None => Ok(()),
    }
}

pub fn is_final(spec: &str) -> String {
    format!(
        "A {spec} key keeps its first material for good: KMS rotates only symmetric keys. Put the old material \
         back, and add another resource for the new."
    )
}

fn foretell_rotation<K: Importing>(prior: &K, wanted: &Material, title: &str) -> Result<Diagnostic> {
    let both_are_stored =
        prior.part::<Material>().bytes().is_some() && wanted.key_material_base64_wo_version.is_none();
    let detail = match (prior.is_symmetric(), !prior.may_rotate()) {
        (false, _) if both_are_stored => return Err(Diagnostic::invalid(Material::key_material_base64, is_final(prior.spec()))),
        (false, _) => format!("Applying fails unless it is the material that the key has. {}", is_final(prior.spec())),
        (true, true) => "It must be material that the primary key has.".to_owned(),
        (true, false) => "If it is new, the key and its replicas rotate to it, which cannot be undone. Keep a copy of \
                          every earlier generation: the key stops working if any of them expires or is deleted."
            .to_owned(),
    };
    Ok(Diagnostic::warning(format!("This plan imports material into {title}"), detail))
}

fn not_imported(title: &str) -> Diagnostic {
    Diagnostic::warning(
        format!("The configured material is not imported into {title}"),
        "The key came with material, which this is taken to be. To have KMS check that, or rotate to it, use \
         `key_material_base64_wo`, and raise its number in a later apply.",
    )
}

pub const KILL_SWITCH: &str = "Deleting material is a way to switch a key off, so it is not imported again unasked. To \
    import it, configure the material, and set `restore_if_deleted = true`.";

fn explain_absence(situation: Situation, before: &Material, title: &str) -> Option<Diagnostic> {
    let (what, detail) = match (before.status(), situation.step()) {
        (Status::Deleted, Step::Import) => {
            ("was deleted", "Applying imports it again, since `restore_if_deleted` is set.")
        }
        (Status::Deleted, _) if situation.restore_if_deleted && situation.lapsed => {
            ("was deleted", "To import it again, move `valid_to` into the future, or remove it.")
        }
        (Status::Deleted | Status::Incomplete, Step::Refuse) | (Status::Deleted, _) => {
            ("was deleted", KILL_SWITCH)
        }
        (Status::Expired, Step::Record) => (
            "has expired",
            "The key cannot be used. To import it again, configure the material, with `valid_to` in the future or removed.",
        ),
        (Status::NotImported, Step::Record) if situation.edit != Edit::NoMaterial => {
            ("is not imported", "Its `valid_to` has passed. Move that into the future, or remove it.")
        }
        _ => return None,
    };
    Some(Diagnostic::warning(format!("The material of {title} {what}"), detail))
}

fn foretell_expiry(before: &Material, title: &str) -> Diagnostic {
    let advice = if before.earliest_valid_to.equivalent(&before.valid_to) {
        "Move `valid_to`, or remove it, in an apply that does not change the material."
    } else {
        "It is another generation than the configured one. Import that again with a later expiry: apply with it as \
         this resource's material, and then with the current one."
    };
    Diagnostic::warning(
        format!("The material of {title} expires at {}", before.earliest_valid_to.0),
        format!("KMS then deletes it, and the key stops working. {advice}"),
    )
}
