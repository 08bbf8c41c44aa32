//! What every service is built from.

mod arn;
mod error;
mod paging;
mod random;
mod request;
mod table;
mod tags;

use std::time::Duration;

use aws_smithy_types::DateTime;
use aws_smithy_types::date_time::Format;
use serde_json::Value;

pub(crate) use arn::Arn;
pub use error::ApiError;
pub(crate) use error::{Reply, Result, fail};
pub(crate) use paging::Paging;
pub(crate) use random::{Random, UPPER_AND_DIGITS};
pub(crate) use request::Request;
pub(crate) use table::{Table, View};
pub(crate) use tags::{TagStyle, Tags};

use crate::access::AccessKeys;
use crate::settings::Settings;
use crate::{fleet, kms, policy, secrets, ssm};

/// Everything that exists. Objects are filed by ARN, which keeps accounts and regions apart.
#[derive(Default)]
pub(crate) struct World {
    pub settings: Settings,
    pub random: Random,
    pub access_keys: AccessKeys,
    pub principals: policy::Principals,
    pub keys: Table<kms::Key>,
    pub aliases: Table<kms::Alias>,
    pub grants: Table<kms::Grant>,
    pub secrets: Table<secrets::Secret>,
    pub parameters: ssm::Parameters,
    pub key_uses: kms::Uses,
    pub read_days: secrets::ReadDays,
    pub fleets: fleet::Fleets,
}

impl World {
    /// The items in the order in which AWS answers, where it promises none.
    pub fn any_order<T>(&self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut items: Vec<T> = items.into_iter().collect();
        if self.settings.shuffle_answers {
            self.random.shuffle(&mut items);
        }
        items
    }
}

/// A moment, as the time since the Unix epoch. It advances with tokio's clock.
pub(crate) type Time = Duration;

pub(crate) fn days(count: u64) -> Duration {
    Duration::from_secs(count * 86_400)
}

/// A date as the JSON protocols write it.
pub(crate) fn epoch_date(time: Time) -> Value {
    (time.as_millis() as f64 / 1000.0).into()
}

/// A date as the XML protocols write it.
pub(crate) fn iso_date(time: Time) -> Value {
    DateTime::from_secs(time.as_secs().cast_signed()).fmt(Format::DateTime).ok().into()
}

/// Whether `text` holds only ASCII letters, digits and characters of `others`.
pub(crate) fn made_of(text: &str, others: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

/// Matches an IAM action against a pattern with `*` and `?`, ignoring case.
pub(crate) fn wildcard_match(pattern: &str, text: &str) -> bool {
    // `matched[n]`: whether the pattern so far matches the first `n` bytes.
    let mut matched = vec![false; text.len() + 1];
    matched[0] = true;
    for symbol in pattern.bytes() {
        if symbol == b'*' {
            (1..matched.len()).for_each(|n| matched[n] |= matched[n - 1]);
        } else {
            for (n, byte) in text.bytes().enumerate().rev() {
                matched[n + 1] = matched[n] && (symbol == b'?' || symbol.eq_ignore_ascii_case(&byte));
            }
            matched[0] = false;
        }
    }
    matched[text.len()]
}
