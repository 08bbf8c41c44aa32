//! The provider functions. Each parses its arguments as IAM policies, and calls one method of [`Document`].

use crate::policy::Document;
use crate::tfplugin::{ArgumentError, Function, Parameter, Type, Value};

pub const NORMALIZE_POLICY: Function = Function {
    name: "normalize_policy",
    summary: "Minifies an IAM policy and removes its duplicates.",
    description: "Returns the policy minified, with its lists sorted and their duplicates removed. The result \
        grants exactly what the argument does. It takes any IAM policy, not only a key's. To compare two \
        policies use `policies_equal`, since equal ones can still differ in spelling.",
    parameters: &[Parameter { name: "policy", description: "An IAM policy, as JSON." }],
    returns: Type::String,
    call: |arguments| Ok(Value::String(parse_argument(arguments, 0)?.to_json())),
};

pub const POLICIES_EQUAL: Function = Function {
    name: "policies_equal",
    summary: "Tells whether two IAM policies mean the same.",
    description: "Returns true if the two policies differ only in spelling: layout, order, duplicates, a \
        single value against a list of it, or an account id against its root ARN. It is never true of \
        policies that grant different access. `Sid` and `Id` are compared.",
    parameters: &[
        Parameter { name: "a", description: "An IAM policy, as JSON." },
        Parameter { name: "b", description: "Another IAM policy, as JSON." },
    ],
    returns: Type::Bool,
    call: |arguments| {
        Ok(Value::Bool(parse_argument(arguments, 0)?.equivalent(&parse_argument(arguments, 1)?)))
    },
};

fn parse_argument(arguments: &[&str], position: usize) -> Result<Document, ArgumentError> {
    Document::parse(arguments.get(position).unwrap_or(&"")).map_err(|problem| {
        // The CLI adds a full stop of its own.
        ArgumentError { position, message: problem.to_string().trim_end_matches('.').to_owned() }
    })
}
