//! The record of what clients asked for.

use std::time::Duration;

use serde_json::Value;

use crate::Aws;

/// One request from a client. Each retry is a call of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// The IAM prefix, such as `kms` or `secretsmanager`.
    pub service: String,
    pub operation: String,
    pub region: String,
    pub access_key: String,
    /// The JSON body, or a query's parameters as a flat object of strings.
    pub input: Value,
    /// Whether the operation changes anything when it succeeds.
    pub is_write: bool,
    /// Every IAM action that the call needs.
    pub actions: Vec<String>,
    /// The error code that AWS answered with, if it did.
    pub error: Option<String>,
    /// What AWS answered to a write that succeeded; otherwise null.
    pub output: Value,
    /// When it arrived, counted from the stand-in's start.
    pub at: Duration,
}

impl Call {
    /// Whether this is `operation`: a name, a name with its service as in `kms:TagResource`, or `*`.
    pub fn is(&self, operation: &str) -> bool {
        match operation.split_once(':') {
            Some((service, name)) => service == self.service && self.is(name),
            None => operation == "*" || operation == self.operation,
        }
    }
}

impl Aws {
    /// Every call so far, in order, failed ones included.
    pub fn calls(&self) -> Vec<Call> {
        self.lock().calls.clone()
    }

    /// Every call so far, leaving the record empty.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.lock().calls)
    }

    /// Every attempt to write so far.
    pub fn writes(&self) -> Vec<Call> {
        self.lock().calls.iter().filter(|call| call.is_write).cloned().collect()
    }

    /// How many recorded calls are `operation`, as [`Call::is`] reads it.
    pub fn count(&self, operation: &str) -> usize {
        self.lock().calls.iter().filter(|call| call.is(operation)).count()
    }
}
