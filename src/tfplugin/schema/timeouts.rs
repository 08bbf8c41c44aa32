//! The `timeouts` block. The lifecycle finds it by that name and turns it into each call's deadline.

use std::time::Duration;

use super::{Attr, Rule, model, text};
use crate::tfplugin::Value;

text! {
    /// A length of time, such as `30s` or `1h30m`.
    pub struct Span {
        fn rules() -> Vec<Rule> {
            vec![Rule::Text(|text| match Span::from(text).duration() {
                Some(_) => Ok(()),
                None => Err(format!("{text:?} is not a length of time. Write one such as \"30s\", \"10m\" or \"1h30m\".")),
            })]
        }
    }
}

impl Span {
    /// Longer spans are cut to this, so that adding one to the clock cannot overflow.
    const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

    /// `None` unless it is well formed and more than zero.
    pub fn duration(&self) -> Option<Duration> {
        let signed = self.parse::<jiff::SignedDuration>().ok().filter(jiff::SignedDuration::is_positive)?;
        Some(signed.unsigned_abs().min(Self::LONGEST))
    }
}

model! {
    /// How long each operation may take, such as `30s` or `1h`.
    pub struct Timeouts {
        /// Defaults to 20 minutes.
        create: Option<Span> = optional(),
        /// Defaults to 5 minutes.
        read: Option<Span> = optional(),
        /// Defaults to 20 minutes.
        update: Option<Span> = optional(),
        /// Defaults to 20 minutes.
        delete: Option<Span> = optional(),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Create,
    Read,
    Update,
    Delete,
}

impl Operation {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Read => "read",
            Self::Update => "update",
            Self::Delete => "delete",
        }
    }

    /// How long this may take for a configuration or state.
    pub fn limit(self, object: &Value) -> Duration {
        let default = Duration::from_mins(if self == Self::Read { 5 } else { 20 });
        Span::from_value(object.get("timeouts").get(self.verb())).duration().unwrap_or(default)
    }
}
