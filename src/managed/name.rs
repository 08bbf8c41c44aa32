//! Names made from a `name_prefix`, in the form that hashicorp/aws makes and recognises.

use crate::tfplugin::{Diagnostic, Draft, Field, Model, now};

/// Eighteen digits of time, then eight of hexadecimal.
pub const SUFFIX_LENGTH: usize = 26;

/// Ends the error for a name that is taken. Core does not tell a create that it is half of a replacement.
pub const IF_CREATED_FIRST: &str = "If this is a replacement under `create_before_destroy`, the old object still has the \
                                    name: change the name, or remove that setting.";
const TIME_DIGITS: usize = 18;

pub fn generate(prefix: &str) -> String {
    let time = now();
    format!(
        "{prefix}{}{:04}{:08x}",
        time.strftime("%Y%m%d%H%M%S"),
        time.subsec_microsecond() / 100,
        fastrand::u32(..)
    )
}

/// The prefix of a generated name; empty for any other name.
pub fn prefix_of(name: &str) -> &str {
    let is_generated = |suffix: &str| {
        suffix.bytes().all(|digit| digit.is_ascii_hexdigit())
            && suffix.bytes().take(TIME_DIGITS).all(|digit| digit.is_ascii_digit())
    };
    let split = name.len().checked_sub(SUFFIX_LENGTH).and_then(|at| name.split_at_checked(at));
    split.filter(|(_, suffix)| is_generated(suffix)).map_or("", |(prefix, _)| prefix)
}

/// Refuses both at once, unless they agree, as they do in a generated configuration.
pub fn validate<M: Model>(
    config: &Draft<M>,
    name: Field<M, String>,
    prefix: Field<M, String>,
) -> Vec<Diagnostic> {
    match (config.get(name), config.get(prefix)) {
        (Some(name), Some(start)) if !name.is_empty() && !start.is_empty() && prefix_of(&name) != start => {
            vec![Diagnostic::invalid(prefix, "Set either `name` or `name_prefix`, not both.")]
        }
        _ => Vec::new(),
    }
}

/// The check of a name that may hold only ASCII letters, digits and `punctuation`.
pub fn check_characters(text: &str, punctuation: &str) -> Result<(), String> {
    match text.chars().find(|letter| !letter.is_ascii_alphanumeric() && !punctuation.contains(*letter)) {
        Some(letter) => {
            Err(format!("It holds {letter:?}. Use only ASCII letters, digits and these: {punctuation}"))
        }
        None => Ok(()),
    }
}
