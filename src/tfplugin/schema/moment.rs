//! A point in time, as an argument.

use super::{Rule, text};

text! {
    /// A time in RFC 3339, as `timestamp()` and `plantimestamp()` give it.
    pub struct Moment {
        fn rules() -> Vec<Rule> {
            vec![Rule::Text(|text| match Moment::from(text).unix_time() {
                Some(_) => Ok(()),
                None => Err(format!("{text:?} is not a time in RFC 3339. Write one such as \"2026-05-01T12:00:00Z\".")),
            })]
        }
    }
}

impl Moment {
    /// `None` unless it is well formed.
    pub fn unix_time(&self) -> Option<i64> {
        self.parse().ok().map(jiff::Timestamp::as_second)
    }
}
