//! Parses a shared config or credentials file as hashicorp/aws does. Any other reading could pick other credentials,
//! and so act as another identity.
//!
//! `configparser` parses each line. Only the grouping of lines into sections is ours, for three rules that it lacks:
//!
//! - A bad line affects only its own section. The library would refuse the whole file.
//! - An indented setting is nested only under a setting without a value, as in `s3 =`. Anywhere else it is an ordinary
//!   setting. The library would either join it to the line above or never nest it.
//! - A comment after a value needs a space before it, since an SSO start URL may contain `#`.

use std::collections::BTreeMap;

use configparser::ini::Ini;

/// It has no `Debug`, since some settings are secret.
#[derive(Clone, Default)]
pub struct Section {
    /// By key in lower case. One that is nested under another is `outer.inner`.
    settings: BTreeMap<String, String>,
    /// The file and line of the first line that is not a setting. Its text is never quoted, since it may be a secret.
    pub invalid_line: Option<String>,
    /// The file and line of a heading that lacks its `]`, which leaves the end of this section unclear.
    pub unclosed_heading: Option<String>,
}

impl Section {
    /// An empty value counts as unset.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.as_written(key).map(unquoted).filter(|value| !value.is_empty())
    }

    pub fn as_written(&self, key: &str) -> Option<&str> {
        self.settings.get(key).map(|value| value.trim())
    }

    pub fn merge(&mut self, later: Self) {
        self.settings.extend(later.settings);
        self.invalid_line = self.invalid_line.take().or(later.invalid_line);
        self.unclosed_heading = self.unclosed_heading.take().or(later.unclosed_heading);
    }
}

/// Each section with its heading, in order. `file` is the file's name for messages.
pub fn sections(file: &str, text: &str) -> Vec<(String, Section)> {
    let mut found = Vec::new();
    let (mut heading, mut section) = (None, Section::default());
    // The last setting that is not nested, and how far it is indented.
    let mut outer: Option<(String, usize)> = None;
    for (number, line) in (1..).zip(text.lines().map(without_comment)) {
        let location = || Some(format!("{file} on line {number}"));
        let indent = line.len() - line.trim_start().len();
        let under = outer.as_ref().filter(|(_, outer_indent)| indent > *outer_indent);
        let under = under.and_then(|(key, _)| Some((key, section.settings.get_mut(key)?)));
        match (Line::read(line), under) {
            (Line::Blank, _) => {}
            (Line::Heading(next), _) => {
                if next.is_none() {
                    section.unclosed_heading = location();
                }
                found.extend(std::mem::replace(&mut heading, next).zip(Some(std::mem::take(&mut section))));
                outer = None;
            }
            (Line::Setting(key, value), Some((outer_key, outer_value))) if outer_value.is_empty() => {
                section.settings.insert(format!("{outer_key}.{key}"), value);
            }
            (kind, Some((_, value))) if matches!(kind, Line::Other) || value.ends_with('\\') => {
                *value = format!("{value}\n{}", line.trim());
            }
            (Line::Setting(key, value), _) => {
                section.settings.insert(key.clone(), value);
                outer = Some((key, indent));
            }
            (Line::Other, _) => section.invalid_line = section.invalid_line.take().or_else(location),
        }
    }
    found.extend(heading.zip(Some(section)));
    found
}

enum Line {
    Blank,
    /// `None` if it is not closed.
    Heading(Option<String>),
    Setting(String, String),
    Other,
}

impl Line {
    /// The parser is given one line at a time, because it refuses a whole text for one bad line.
    fn read(line: &str) -> Self {
        let mut parser = Ini::new_cs();
        parser.set_inline_comment_symbols(Some(&[]));
        let parsed = parser.read(line.to_owned()).map(|sections| sections.into_iter().next());
        match parsed {
            Ok(None) => Self::Blank,
            Ok(Some((heading, settings))) => match settings.into_iter().next() {
                None => Self::Heading(Some(heading)),
                Some((key, Some(value))) if !key.contains(char::is_whitespace) => {
                    Self::Setting(key.to_lowercase(), value)
                }
                Some(_) => Self::Other,
            },
            Err(_) if line.trim_start().starts_with('[') => Self::Heading(None),
            Err(_) => Self::Other,
        }
    }
}

/// After a setting, a comment needs a space before it: a start URL may hold a `#`.
fn without_comment(line: &str) -> &str {
    let mut marks = line.match_indices(['#', ';']).map(|(at, _)| &line[..at]);
    marks.find(|before| before.ends_with([' ', '\t'])).unwrap_or(line)
}

/// Without the quotes around all of it. A command such as `"a b" "c"` keeps its own.
fn unquoted(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote));
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_read_as_it_is_meant() {
        for (lines, key, value) in [
            ("\tKey: a=b ; note", "key", Some("a=b")),
            ("key = https://sso.test/start#/", "key", Some("https://sso.test/start#/")),
            ("other = 1\n  # key = no\n  key = 'a b' # note", "key", Some("a b")),
            (r#"key = "a b" "c""#, "key", Some(r#""a b" "c""#)),
            ("key = run \\\n  --url=x", "key", Some("run \\\n--url=x")),
            ("key =\n  run --url https://x", "key", Some("run --url https://x")),
            ("=====\nstray\nkey = 1\nKEY = 2", "key", Some("2")),
            ("key = \"\"", "key", None),
            ("s3 =\n  key = nested", "key", None),
            ("  s3 =\n    a = 1\n    key = nested\n  key = own", "s3.key", Some("nested")),
            ("  s3 =\n    key = nested\n  key = own", "key", Some("own")),
            ("[next\nkey = theirs", "key", None),
        ] {
            let found = sections("file", &format!("A title\r\n [ Ours ]; note\r\n{lines}"));
            assert_eq!((found.len(), &*found[0].0, found[0].1.get(key)), (1, "Ours", value), "{lines}");
        }
    }
}
