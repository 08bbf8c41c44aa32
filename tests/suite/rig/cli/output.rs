//! A program's exit status and output, with assertions on them.

use std::fmt;
use std::process::ExitStatus;

use serde_json::Value as Json;

pub struct Output {
    pub command: String,
    /// `None` while it runs.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    /// Whether it printed `fragment`, however the lines were wrapped.
    pub fn says(&self, fragment: &str) -> bool {
        [&self.stdout, &self.stderr].iter().any(|text| unwrapped(text).contains(&unwrapped(fragment)))
    }

    #[track_caller]
    pub fn expect_success(self) -> Self {
        assert!(self.succeeded(), "expected success: {self}");
        self
    }

    #[track_caller]
    pub fn assert_says(self, fragment: &str) -> Self {
        assert!(self.says(fragment), "expected {fragment:?}: {self}");
        self
    }

    #[track_caller]
    pub fn assert_never_says(self, fragment: &str) -> Self {
        assert!(!self.says(fragment), "did not expect {fragment:?}: {self}");
        self
    }

    #[track_caller]
    pub fn assert_error(self, fragment: &str) -> Self {
        assert!(!self.succeeded(), "expected a failure with {fragment:?}: {self}");
        self.assert_says(fragment)
    }

    #[track_caller]
    pub fn assert_warning(self, fragment: &str) -> Self {
        self.assert_says("Warning:").assert_says(fragment)
    }

    #[track_caller]
    pub fn assert_only_warning(self, fragment: &str) -> Self {
        assert_eq!(self.stdout.matches("Warning:").count(), 1, "expected one warning: {self}");
        self.assert_warning(fragment)
    }

    #[track_caller]
    pub fn assert_no_warnings(self) -> Self {
        self.assert_never_says("Warning:")
    }

    /// A plan or an apply that found nothing to do.
    #[track_caller]
    pub fn assert_empty(self) -> Self {
        self.expect_success().assert_says("No changes.")
    }

    #[track_caller]
    pub fn json(self) -> Json {
        let output = self.expect_success();
        serde_json::from_str(&output.stdout).unwrap_or_else(|error| panic!("{error}: {output}"))
    }
}

fn unwrapped(text: &str) -> String {
    text.split_whitespace().filter(|word| *word != "│").collect::<Vec<_>>().join(" ")
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = self.status.map_or_else(|| "running".to_owned(), |status| status.to_string());
        write!(f, "`{}` ({status})\n--- stdout\n{}\n--- stderr\n{}", self.command, self.stdout, self.stderr)
    }
}
