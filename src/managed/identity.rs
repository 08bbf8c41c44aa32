//! What identities and import ids have in common.

use crate::aws::{Arn, Cx, region};
use crate::tfplugin::schema::Presence;
use crate::tfplugin::{Diagnostic, Import, Model, Result, model};

model! {
    /// For an identity that holds no ARN.
    pub struct IdentityLocation {
        /// The AWS account. Defaults to that of the credentials.
        account_id: Option<String> = optional(),
        /// The AWS region. Defaults to the provider's.
        region: Option<String> = optional(),
    }
}

/// `None` until the object's `home` is an ARN.
pub fn located<I: Model>(mut identity: I, home: &str) -> Option<I> {
    let Arn { account, region, .. } = Arn::parse(home)?;
    identity.set_part(&IdentityLocation {
        account_id: Some(account.to_owned()),
        region: Some(region.to_owned()),
    });
    Some(identity)
}

pub struct Wanted {
    pub id: String,
    pub region: String,
    /// Whether the region is merely the provider's.
    pub region_is_assumed: bool,
}

/// What an import names, and where to look for it. An import id may end in `@region`.
pub async fn wanted<I: Model>(cx: &Cx, import: Import<I>, separator: &str) -> Result<Wanted> {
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
    Ok(Wanted { id, region, region_is_assumed })
}
