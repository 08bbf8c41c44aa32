//! Builds the AWS CLI commands that messages suggest, quoted so that the user can paste them into a shell.

use std::fmt;

/// Displays as one indented line, since the CLIs wrap every line of a message that is not indented.
#[derive(Clone, Debug)]
pub struct Command(Vec<String>);

impl Command {
    /// A call of the AWS CLI. It names its region, since the reader's default may be another.
    pub fn aws(service: &str, operation: &str, region: &str) -> Self {
        Self(vec!["aws".to_owned()]).word(service).word(operation).option("region", region)
    }

    /// `--name value`.
    pub fn option(self, name: &str, value: &str) -> Self {
        // On its own, such a value would be read as the next option.
        if value.starts_with('-') {
            self.word(&format!("--{name}={value}"))
        } else {
            self.word(&format!("--{name}")).word(value)
        }
    }

    /// A flag, or a positional argument.
    pub fn word(mut self, word: &str) -> Self {
        self.0.push(word.to_owned());
        self
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Quoting fails only for a NUL, and not even for that once it is allowed.
        let line = shlex::Quoter::new().allow_nul(true).join(self.0.iter().map(String::as_str));
        write!(f, "  {}", line.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_each_value_back_as_it_was() {
        let command =
            Command::aws("kms", "tag", "eu-west-1").option("a", "it's $HOME; `x`").option("b", "-c");
        let words = ["aws", "kms", "tag", "--region", "eu-west-1", "--a", "it's $HOME; `x`", "--b=-c"];
        assert_eq!(shlex::split(&command.to_string()).unwrap(), words);
    }
}
