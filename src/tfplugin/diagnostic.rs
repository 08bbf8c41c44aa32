//! Errors and warnings, as the CLI shows them.

use serde::{Deserialize, Serialize};

use super::Field;

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Severity {
    Error,
    Warning,
}

/// One step of the path from a block down to an attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PathStep {
    Attribute(&'static str),
    Index(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub summary: String,
    pub detail: String,
    #[serde(skip)]
    pub path: Vec<PathStep>,
    /// What sort of failure it is, for code that handles some. It is never shown.
    #[serde(skip)]
    pub kind: Option<&'static str>,
    #[serde(skip)]
    pub(super) awaits_summary: bool,
    #[serde(skip)]
    pub(super) is_about_another_resource: bool,
}

impl Diagnostic {
    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        let (summary, detail) = (summary.into(), detail.into());
        Self {
            severity: Severity::Error,
            summary,
            detail,
            path: Vec::new(),
            kind: None,
            awaits_summary: false,
            is_about_another_resource: false,
        }
    }

    pub fn warning(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(summary, detail) }
    }

    /// An error whose summary the lifecycle supplies, such as `Cannot create KMS alias "alias/app"`.
    pub fn failure(detail: impl Into<String>) -> Self {
        Self { awaits_summary: true, ..Self::error("The operation failed", detail) }
    }

    /// A configured value that cannot be used.
    pub fn invalid<M, T>(field: Field<M, T>, detail: impl Into<String>) -> Self {
        Self::error(format!("Invalid {}", field.name()), detail).at(field)
    }

    /// Points the CLI at the attribute's line.
    pub fn at<M, T>(mut self, field: Field<M, T>) -> Self {
        self.path = vec![PathStep::Attribute(field.name())];
        self
    }

    pub fn of_kind(self, kind: Option<&'static str>) -> Self {
        Self { kind, ..self }
    }

    /// Keeps the lifecycle from adding the name of the resource whose call returns it.
    pub fn about_another_resource(self) -> Self {
        Self { is_about_another_resource: true, ..self }
    }

    /// Adds a paragraph.
    pub fn and(mut self, paragraph: impl AsRef<str>) -> Self {
        self.detail = format!("{}\n\n{}", self.detail, paragraph.as_ref());
        self
    }

    /// The same account of what happened, as a warning under another summary.
    pub fn into_warning(self, summary: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, summary: summary.into(), awaits_summary: false, ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub(super) fn or_summary(mut self, summary: impl FnOnce() -> String) -> Self {
        if std::mem::take(&mut self.awaits_summary) {
            self.summary = summary();
        }
        self
    }
}
