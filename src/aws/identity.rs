//! What identities and import ids have in common.

use super::{Arn, Cx, region};
use crate::tfplugin::schema::spec::optional;
use crate::tfplugin::{Diagnostic, Import, Result, Spec};

pub fn account_id() -> Spec<Option<String>> {
    optional().described("The AWS account. Defaults to that of the credentials.")
}

pub fn region() -> Spec<Option<String>> {
    optional().described("The AWS region. Defaults to the provider's.")
}

/// The `account_id` and `region` of an identity, from the object's ARN.
pub fn home(arn: &str) -> Option<(Option<String>, Option<String>)> {
    Arn::parse(arn).map(|arn| (Some(arn.account.to_owned()), Some(arn.region.to_owned())))
}

/// What an import names, and where to look for it.
pub struct Wanted {
    pub id: String,
    pub region: String,
}

/// An identity that an import can go by.
pub trait Locate {
    /// The import id that names the same object, and the identity's account and region.
    fn locate(self) -> (String, Option<String>, Option<String>);
}

impl<I: Locate> Import<I> {
    /// An import id may end in `@region`.
    pub async fn wanted(self, cx: &Cx) -> Result<Wanted> {
        let (id, account, region) = match self {
            Self::Identity(identity) => identity.locate(),
            // A secret's name can hold an @ too.
            Self::Id(text) => match text.rsplit_once('@').filter(|(_, region)| region::check(region).is_ok())
            {
                Some((id, region)) => (id.to_owned(), None, Some(region.to_owned())),
                None => (text, None, None),
            },
        };
        if id.is_empty() {
            return Err(Diagnostic::failure(
                "The id to import is empty. The type's reference page shows its form.",
            ));
        }
        let region = region::resolve(cx, &region.unwrap_or_default(), &id).await?;
        if let Some(account) = account
            && let Some(caller) = cx.account(&region).await?.filter(|caller| *caller != account)
        {
            return Err(Diagnostic::failure(format!(
                "The identity names the account {account}, but the credentials are for {caller}. \
                 Use a provider block with credentials for {account}."
            )));
        }
        Ok(Wanted { id, region })
    }
}
