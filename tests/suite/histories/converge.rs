//! The end of every history: with AWS at peace, further applies come to an end.

use std::time::Duration;

use serde_json::json;

use super::event::{Act, Target, Twist};
use super::kinds::{FIELDS, Kind, ROTATION, VERSION};
use super::oracle::{NOT_REQUESTED, Violation};
use super::play::Player;
use crate::rig::{Message, Report};

/// One to finish what failed, one to put back what a deposed object took, and so on. Then the empty plan.
const APPLIES: usize = 8;

/// A refusal that names one of these leaves a decision to the user, as it should.
const DECISIONS: [&str; 12] = [
    "deletion_protection",
    "overwrite_existing",
    "restore_if_deleted",
    "import",
    "Import",
    "JSON object",
    "Cycle",
    "Two resources write",
    "which is still needed",
    "encrypted under",
    "AWS cannot change it",
    "KMS key is enabled",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    EmptyPlan,
    Decision,
}

impl Player {
    pub async fn converge(&mut self) -> Result<Ending, Violation> {
        self.tell(|| "== Converging".to_owned());
        let is_shared = self.shares_a_value();
        let mut must_be_empty = self.is_at_rest && !is_shared && self.replaces.is_empty();
        if is_shared {
            // It and the other writer would undo each other for ever, as the guide says.
            self.blocks.all.get_mut(VERSION).unwrap().arguments["on_external_change"] = "keep".into();
        }
        let mut last = Report::default();
        for _ in 0..APPLIES {
            let replaces = std::mem::take(&mut self.replaces);
            last = self.apply(&replaces).await?;
            let is_empty = last.changes().is_empty() && last.errors.is_empty();
            if is_empty {
                return Ok(Ending::EmptyPlan);
            }
            if std::mem::take(&mut must_be_empty) {
                return Err(Violation {
                    promise: "an apply that succeeds leaves nothing to do",
                    detail: last.to_string(),
                });
            }
            if last.errors.iter().any(|error| error.says("15 minutes after the create")) {
                tokio::time::sleep(Duration::from_mins(15)).await;
            }
            if last.errors.is_empty() || self.follow_advice() || self.make_peace() {
                continue;
            }
            let is_decision = |error: &Message| DECISIONS.iter().any(|word| error.says(word));
            if last.errors.iter().all(is_decision) {
                return Ok(Ending::Decision);
            }
        }
        Err(Violation { promise: "further applies converge", detail: last.to_string() })
    }

    /// Gives whether there was any that the user had not followed yet.
    pub fn follow_advice(&mut self) -> bool {
        let mut followed = false;
        for error in std::mem::take(&mut self.errors) {
            let is_tainted = self.sim.has(&error.address) && self.sim.is_tainted(&error.address);
            if error.says(NOT_REQUESTED) && !is_tainted {
                // The user pastes the consent that the error gives.
                let consent =
                    error.detail.split("allow_destroy = [\"").nth(1).and_then(|it| it.split('"').next());
                followed |=
                    self.allow_destroy.insert(consent.expect("the error gives the consent").to_owned());
                continue;
            }
            let Some(block) = self.blocks.all.values_mut().find(|it| it.address == error.address) else {
                if is_tainted && error.says("untaint") {
                    self.sim.untaint(&error.address);
                    followed = true;
                }
                continue;
            };
            let (address, name) = (block.address.clone(), block.kind.name);
            let takes = |argument: &&&str| block.kind.edits.iter().any(|edit| edit.get(**argument).is_some());
            let is_advised = |argument: &&&str| error.says(argument) && block.arguments[**argument] != true;
            let advised = ["overwrite_existing", "restore_if_deleted"].iter().filter(takes).find(is_advised);
            if let Some(&argument) = advised {
                self.blocks.edit(name, &json!({argument: true}));
            } else if error.says("untaint") && self.sim.has(&address) && self.sim.is_tainted(&address) {
                self.sim.untaint(&address);
            } else if error.says("Change the value") {
                self.blocks.edit(name, &Kind::named(name).edits[0]);
            } else if error.says("apply with `-replace`")
                && self.sim.has(&address)
                && !self.sim.is_tainted(&address)
            {
                self.replaces.push(Twist::Replace(name));
            } else if block.is_only_imported && (error.says("import") || error.says("Import")) {
                // It was the wrong object.
                (block.import_id, block.is_only_imported, block.is_edited) = (None, false, true);
                if self.sim.has(&address) {
                    self.sim.state_rm(&address);
                }
            } else {
                continue;
            }
            followed = true;
        }
        followed
    }

    /// Others finish their rotations and take back their deletions. Gives whether that changed anything.
    fn make_peace(&self) -> bool {
        let before = self.ledger.holdings();
        let managed = self.blocks.all.keys().filter_map(|name| self.object_of(name));
        for arn in managed.chain([0, 1].map(|which| self.outsider.arn(which).to_owned())) {
            self.outsider.act(&self.sim.aws, &arn, Act::CancelDeletion);
        }
        for arn in before.keys().filter(|arn| arn.contains(":secret:")) {
            self.outsider.act(&self.sim.aws, arn, Act::FinishRotation);
        }
        before != self.ledger.holdings()
    }

    /// Whether a version has the secret of a fields or rotation resource.
    pub fn shares_a_value(&self) -> bool {
        let place = |name| {
            self.blocks.all.get(name).map(|block| match block.target {
                Target::TheirsByName(which) => Target::Theirs(which),
                target => target,
            })
        };
        place(VERSION).is_some() && [FIELDS, ROTATION].iter().any(|other| place(other) == place(VERSION))
    }
}
