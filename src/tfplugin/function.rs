//! Provider functions.

use super::{Type, Value};

/// A pure function of strings, called as `provider::<name>::<function>(...)`.
pub struct Function {
    pub name: &'static str,
    pub summary: &'static str,
    pub description: &'static str,
    pub parameters: &'static [Parameter],
    pub returns: Type,
    /// Is given one argument for each parameter.
    pub call: fn(&[&str]) -> Result<Value, ArgumentError>,
}

pub struct Parameter {
    pub name: &'static str,
    pub description: &'static str,
}

#[derive(Debug, PartialEq, Eq)]
pub struct ArgumentError {
    /// From zero.
    pub position: usize,
    pub message: String,
}

impl Function {
    pub fn invoke(&self, arguments: &[Value]) -> Result<Value, ArgumentError> {
        let text_at = |position: usize| {
            let missing = || ArgumentError { position, message: "a string is required".to_owned() };
            arguments.get(position).and_then(Value::as_str).ok_or_else(missing)
        };
        (self.call)(&(0..self.parameters.len()).map(text_at).collect::<Result<Vec<_>, _>>()?)
    }
}
