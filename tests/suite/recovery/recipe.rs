//! The code blocks of one section of the recovery guide, for a test to perform in their order.

use std::collections::VecDeque;
use std::fs;

use aws_standin::REGION;
use serde_json::Value as Json;

use super::shell;
use crate::rig::{Workspace, repository};

pub struct Recipe<'a> {
    ws: &'a Workspace,
    /// Each with its language.
    blocks: VecDeque<(String, String)>,
    variables: Vec<(&'static str, String)>,
}

/// Each heading that has code under it, with that code.
pub fn sections() -> Vec<(String, VecDeque<(String, String)>)> {
    let guide = fs::read_to_string(repository("docs/guides/recovery.md")).unwrap();
    let section = |text: &str| {
        let heading = text.lines().next().unwrap().trim_start_matches(['#', ' ']).to_owned();
        let blocks = text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
        (heading, VecDeque::from_iter(blocks.map(|(language, code)| (language.to_owned(), code.to_owned()))))
    };
    guide.split("\n##").skip(1).map(section).filter(|(_, blocks)| !blocks.is_empty()).collect()
}

impl<'a> Recipe<'a> {
    pub fn new(ws: &'a Workspace, heading: &str) -> Self {
        let (_, blocks) = sections().into_iter().find(|(it, _)| it == heading).expect(heading);
        Self { ws, blocks, variables: vec![("$REGION", REGION.to_owned())] }
    }

    pub fn set(&mut self, variable: &'static str, value: &str) {
        self.variables.push((variable, value.to_owned()));
    }

    /// The next block, which is configuration.
    #[track_caller]
    pub fn hcl(&mut self) -> String {
        self.next("terraform")
    }

    /// Runs the next block, which is commands, and gives what the AWS CLI answered to each of its own.
    #[track_caller]
    pub fn run(&mut self) -> Vec<Json> {
        let mut answers = Vec::new();
        for line in self.next("sh").replace("\\\n", "").lines() {
            let mut words = shlex::split(line).unwrap();
            words.retain(|word| !word.starts_with("AWS_MAX_ATTEMPTS="));
            match Vec::from_iter(words.iter().map(String::as_str))[..] {
                ["terraform", "apply", ref options @ ..] => {
                    _ = self.ws.run(&[&["apply", "-auto-approve"], options].concat()).expect_success()
                }
                ["terraform", ref arguments @ ..] => _ = self.ws.run(arguments).expect_success(),
                _ => answers.push(shell::run(&self.ws.aws, &words)),
            }
        }
        answers
    }

    /// Invokes the action that comes next, or with OpenTofu runs the commands that stand beside it.
    #[track_caller]
    pub fn act(&mut self) {
        let action = self.hcl();
        if self.ws.cli == crate::rig::Cli::Terraform {
            self.ws.write("action.tf", &action);
            self.run();
            self.next("sh");
        } else {
            self.next("sh");
            self.run();
        }
    }

    #[track_caller]
    fn next(&mut self, expected: &str) -> String {
        let (language, code) = self.blocks.pop_front().expect("the section has no further block");
        assert_eq!(language, expected, "{code}");
        self.variables.iter().fold(code, |code, (name, value)| code.replace(name, value))
    }
}

impl Drop for Recipe<'_> {
    fn drop(&mut self) {
        assert!(self.blocks.is_empty() || std::thread::panicking(), "not performed: {:#?}", self.blocks);
    }
}
