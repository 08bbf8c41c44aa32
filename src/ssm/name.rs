//! The ways to name a parameter. `foo` and `/foo` are one parameter, with one ARN.

use crate::aws::Arn;
use crate::tfplugin::text;

const LONGEST_ARN: usize = 1011;
const SHORTEST_ARN_START: usize = "arn:aws:ssm:us-east-1:111122223333:parameter".len();
/// AWS's guide says 15, and AWS takes 16.
const MAX_LEVELS: usize = 16;

text! {
    /// The name of a parameter that we write.
    pub struct Name {
        fn equivalent(&self, other: &Self) -> bool {
            path(self) == path(other)
        }
    }
}

/// The name with a leading slash, from a name or an ARN. A `:version` or `:label` stays on it.
pub fn path(text: &str) -> String {
    let name = Arn::parse(text).and_then(|arn| arn.resource.strip_prefix("parameter")).unwrap_or(text);
    let name = name.trim_matches(' ');
    format!("/{}", name.strip_prefix('/').unwrap_or(name))
}

/// The name as AWS lists it: with a leading slash only in a hierarchy.
pub fn canonical(text: &str) -> String {
    let path = path(text);
    path.strip_prefix('/').filter(|rest| !rest.contains('/')).unwrap_or(&path).to_owned()
}

/// Whether `text` is the name, in either spelling, or the ARN of the parameter that has this `arn`.
pub fn refers_to(text: &str, arn: &str) -> bool {
    if Arn::parse(text).is_some() { text == arn } else { path(text) == path(arn) }
}

pub fn account(arn: &str) -> Option<&str> {
    Arn::parse(arn).map(|arn| arn.account)
}

/// The name with and without its leading slash, for a filter that may compare names as text.
pub fn spellings(text: &str) -> Vec<String> {
    let mut both = vec![canonical(text), path(text)];
    both.dedup();
    both
}

pub fn check_writable(text: &str) -> Result<(), String> {
    if Arn::parse(text).is_some() {
        return Err(format!("Give the name, and not the ARN: {:?}.", canonical(text)));
    }
    let (text, path) = (text.trim_matches(' '), path(text));
    let levels: Vec<_> = path.split('/').skip(1).collect();
    let first = levels.first().copied().unwrap_or_default().to_ascii_lowercase();
    let is_reserved = |word: &&str| if levels.len() == 1 { first.starts_with(*word) } else { first == *word };
    if let Some(odd) = text.chars().find(|it| !it.is_ascii_alphanumeric() && !"_.-/".contains(*it)) {
        Err(format!("It holds {odd:?}. Use only letters, digits and _.-/"))
    } else if levels.contains(&"") {
        Err("A name may not be empty, end in a slash, or hold two slashes in a row.".to_owned())
    } else if levels.len() > 1 && !text.starts_with('/') {
        Err(format!("A name that holds a slash must start with one. Write {path:?}."))
    } else if let Some(word) = ["aws", "ssm"].into_iter().find(is_reserved) {
        Err(format!("AWS reserves the names that start with {word:?}. Choose another."))
    } else if levels.len() > MAX_LEVELS {
        Err(format!("It has {} levels. Use at most 15.", levels.len()))
    } else if SHORTEST_ARN_START + path.len() > LONGEST_ARN {
        Err(format!(
            "It is too long. A parameter's ARN may have {LONGEST_ARN} characters, its name included."
        ))
    } else {
        Ok(())
    }
}

/// The check of a name that is only read. AWS's own parameters follow other rules than those that we may write.
pub fn check_readable(text: &str) -> Result<(), String> {
    if text.trim().is_empty() {
        Err("It is empty. Give a parameter's name or ARN.".to_owned())
    } else {
        Ok(())
    }
}

pub fn check_hierarchy(text: &str) -> Result<(), String> {
    if text.starts_with('/') {
        Ok(())
    } else {
        Err(format!("A path starts with a slash. Write \"/{text}\"."))
    }
}
