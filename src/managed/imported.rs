//! An import alone never leads to a destroy.
//!
//! Core tells a provider neither that a plan is the first after an import, nor that it was applied. But a
//! refresh is stored only by an apply, so counting refreshes tells.

use super::location::Location;
use super::private::{FreshImport, private};
use crate::aws::Cx;
use crate::tfplugin::{Diagnostic, Draft, Embeds, Field, Result};

/// The plan of an `import` block follows the import's own refresh.
const IN_THE_SAME_PLAN: u8 = 1;
/// The first plan after `terraform import`, which looks just like the first after an applied `import` block.
const IN_THE_NEXT_PLAN: u8 = 2;

pub fn note(cx: &Cx, id_without_region: Option<String>) {
    private(cx, |it| it.fresh_import = Some(FreshImport { id_without_region, refreshes: 0 }));
}

pub fn note_refresh(cx: &Cx) {
    private(cx, |it| {
        let fresh = it.fresh_import.take().filter(|import| import.refreshes < IN_THE_NEXT_PLAN);
        it.fresh_import = fresh.map(|import| FreshImport { refreshes: import.refreshes + 1, ..import });
    });
}

/// From now on, a difference is an edit.
pub fn forget(cx: &Cx) {
    private(cx, |it| it.fresh_import = None);
}

pub fn allow_replacement<M: Embeds<Location>>(
    cx: &Cx,
    config: &Draft<M>,
    causes: &[&'static str],
) -> Result<()> {
    let Some(FreshImport { id_without_region, refreshes }) = private(cx, |it| it.fresh_import.clone()) else {
        return Ok(());
    };
    let misplaced = id_without_region.filter(|_| causes.contains(&Location::region.name()));
    let left_out = causes.iter().any(|name| config.lacks(Field::<M, ()>::new(name)));
    let way_out = match misplaced.zip(config.get(Location::region.of())) {
        Some((id, region)) => format!(
            "It was looked for in the provider's region. For the one in {region}, import with the id \"{id}@{region}\"."
        ),
        // In the next plan, an argument that is spelt out and differs is most likely an edit.
        None if refreshes > IN_THE_SAME_PLAN && !left_out => return Ok(()),
        None => "Make the configuration say what exists, or import the object that it describes.".to_owned(),
    };
    Err(Diagnostic::failure(format!("It was just imported, and its configuration describes something else. {way_out}")).and(
        "If the state has it already, `terraform state rm` undoes the import. If you do mean to replace it, apply once \
         without the difference, or with `-refresh-only`, and plan again.",
    ).and(format!("The replacement comes from a change to {}.", causes.join(", "))))
}
