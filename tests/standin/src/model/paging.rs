//! Pages and their tokens.

use std::ops::RangeInclusive;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{Request, Result, World, fail};

/// How one operation pages.
pub(crate) struct Paging {
    pub token: &'static str,
    pub size: &'static str,
    pub sizes: RangeInclusive<u64>,
    pub default_size: u64,
    pub bad_token: &'static str,
}

/// Where a page starts and how much it holds.
pub(crate) struct Cursor {
    /// The id of the last item already sent.
    pub after: String,
    size: usize,
}

const AFTER_RESULTS: &str = "full:";
const AFTER_EMPTY_PAGE: &str = "empty:";

impl Paging {
    pub fn cursor(&self, world: &World, request: &Request) -> Result<Cursor> {
        let token = match request.text(self.token) {
            Some(token) => {
                String::from_utf8(BASE64_STANDARD.decode(token).unwrap_or_default()).unwrap_or_default()
            }
            None => AFTER_RESULTS.to_owned(),
        };
        let Some(after) = token.strip_prefix(AFTER_RESULTS).or(token.strip_prefix(AFTER_EMPTY_PAGE)) else {
            return fail(self.bad_token, "The pagination token is invalid.");
        };
        let asked = request.number(self.size, self.sizes.clone())?.unwrap_or(self.default_size) as usize;
        let size = match &world.settings {
            _ if request.outsider => asked,
            settings if settings.short_pages && token.starts_with(AFTER_RESULTS) => 0,
            settings => settings.page_size.map_or(asked, |cap| cap.min(asked)),
        };
        Ok(Cursor { after: after.to_owned(), size })
    }
}

impl Cursor {
    /// One page of `items`, which come in the order of their ids, and the token for the next.
    pub fn page<T>(&self, items: impl IntoIterator<Item = (impl AsRef<str>, T)>) -> (Vec<T>, Option<String>) {
        let mut items = items.into_iter().skip_while(|(id, _)| id.as_ref() <= self.after.as_str());
        let (ids, page): (Vec<_>, Vec<T>) = items.by_ref().take(self.size).unzip();
        let token = items.next().map(|_| match ids.last() {
            Some(id) => format!("{AFTER_RESULTS}{}", id.as_ref()),
            None => format!("{AFTER_EMPTY_PAGE}{}", self.after),
        });
        (page, token.map(|token| BASE64_STANDARD.encode(token)))
    }
}
