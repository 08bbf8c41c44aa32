//! adopt's error, which is one message for the user, and the [`Location`] in a file that a message can start with.

use std::fmt;
use std::io;
use std::path::Path;
use std::rc::Rc;

pub type Result<T> = std::result::Result<T, Error>;

/// A message that says what to do next.
#[derive(Clone, Debug)]
pub struct Error(pub(super) String);

impl Error {
    pub(super) fn io(verb: &str, path: &Path, error: &io::Error) -> Self {
        Self(format!("cannot {verb} {}: {error}. Put that right, and run adopt again.", path.display()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// A file as seen from the root module, and the line if it is known.
#[derive(Clone, Debug)]
pub struct Location {
    pub file: Rc<Path>,
    pub line: Option<usize>,
}

impl Default for Location {
    fn default() -> Self {
        Self { file: Path::new("").into(), line: None }
    }
}

impl Location {
    pub fn file_name(&self) -> &str {
        self.file.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    pub fn error(&self, message: impl fmt::Display) -> Error {
        Error(format!("{self}: {message}"))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}
