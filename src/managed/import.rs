//! Importing: what an id or an identity names, and the rule that an import alone never leads to a destroy.
//!
//! Core tells a provider neither that a plan is the first after an import, nor that the plan was applied. But only
//! an apply stores a refresh, so the private data counts the refreshes since the import.

use super::location::Location;
use super::private::{FreshImport, with_private};
use crate::aws::{Arn, Cx, region};
use crate::tfplugin::schema::Presence;
use crate::tfplugin::{Diagnostic, Draft, Embeds, Field, Import, Model, Result, model};

model! {
    /// For an identity that holds no ARN.
    pub struct IdentityLocation {
        /// The AWS account. Defaults to that of the credentials.
        account_id: Option<String> = optional(),
        /// The AWS region. Defaults to the provider's.
        region: Option<String> = optional(),
    }
}

/// `None` until the object's `object_arn` is an ARN.
pub fn identity_with_location<I: Model>(mut identity: I, object_arn: &str) -> Option<I> {
    let Arn { account, region, .. } = Arn::parse(object_arn)?;
    identity.set_part(&IdentityLocation {
        account_id: Some(account.to_owned()),
        region: Some(region.to_owned()),
    });
    Some(identity)
}

pub struct ImportTarget {
    pub id: String,
    pub region: String,
    /// Whether the region is merely the provider's.
    pub region_is_assumed: bool,
}

/// What an import names, and where to look for it. An import id may end in `@region`.
pub async fn target<I: Model>(cx: &Cx, import: Import<I>, separator: &str) -> Result<ImportTarget> {
    let (IdentityLocation { account_id, region }, id) = match import {
        Import::Identity(identity) => {
            let (required, value) = (
                I::block().attributes.iter().filter(|it| it.presence == Presence::Required),
                identity.to_value(),
            );
            (
                identity.part(),
                Vec::from_iter(required.filter_map(|it| value.get(it.name).as_str())).join(separator),
            )
        }
        // A secret's name can hold an @ too.
        Import::Id(text) => match text.rsplit_once('@').filter(|(_, region)| region::check(region).is_ok()) {
            Some((id, region)) => {
                (IdentityLocation { account_id: None, region: Some(region.into()) }, id.into())
            }
            None => (IdentityLocation::default(), text),
        },
    };
    if id.is_empty() {
        return Err(Diagnostic::failure(
            "The id to import is empty. The type's reference page shows its form.",
        ));
    }
    let region_is_assumed = region.is_none() && Arn::parse(&id).is_none();
    let region = region::resolve(cx, &region.unwrap_or_default(), &id).await?;
    if let Some(account) = account_id
        && let Some(caller) = cx.account(&region).await?.filter(|caller| *caller != account)
    {
        return Err(Diagnostic::failure(format!(
            "The identity names the account {account}, but the credentials are for {caller}. \
             Use a provider block with credentials for {account}."
        )));
    }
    Ok(ImportTarget { id, region, region_is_assumed })
}

/// The plan of an `import` block follows the import's own refresh.
const IN_THE_SAME_PLAN: u8 = 1;
/// The first plan after `terraform import`, which looks just like the first after an applied `import` block.
const IN_THE_NEXT_PLAN: u8 = 2;

pub fn mark_as_fresh(cx: &Cx, id_without_region: Option<String>) {
    with_private(cx, |it| it.fresh_import = Some(FreshImport { id_without_region, refreshes: 0 }));
}

pub fn count_refresh(cx: &Cx) {
    with_private(cx, |it| {
        let fresh = it.fresh_import.take().filter(|import| import.refreshes < IN_THE_NEXT_PLAN);
        it.fresh_import = fresh.map(|import| FreshImport { refreshes: import.refreshes + 1, ..import });
    });
}

/// From now on, a difference is an edit.
pub fn clear_mark(cx: &Cx) {
    with_private(cx, |it| it.fresh_import = None);
}

pub fn refuse_replacement_if_fresh<M: Embeds<Location>>(
    cx: &Cx,
    config: &Draft<M>,
    causes: &[&'static str],
) -> Result<()> {
    let Some(FreshImport { id_without_region, refreshes }) = with_private(cx, |it| it.fresh_import.clone())
    else {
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
