//! Writes HCL, laid out as `terraform fmt` would leave it, and shell words. A user's text stays text in both.

/// A string literal. Template sequences in `text` stay text.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", String::from_iter(text.chars().map(escaped)).replace("${", "$${").replace("%{", "%%{"))
}

/// A character as it is written between quotes.
pub fn escaped(letter: char) -> String {
    match letter {
        '"' | '\\' | '\n' | '\r' | '\t' => letter.escape_default().to_string(),
        _ if letter.is_control() => format!("\\u{:04x}", u32::from(letter)),
        _ => letter.to_string(),
    }
}

/// Whether `name` can be written without quotes. Which other alphabets count is left to the CLIs.
pub fn is_identifier(name: &str) -> bool {
    let is_part =
        |it: char| it.is_alphanumeric() || "_-".contains(it) || !(it.is_ascii() || it.is_whitespace());
    name.starts_with(|first: char| first.is_alphabetic() || first == '_') && name.chars().all(is_part)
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

/// A path as it is written in generated files: the same text on every system.
pub fn portable_path(path: &std::path::Path) -> String {
    let text = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    if text.is_empty() { ".".to_owned() } else { text }
}

/// In hexadecimal.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, bytes.as_ref());
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Such as "1 root" or "2 roots".
pub fn pluralized(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
