//! Writing HCL, laid out as `terraform fmt` would leave it.

use hcl_edit::expr::Expression;

/// A string literal. Template sequences in `text` stay text.
pub fn quoted(text: &str) -> String {
    Expression::from(text).to_string()
}

/// Arguments on consecutive lines, with their equals signs aligned.
pub fn aligned(depth: usize, pairs: &[(impl AsRef<str>, impl AsRef<str>)]) -> String {
    let width = pairs.iter().map(|(name, _)| name.as_ref().chars().count()).max().unwrap_or(0);
    let indent = "  ".repeat(depth);
    pairs
        .iter()
        .map(|(name, value)| format!("{indent}{:width$} = {}\n", name.as_ref(), value.as_ref()))
        .collect()
}

/// A block of paragraphs, each of which is indented already and ends its last line.
pub fn block(depth: usize, header: &str, paragraphs: &[String]) -> String {
    let indent = "  ".repeat(depth);
    let filled = Vec::from_iter(paragraphs.iter().map(String::as_str).filter(|text| !text.is_empty()));
    match filled.is_empty() {
        true => format!("{indent}{header} {{}}\n"),
        false => format!("{indent}{header} {{\n{}{indent}}}\n", filled.join("\n")),
    }
}

/// One word of a command that can be pasted into a shell.
pub fn shell_word(text: &str) -> String {
    shlex::try_quote(text).map_or_else(|_| format!("{text:?}"), Into::into)
}
