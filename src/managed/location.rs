//! Where a resource lives: its region, and the key or secret that it belongs to.

use super::AwsResource;
use crate::aws::{Arn, Cx, region};
use crate::tfplugin::{Diagnostic, Embeds, Field, Plan, Provider, Result, Timeouts, model};

model! {
    pub struct Location {
        region: String = region::argument().forces_replacement(),
        /// The AWS account. It is known when a create is planned, so that a saved plan is applied in no other.
        account_id: Option<String> = computed(),
        timeouts: Option<Timeouts> = block(),
    }
}

impl Location {
    pub fn in_region(region: &str) -> Self {
        Self { region: region.to_owned(), ..Self::default() }
    }
}

/// The argument that names the key or secret that a resource belongs to.
pub struct Owner {
    pub argument: &'static str,
    /// Whether the text is one of the ways to name what has the ARN.
    pub names: fn(text: &str, arn: &str) -> bool,
}

/// Gives a region to a state that has none: that of its `object_arn`, or else the provider's.
pub async fn complete_region<M: Embeds<Location>>(cx: &Cx, state: &mut M, object_arn: String) -> Result<()> {
    let location: Location = state.part();
    if location.region.is_empty() {
        state.set_part(&Location { region: region::resolve(cx, "", &object_arn).await?, ..location });
    }
    Ok(())
}

/// A new resource goes to the provider's region. An existing one stays where it is, so that a wrong
/// AWS_REGION replaces nothing.
pub async fn plan_region<M: Embeds<Location>>(cx: &Cx, plan: &mut Plan<M>) -> Result<()> {
    let field = Location::region.of();
    if !plan.config.lacks(field) || cx.provider.unresolved().is_some() {
        return Ok(());
    }
    match (plan.planned.get(field), cx.default_region().await) {
        (None, provider_region) => plan.set(field, &provider_region?),
        (Some(region), Ok(provider_region)) if !region.is_empty() && region != provider_region => {
            cx.warn(Diagnostic::warning(
                "The resource is not in the provider's region",
                format!(
                    "It stays in {region}, although the provider is set to {provider_region}. Set `region = \
                     \"{region}\"` on it to keep it there without this warning, or another region to replace it."
                ),
            ));
        }
        _ => {}
    }
    Ok(())
}

/// Takes another spelling of the owner for no change, and refuses one in another region, which AWS would
/// report as missing. `object_arn` is the prior state's.
pub fn plan_owner<M: Embeds<Location>>(
    plan: &mut Plan<M>,
    owner: &Owner,
    object_arn: Option<&str>,
) -> Result<()> {
    let field = Field::<M, String>::new(owner.argument);
    if plan.config.get(field).zip(object_arn).is_some_and(|(text, arn)| (owner.names)(&text, arn)) {
        plan.keep_prior(field);
    }
    let (region, text) = (plan.planned.get(Location::region.of()), plan.planned.get(field));
    match (region.as_deref(), text.as_deref().and_then(Arn::parse)) {
        (Some(region), Some(Arn { region: other, .. })) if !region.is_empty() && other != region => {
            let advice = format!(
                "It is in {other}, but this resource is in {region}. Set `region = \"{other}\"` on it."
            );
            Err(Diagnostic::invalid(field, advice))
        }
        _ => Ok(()),
    }
}

/// Nothing of a create's plan reaches its apply. But core plans again there, and stops if a known value differs.
pub async fn plan_account<M: Embeds<Location>>(cx: &Cx, plan: &mut Plan<M>) -> Result<()> {
    let Some(region) = plan.planned.get(Location::region.of()).filter(|_| plan.prior.is_none()) else {
        return Ok(());
    };
    match cx.account(&region).await {
        Ok(account) => plan.set(Location::account_id.of(), &account),
        Err(_) if cx.provider.unresolved().is_some() => {}
        Err(error) => return Err(error),
    }
    Ok(())
}

/// For what was imported, or written by a release that did not record it.
pub fn learn_account(state: &mut impl AwsResource) {
    let location: Location = state.part();
    if location.account_id.is_none() {
        let account_id = Arn::parse(state.facts().object_arn).map(|arn| arn.account.to_owned());
        state.set_part(&Location { account_id, ..location });
    }
}

/// Comes before an update or a delete, whose calls could reach a namesake in the account of other credentials.
/// A resource that names its key or secret by ARN may be meant for another account.
pub async fn require_own_account<R: AwsResource>(cx: &Cx, state: &R) -> Result<()> {
    let is_arn = |owner: Owner| state.to_value().get(owner.argument).as_str().and_then(Arn::parse).is_some();
    let object_arn = Arn::parse(state.facts().object_arn).filter(|_| !R::OWNER.is_some_and(is_arn));
    let Some(Arn { account, region, .. }) = object_arn else { return Ok(()) };
    match cx.account(region).await? {
        Some(caller) if caller != account => Err(Diagnostic::failure(format!(
            "It belongs to the account {account}, but the credentials are for {caller}. Nothing was written. Use \
             credentials for {account}."
        ))),
        _ => Ok(()),
    }
}
