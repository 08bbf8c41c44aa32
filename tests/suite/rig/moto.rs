//! Starts moto, a third-party mock of AWS that serves as a cross-check of our stand-in.

use std::io::{self, BufRead, BufReader};
use std::process::{Command, Stdio};

use super::{Running, tool};

/// An empty moto server on loopback. Dropping it ends the server.
pub struct Moto {
    url: String,
    _process: Running,
}

impl Moto {
    pub fn start() -> Self {
        let (log, writer) = io::pipe().unwrap();
        let mut command = Command::new(tool("moto_server"));
        command.args(["--host", "127.0.0.1", "--port", "0"]).env_clear().env("NO_COLOR", "1");
        command.env("AWS_EC2_METADATA_DISABLED", "true").stdout(Stdio::null()).stderr(writer);
        let process = Running::start_redirected(command);

        let (mut log, mut printed) = (BufReader::new(log), String::new());
        let url = loop {
            assert_ne!(log.read_line(&mut printed).unwrap(), 0, "moto did not start:\n{printed}");
            if let Some((_, url)) = printed.split_once("Running on ") {
                break url.trim().to_owned();
            }
        };
        // It logs every request, and would block on a full pipe.
        std::thread::spawn(move || io::copy(&mut log, &mut io::sink()));
        Self { url, _process: process }
    }

    pub fn url(&self) -> &str {
        &self.url
    }
}
