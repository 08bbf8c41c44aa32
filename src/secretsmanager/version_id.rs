//! The ids of the versions that we write. An id tells whether Terraform could write the value again.
//!
//! Core plans a secret before its versions, and their resources may be in another state. So the mark is in AWS, where
//! DescribeSecret shows it with no further permission.

use uuid::Uuid;

/// Takes the place of a UUID's first three groups. No random UUID has it, since its version digit is 8.
const PLAIN: &str = "7e44af04-91a1-8000";

/// For a value that comes wholly from plain arguments.
pub fn for_plain_value() -> String {
    let random = Uuid::new_v4().to_string();
    format!("{PLAIN}{}", random.get(PLAIN.len()..).unwrap_or_default())
}

/// For any other value.
pub fn unmarked() -> String {
    Uuid::new_v4().to_string()
}

pub fn holds_plain_value(version_id: &str) -> bool {
    version_id.starts_with(PLAIN)
}
