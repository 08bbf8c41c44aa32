//! Policies as text, in and out.

use serde_json::Value;

/// The elements in the order that AWS prints them: three of a policy, then those of a statement.
pub(super) const ELEMENTS: [&str; 12] = [
    "Version",
    "Id",
    "Statement",
    "Sid",
    "Effect",
    "Principal",
    "NotPrincipal",
    "Action",
    "NotAction",
    "Resource",
    "NotResource",
    "Condition",
];

/// Parses JSON in which no object repeats a name. Numbers and booleans become strings, digit for digit.
pub(super) fn parse(text: &str) -> Option<Value> {
    serde_json::from_str::<Value>(text).ok()?;
    let mut quoted = String::with_capacity(text.len());
    let (mut in_string, mut escaped, mut in_literal, mut names) = (false, false, false, 0);
    for c in text.chars() {
        if in_string {
            in_string = escaped || c != '"';
            escaped = !escaped && c == '\\';
        } else {
            if in_literal != (c.is_ascii_alphanumeric() || "+-.".contains(c)) {
                in_literal = !in_literal;
                quoted.push('"');
            }
            in_string = c == '"';
            names += usize::from(c == ':');
        }
        quoted.push(c);
    }
    serde_json::from_str(&quoted).ok().filter(|document| count_names(document) == names)
}

fn count_names(value: &Value) -> usize {
    match value {
        Value::Object(members) => members.len() + members.values().map(count_names).sum::<usize>(),
        Value::Array(items) => items.iter().map(count_names).sum(),
        _ => 0,
    }
}

/// Prints in AWS's layout: `"Version" : "2012-10-17"`, `[ {`.
pub(super) fn print(document: &Value) -> String {
    print_indented(document, "")
}

fn print_indented(value: &Value, indent: &str) -> String {
    match value {
        Value::Object(members) => {
            let inner = format!("{indent}  ");
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by_key(|(name, _)| ELEMENTS.iter().position(|element| element == name));
            let line = |(name, member): (&String, &Value)| {
                format!("{inner}{} : {}", Value::from(name.as_str()), print_indented(member, &inner))
            };
            format!("{{\n{}\n{indent}}}", members.into_iter().map(line).collect::<Vec<_>>().join(",\n"))
        }
        Value::Array(items) => {
            format!(
                "[ {} ]",
                items.iter().map(|item| print_indented(item, indent)).collect::<Vec<_>>().join(", ")
            )
        }
        scalar => scalar.to_string(),
    }
}
