//! Names the cause when text is not JSON.

use super::problem::Problem;

const CURLY_QUOTES: [char; 6] = ['“', '”', '„', '‘', '’', '«'];

pub fn diagnose(text: &str, error: &serde_json::Error) -> Problem {
    if let Some(message) = not_a_policy(text.trim()) {
        return Problem::overall(message);
    }
    let (offset, cause) = if error.is_eof() {
        (text.trim_end().len(), "the text ends too early. Add the missing quote, bracket or brace.".into())
    } else {
        cause(text, error)
    };
    Problem::at(text, offset, format!("invalid JSON: {cause}"))
}

fn not_a_policy(text: &str) -> Option<&'static str> {
    let starts_like_json = text.starts_with(['{', '[', '"']);
    Some(if text.is_empty() {
        "the policy is empty. Give a JSON policy, for example with jsonencode(), or use null for none."
    } else if text.starts_with("%7B") {
        "the policy is URL-encoded. Decode it first."
    } else if !starts_like_json && (text.ends_with(".json") || text.starts_with("file://")) {
        "this is the name of a file, not a policy. Read the file with file() or templatefile()."
    } else {
        return None;
    })
}

fn cause(text: &str, error: &serde_json::Error) -> (usize, String) {
    let reason = error.to_string();
    let reason = reason.split(" at line ").next().unwrap_or_default();
    let line_start: usize =
        text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let offset = text.floor_char_boundary((line_start + error.column()).saturating_sub(1));
    let (before, rest) = text.split_at(offset);

    if reason.starts_with("control character") {
        let cause = "a string holds a line break, a tab or another control character. Close it with a \
                     straight quote (\"), or remove the character.";
        return (offset, cause.into());
    }
    if reason.starts_with("invalid escape") {
        return (offset, "a backslash starts an unknown escape. Write \\\\ for a backslash.".into());
    }
    if let Some(up_to_comma) = before.trim_end().strip_suffix(',')
        && rest.starts_with(['}', ']'])
    {
        return (up_to_comma.len(), "a trailing comma. Remove it.".into());
    }
    let cause = match rest.chars().next().unwrap_or_default() {
        c if CURLY_QUOTES.contains(&c) => format!("a curly quote ({c}). Use straight quotes (\")."),
        '\u{a0}' | '\u{202f}' => "a non-breaking space. Replace it with an ordinary space.".into(),
        c if c.is_whitespace() || c.is_control() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{feff}') => {
            stray_space(c, reason)
        }
        '/' | '#' => "a comment, which JSON does not allow. Remove it, or use jsonencode().".into(),
        '\'' => "a single quote. Use double quotes (\").".into(),
        '`' => "a backtick. Remove the Markdown around the policy.".into(),
        '\\' => "a backslash outside a string, as if the policy was encoded twice. Unescape it.".into(),
        '$' => "a placeholder that was not filled in. Read the file with templatefile().".into(),
        '=' => "\"=\" where JSON has \":\". To write a policy in HCL, use jsonencode().".into(),
        _ if reason == "trailing characters" => {
            "more text follows the end of the policy. Remove it, or merge it into one policy.".into()
        }
        _ if reason == "invalid number" => "a malformed number. Put it in quotes.".into(),
        _ => check_punctuation(reason),
    };
    (offset, cause)
}

fn stray_space(c: char, reason: &str) -> String {
    if c.is_ascii_whitespace() {
        return check_punctuation(reason);
    }
    format!("an invisible character (U+{:04X}). Remove it.", u32::from(c))
}

fn check_punctuation(reason: &str) -> String {
    format!("{reason}. Check the quotes, commas and brackets here and just before.")
}
