//! Models the CLI's data folder, where the provider keeps its journals. Provider processes that belong to one
//! CLI command get the same command id, and so share a journal.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tempfile::TempDir;
use terraform_provider_hardened::aws::CliCommand;

static COMMANDS: AtomicU64 = AtomicU64::new(0);

#[derive(Clone)]
pub struct Journals {
    folder: Arc<TempDir>,
    /// Set while one command starts several processes.
    command: Option<String>,
}

impl Default for Journals {
    fn default() -> Self {
        Self { folder: Arc::new(TempDir::new().unwrap()), command: None }
    }
}

impl Journals {
    pub fn command(&self) -> CliCommand {
        let next = || format!("{:012}", COMMANDS.fetch_add(1, Ordering::Relaxed));
        CliCommand { journals: self.folder.path().to_owned(), id: self.command.clone().unwrap_or_else(next) }
    }

    pub fn in_one_command(&self) -> Self {
        Self { command: Some(self.command().id), ..self.clone() }
    }

    pub fn in_separate_commands(&self) -> Self {
        Self { command: None, ..self.clone() }
    }

    pub fn copy(&self) -> Self {
        let copy = Self::default();
        for command in fs::read_dir(self.folder.path()).unwrap().map(Result::unwrap) {
            let Ok(lines) = fs::read(command.path().join("journal.jsonl")) else { continue };
            let folder = copy.folder.path().join(command.file_name());
            fs::create_dir(&folder).unwrap();
            fs::write(folder.join("journal.jsonl"), lines).unwrap();
        }
        copy
    }
}
