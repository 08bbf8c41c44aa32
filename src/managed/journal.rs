//! The file through which provider processes tell each other what they have planned.
//!
//! Each provider alias is a process of its own, and so are a plan and its apply. Core passes little between them: an
//! apply is never shown a resource that does not change. So each CLI command has a folder under the CLI's data
//! folder, with one file of JSON lines that its processes append to. It holds names and policies, never a value.
//! Where it cannot be written or is not found, a process knows only what it has seen itself.

use std::fs::{self, File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::aws::CliCommand;

const LINES: &str = "journal.jsonl";
/// A saved plan loses its journal once this many other commands have run in its folder.
const COMMANDS_KEPT: usize = 32;

pub struct Journal {
    writer: File,
    reader: File,
    /// The start of a line that another process is still writing.
    unfinished: Vec<u8>,
}

impl Journal {
    pub fn open(command: &CliCommand) -> io::Result<Self> {
        let folder = command.journals.join(&command.id);
        if !folder.exists() {
            fs::create_dir_all(&folder)?;
            // Parts of the data folder are sometimes committed.
            fs::write(command.journals.join(".gitignore"), "*\n")?;
            for old in earlier_commands(command).iter().skip(COMMANDS_KEPT) {
                _ = fs::remove_dir_all(command.journals.join(old));
            }
        }
        let writer = File::options().create(true).append(true).open(folder.join(LINES))?;
        Ok(Self { writer, reader: File::open(folder.join(LINES))?, unfinished: Vec::new() })
    }

    /// One write, so that the lines of several processes do not mix.
    pub fn append(&mut self, line: &impl Serialize) -> io::Result<()> {
        self.writer.write_all((serde_json::to_string(line)? + "\n").as_bytes())
    }

    /// The lines that any process has added since the last call.
    pub fn read_new<T: DeserializeOwned>(&mut self) -> Vec<T> {
        _ = self.reader.read_to_end(&mut self.unfinished);
        let end = self.unfinished.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        parse(self.unfinished.drain(..end).as_slice())
    }
}

/// The ids of the other commands that have a journal, the newest first.
pub fn earlier_commands(command: &CliCommand) -> Vec<String> {
    let folders = fs::read_dir(&command.journals).into_iter().flatten().flatten();
    let mut ids = Vec::from_iter(folders.filter_map(|folder| folder.file_name().into_string().ok()));
    ids.retain(|id| *id != command.id && !id.starts_with('.'));
    ids.sort_by(|a, b| b.cmp(a));
    ids
}

pub fn read<T: DeserializeOwned>(journals: &Path, id: &str) -> Vec<T> {
    parse(&fs::read(journals.join(id).join(LINES)).unwrap_or_default())
}

fn parse<T: DeserializeOwned>(lines: &[u8]) -> Vec<T> {
    lines.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

/// Another process of this command has the lock.
pub struct Busy;

/// A lock that lasts as long as the file is open. `None` where there can be no lock.
pub fn try_lock(command: &CliCommand, name: &str) -> Result<Option<File>, Busy> {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    let path = command.journals.join(&command.id).join(format!("{:016x}.lock", hasher.finish()));
    let Ok(file) = File::create(path) else { return Ok(None) };
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Err(Busy),
        Err(TryLockError::Error(_)) => Ok(None),
    }
}
