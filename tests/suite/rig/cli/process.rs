//! Starts a child process, signals it and waits for it.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use super::Output;
use crate::rig::refusing_proxy;

const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// Ten minutes, so that only a hang reaches it.
const MAX_POLLS: usize = 60_000;

/// A program in its own process group, which is killed on drop. `HTTPS_PROXY` defaults to [`refusing_proxy`].
pub struct Running {
    child: Child,
    name: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub fn start(command: Command) -> Self {
        Self::spawn(command, true)
    }

    /// Starts a command whose stdout and stderr the caller has already redirected.
    pub fn start_redirected(command: Command) -> Self {
        Self::spawn(command, false)
    }

    fn spawn(mut command: Command, capture: bool) -> Self {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        if capture {
            command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        }
        if !command.get_envs().any(|(name, _)| name == "HTTPS_PROXY") {
            command.env("HTTPS_PROXY", refusing_proxy::url());
        }
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let name = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let child = command.stdin(Stdio::null()).process_group(0).spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot start `{name}`: {error}"));
        Self { child, name, stdout, stderr }
    }

    /// Signals the whole group, as a terminal does.
    pub fn signal(&self, signal: Signal) {
        killpg(self.group(), signal).unwrap();
    }

    /// Presses Ctrl-C.
    pub fn interrupt(&self) {
        self.signal(Signal::SIGINT);
    }

    /// Waits for an event, such as a call reaching the stand-in. Fails if the program ends first.
    #[track_caller]
    #[expect(clippy::disallowed_methods, reason = "another process runs by the real clock")]
    pub fn wait_until(&mut self, mut happened: impl FnMut(&Output) -> bool) -> Output {
        for _ in 0..MAX_POLLS {
            let output = self.output_so_far();
            if happened(&output) {
                return output;
            }
            assert!(output.status.is_none(), "it ended before the event: {output}");
            std::thread::sleep(POLL_INTERVAL);
        }
        panic!("the event never came: {}", self.output_so_far());
    }

    #[track_caller]
    pub fn wait(mut self) -> Output {
        self.wait_until(|output| output.status.is_some())
    }

    fn output_so_far(&mut self) -> Output {
        let status = self.child.try_wait().unwrap();
        let read = |file| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
        Output { command: self.name.clone(), status, stdout: read(&self.stdout), stderr: read(&self.stderr) }
    }

    fn group(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Once the group leader has been reaped, another process may reuse its id.
        if matches!(self.child.try_wait(), Ok(None)) {
            _ = killpg(self.group(), Signal::SIGKILL);
            _ = self.child.wait();
        }
    }
}
