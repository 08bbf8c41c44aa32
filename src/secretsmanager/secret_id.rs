//! The ways to name a secret: by name, by ARN, or by its ARN without the random ending.

use crate::aws::Arn;
use crate::managed::{Owner, name};
use crate::tfplugin::schema::spec::required;
use crate::tfplugin::{Spec, model};

pub const MAX_NAME: usize = 512;
/// A dash and six random characters.
const ARN_ENDING: usize = 7;

model! {
    pub struct ArnIdentity {
        /// The secret's ARN.
        secret_arn: String = required(),
    }
}

pub const fn owner(argument: &'static str) -> Option<Owner> {
    Some(Owner { argument, names: refers_to })
}

/// The `secret_id` of a resource that belongs to a secret.
pub fn attribute() -> Spec<String> {
    argument().forces_replacement()
}

pub fn argument() -> Spec<String> {
    required().described("The secret's name or ARN.").check(check)
}

/// Services such as RDS put a `!` in the names of their secrets.
pub fn check_name(text: &str) -> Result<(), String> {
    name::check_characters(text, "/_+=.@-!")
}

pub fn check_new_name(text: &str) -> Result<(), String> {
    name::check_characters(text, "/_+=.@-")
}

fn check(text: &str) -> Result<(), String> {
    match Arn::parse(text) {
        Some(arn) if arn.service == "secretsmanager" => Ok(()),
        Some(arn) => Err(format!("This is an ARN of {}. Give a secret's name or ARN.", arn.service)),
        None if text.is_empty() => Err("It is empty. Give a secret's name or ARN.".to_owned()),
        None => check_name(text),
    }
}

/// Whether `id` is one of the ways to name the secret that has the full `arn`.
pub fn refers_to(id: &str, arn: &str) -> bool {
    let partial = arn.len().checked_sub(ARN_ENDING).and_then(|end| arn.get(..end)).and_then(Arn::parse);
    id == arn
        || partial.is_some_and(|it| it.to_string() == id || it.resource.strip_prefix("secret:") == Some(id))
}

/// The name without anything that looks like an ARN's random ending, so all ids of one secret give the same result. A
/// few other secrets may give it too.
pub fn base_name(id: &str) -> &str {
    let name = Arn::parse(id).map_or(id, |arn| arn.resource.trim_start_matches("secret:"));
    let is_ending = |at: &usize| name.as_bytes().get(*at) == Some(&b'-');
    name.len().checked_sub(ARN_ENDING).filter(is_ending).map_or(name, |at| base_name(&name[..at]))
}

/// The first of `candidates` that is an ARN, or else the last one that is not empty.
///
/// A secret that is created again under its name gets another ARN, so only the ARN tracks the same secret.
pub fn prefer_arn<'a>(candidates: &[&'a str]) -> &'a str {
    let arn = candidates.iter().find(|text| Arn::parse(text).is_some());
    arn.or_else(|| candidates.iter().rfind(|text| !text.is_empty())).unwrap_or(&"")
}
