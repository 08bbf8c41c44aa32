//! Condition operators: which ones exist, which act alike, and which require a matching value.

use super::problem::{closest, quoted};

const QUALIFIERS: [&str; 2] = ["ForAllValues:", "ForAnyValue:"];
const COMPARISONS: [&str; 27] = [
    "StringEquals",
    "StringNotEquals",
    "StringEqualsIgnoreCase",
    "StringNotEqualsIgnoreCase",
    "StringLike",
    "StringNotLike",
    "NumericEquals",
    "NumericNotEquals",
    "NumericLessThan",
    "NumericLessThanEquals",
    "NumericGreaterThan",
    "NumericGreaterThanEquals",
    "DateEquals",
    "DateNotEquals",
    "DateLessThan",
    "DateLessThanEquals",
    "DateGreaterThan",
    "DateGreaterThanEquals",
    "Bool",
    "BinaryEquals",
    "IpAddress",
    "NotIpAddress",
    "ArnEquals",
    "ArnLike",
    "ArnNotEquals",
    "ArnNotLike",
    "Null",
];

/// The operator without its set qualifier and `IfExists`.
fn comparison(operator: &str) -> &str {
    let bare = QUALIFIERS.iter().find_map(|qualifier| operator.strip_prefix(qualifier)).unwrap_or(operator);
    bare.strip_suffix("IfExists").unwrap_or(bare)
}

/// One name for the operators that AWS documents as acting alike.
pub fn canonical(operator: &str) -> String {
    match comparison(operator) {
        "ArnEquals" | "ArnNotEquals" => operator.replace("Equals", "Like"),
        _ => operator.to_owned(),
    }
}

pub fn takes_variables(operator: &str) -> bool {
    ["String", "Arn", "Bool"].iter().any(|family| comparison(operator).starts_with(family))
}

/// Whether the condition holds only if one of its values matches.
pub fn requires_match(operator: &str) -> bool {
    requires_match_if_present(operator)
        && !["IfExists", "ForAllValues:"].iter().any(|part| operator.contains(part))
}

/// Like [`requires_match`], for a request that is known to have the condition key.
pub fn requires_match_if_present(operator: &str) -> bool {
    !["Not", "Null"].iter().any(|part| operator.contains(part))
}

/// The error message if AWS has no such operator.
pub fn problem(operator: &str) -> Option<String> {
    if COMPARISONS.contains(&comparison(operator)) {
        return None;
    }
    let forms: Vec<String> = std::iter::once("")
        .chain(QUALIFIERS)
        .flat_map(|qualifier| COMPARISONS.map(|comparison| format!("{qualifier}{comparison}")))
        .flat_map(|form| [format!("{form}IfExists"), form])
        .collect();
    let advice = match closest(operator, &forms.iter().map(String::as_str).collect::<Vec<_>>()) {
        Some(form) => format!("Did you mean \"{form}\"?"),
        None => "Use one such as StringEquals, ArnLike or Bool.".to_owned(),
    };
    Some(format!("{} is not a condition operator. {advice}", quoted(operator)))
}
