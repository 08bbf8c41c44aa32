//! The `region` attribute that every type has.

use super::{Arn, Cx};
use crate::tfplugin::schema::spec::optional_computed;
use crate::tfplugin::{Diagnostic, Field, Model, Plan, Provider, Result, Spec, model};

/// For a resource.
pub fn attribute() -> Spec<String> {
    argument().forces_replacement()
}

/// For a data source or an ephemeral resource.
pub fn argument() -> Spec<String> {
    optional_computed().described("The AWS region. Defaults to the provider's.").check(check)
}

model! {
    /// Finds what an account holds in one region.
    pub struct Query {
        /// The AWS region. Defaults to the provider's.
        region: Option<String> = optional().check(check),
    }
}

/// Only the shape is checked, so that a new region needs no new release.
pub fn check(text: &str) -> Result<(), String> {
    let words: Vec<_> = text.split('-').collect();
    let is_word = |word: &&str| !word.is_empty() && word.bytes().all(|letter| letter.is_ascii_lowercase());
    match words.split_last() {
        Some((number, names))
            if names.len() >= 2 && names.iter().all(is_word) && number.parse::<u8>().is_ok() =>
        {
            Ok(())
        }
        _ => Err(format!("{text:?} is not the name of a region. Write one such as \"eu-west-1\".")),
    }
}

/// The region to call: `region` if it is set, else that of `arn` if it is one, else the provider's.
pub async fn resolve(cx: &Cx, region: &str, arn: &str) -> Result<String> {
    let named = [region, Arn::parse(arn).map_or("", |arn| arn.region)].into_iter().find(|it| !it.is_empty());
    match named {
        Some(region) => Ok(region.to_owned()),
        None => cx.default_region().await,
    }
}

/// A new resource goes to the provider's region. An existing one stays where it is, so that a wrong
/// AWS_REGION replaces nothing.
pub async fn plan<M: Model>(cx: &Cx, plan: &mut Plan<M>, field: Field<M, String>) -> Result<()> {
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

/// Refuses an attribute that holds the ARN of something in another region, which AWS would report as missing.
pub fn require_same<M: Model, T>(plan: &Plan<M>, region: Field<M, String>, field: Field<M, T>) -> Result<()> {
    let (region, text) = (plan.planned.get(region), plan.planned.get(Field::<M, String>::new(field.name())));
    match (region.as_deref(), text.as_deref().and_then(Arn::parse)) {
        (Some(region), Some(arn)) if !region.is_empty() && arn.region != region => Err(Diagnostic::invalid(
            field,
            format!(
                "It is in {0}, but this resource is in {region}. Set `region = \"{0}\"` on it.",
                arn.region
            ),
        )),
        _ => Ok(()),
    }
}
