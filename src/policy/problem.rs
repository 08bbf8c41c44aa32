//! The error and warning types, and helpers that quote a user's text in their messages.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub summary: String,
    pub detail: String,
}

impl Warning {
    pub(super) fn new(summary: &str, detail: String) -> Self {
        Self { summary: summary.to_owned(), detail }
    }
}

/// Why a policy was refused: where the problem is, what is wrong, and what to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    position: String,
    message: String,
}

impl Problem {
    pub(super) fn new(position: impl Into<String>, message: impl Into<String>) -> Self {
        Self { position: position.into(), message: message.into() }
    }

    pub(super) fn overall(message: impl Into<String>) -> Self {
        Self::new("", message)
    }

    /// A problem at a byte offset of `text`. Columns count characters, as editors do.
    pub(super) fn at(text: &str, offset: usize, message: impl Into<String>) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        Self::new(format!("line {line}, column {column}"), message)
    }

    pub(super) fn within(self, statement: &str) -> Self {
        Self::new(format!("{statement}, {}", self.position), self.message)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.position.is_empty() {
            write!(f, "{}: ", self.position)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}

/// Prepares a user's text for a message: on one line, with invisible characters escaped, and truncated.
pub(super) fn excerpt(text: &str) -> String {
    const LONGEST: usize = 256;
    let mut shown = String::new();
    for c in text.chars().take(LONGEST) {
        match c {
            '"' | '\'' | '\\' => shown.push(c),
            _ => shown.extend(c.escape_debug()),
        }
    }
    if text.chars().nth(LONGEST).is_some() {
        shown.push_str("...");
    }
    shown
}

pub(super) fn quoted(text: &str) -> String {
    format!("\"{}\"", excerpt(text))
}

/// The known word that `written` is most likely a typo of.
pub(super) fn closest<'a>(written: &str, known: &[&'a str]) -> Option<&'a str> {
    let written = excerpt(written).to_lowercase();
    let distances = known.iter().map(|&word| (strsim::osa_distance(&written, &word.to_lowercase()), word));
    let (distance, word) = distances.min()?;
    (distance <= (word.len() / 3).max(1)).then_some(word)
}

/// Says that `written` is none of the `known` words, and which to use.
pub(super) fn unknown(what: &str, written: &str, known: &[&str]) -> String {
    let advice = match closest(written, known) {
        Some(word) => format!("Did you mean \"{word}\"?"),
        None => format!("Use one of: {}.", known.join(", ")),
    };
    format!("{} is not {what}. {advice}", quoted(written))
}
