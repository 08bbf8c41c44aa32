//! The `region` argument, the check of a region's name, and the choice of the region to call.

use super::{Arn, Cx};
use crate::tfplugin::schema::spec::{optional, optional_computed};
use crate::tfplugin::{Result, Spec, model};

pub fn argument() -> Spec<String> {
    optional_computed().described("The AWS region. Defaults to the provider's.").check(check)
}

/// The `region` argument of an action. It is not computed, since actions cannot have computed attributes.
pub fn action_argument() -> Spec<Option<String>> {
    optional()
        .described("The AWS region. Defaults to the one in the ARN, or else to the provider's.")
        .check(check)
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

/// Names an action's target for a message, such as `secret "db" in eu-west-1`.
pub async fn describe_target(cx: &Cx, noun: &str, id: &str, region: Option<&str>) -> String {
    let place = resolve(cx, region.unwrap_or_default(), id).await.map(|region| format!(" in {region}"));
    format!("{noun} {id:?}{}", place.unwrap_or_default())
}
