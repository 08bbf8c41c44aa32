//! Judges one apply by what a user could see: the configuration, the plan, and what AWS held before and after.
//! It knows what the guides promise, and nothing of how the provider keeps that.

use serde_json::Value as Json;

use super::blocks::{Block, Blocks};
use super::kinds::{FIELDS, ROTATION, VERSION};
use super::ledger::{Holdings, Life, Loss, Lost, Members, members_of};
use crate::rig::{Action, Goal, Options, Report, Sim, UNKNOWN};

/// A broken promise. Shrinking keeps to the same one.
#[derive(Clone, Debug)]
pub struct Violation {
    pub promise: &'static str,
    pub detail: String,
}

pub struct Case<'a> {
    pub blocks: &'a Blocks,
    pub options: &'a Options,
    pub plan: &'a Report,
    /// What AWS held when the plan began, and when the apply had ended.
    pub holdings: (&'a Holdings, &'a Holdings),
    /// The values that were written after the plan, each with its secret.
    pub unseen: &'a [(String, String)],
    /// The apply, and the state after it.
    pub report: &'a Report,
    pub sim: &'a Sim,
}

/// Such a warning is about the place that a resource may leave, and excuses no overwrite.
const CONDITIONAL: &str = "This plan may move";

type Verdict = Result<(), &'static str>;

impl Case<'_> {
    pub fn judge(&self, loss: &Loss) -> Result<(), Violation> {
        let verdict = match &loss.what {
            Lost::Object => self.judge_deletion(&loss.arn),
            Lost::Member { .. } if loss.operation == "RotateSecret" => self.judge_rotation(&loss.arn),
            Lost::Member { name, value, live_now } => {
                let by_fields = self.judge_merge(&loss.arn, (name, value), live_now);
                let promotes_import =
                    self.plan.warnings.iter().any(|it| it.says("the imported version current"));
                match self.changing(VERSION).filter(|block| promotes_import || writes(block, live_now)) {
                    Some(version) => by_fields.or_else(|_| self.judge_overwrite(version, &loss.arn, value)),
                    None => by_fields,
                }
            }
        };
        verdict.map_err(|promise| Violation { promise, detail: format!("{loss:?}") })
    }

    fn judge_deletion(&self, arn: &str) -> Verdict {
        let manages = |object: &Json| object["arn"] == arn && object.get("deletion_protection").is_some();
        let destroyers = self.plan.changes().into_iter().filter(|(address, action)| {
            matches!(action, Action::Delete | Action::Replace) && manages(self.prior(address))
        });
        let destroyers = Vec::from_iter(destroyers);
        if destroyers.is_empty() {
            // Such as the twin of a key whose reply was lost.
            let was_made_now = !self.holdings.0.contains_key(arn);
            return require(was_made_now, "nothing is deleted that the plan does not destroy");
        }
        for (address, action) in destroyers {
            let block = self.block_at(address);
            let is_protected = |object: &Json| object["deletion_protection"] == true;
            // Core does not show a block to the destroy of a tainted object that it has deposed.
            let is_hidden = self.plan.prior(address).is_some_and(|it| it.tainted && it.create_before_destroy);
            let by_block = block.is_some_and(|block| is_protected(&block.arguments)) && !is_hidden;
            require(!by_block && !is_protected(self.prior(address)), "what is protected is never deleted")?;
            if action == Action::Replace && !self.is_forced(address) {
                // After `terraform import`, core gives no way to tell a mismatch from a later edit.
                let Block { is_only_imported, import_id, .. } = block.unwrap();
                let may_be_edit = import_id.is_none() && self.warns(address);
                require(!is_only_imported || may_be_edit, "an import alone never leads to a destroy")?;
                let is_known = !self.plan.known_causes_of_replacement(address).is_empty();
                require(is_known || self.warns(address), "a replacement that nobody asked for is warned of")?;
            }
        }
        let is_claimed = self.plan.changes().into_iter().any(|(address, action)| {
            let is_new =
                matches!(action, Action::Create | Action::Replace) && self.report.has_finished(address);
            is_new && manages(&self.sim.state(address))
        });
        require(!is_claimed || self.holdings.1[arn].life == Life::Alive, "what a successor has claimed stays")
    }

    fn judge_rotation(&self, arn: &str) -> Verdict {
        let asked = self.changing(ROTATION).is_some_and(|block| {
            let is_due = block.is_edited || self.is_new_to(block, arn) || self.is_forced(&block.address);
            block.arguments["rotate_immediately"] == true && (is_due || self.is_rescheduled(block))
        });
        require(asked, "a secret is rotated only if the configuration asks for it")
    }

    /// The whole value was replaced by that of the version.
    fn judge_overwrite(&self, version: &Block, arn: &str, value: &str) -> Verdict {
        let is_created = self.is_new_to(version, arn) || self.is_forced(&version.address);
        let asked = version.arguments["on_external_change"] == "restore"
            || (version.arguments["overwrite_existing"] == true && is_created);
        if asked {
            return Ok(());
        }
        require(!self.is_unseen(arn, value), "only a value that the plan saw is replaced")?;
        require(!version.is_only_imported || is_created, "an import alone never leads to an overwrite")?;
        require(self.warns(&version.address), "the plan warns before it replaces another's value")
    }

    /// One member was changed or removed.
    fn judge_merge(&self, arn: &str, (name, value): (&str, &str), live_now: &Members) -> Verdict {
        let now = live_now.get(name).ok_or("a member that someone else has written is never removed")?;
        let fields = self.changing(FIELDS).ok_or("no value is written that the plan does not show")?;
        if ["fields", "settings"].iter().any(|form| fields.arguments[form][name] == *now) {
            return Ok(());
        }
        require(fields.arguments["fields_wo"][name] == *now, "only configured members are written")?;
        let is_forced = self.is_forced(&fields.address);
        let is_of_fields = |address: &str| address.contains(FIELDS);
        let action = self.plan.action(&fields.address);
        let is_imported = fields.is_only_imported && (action == Action::Update || fields.import_id.is_some());
        require(!is_imported || is_forced, "an import alone never leads to an overwrite")?;
        let is_seen = action != Action::Update || !self.is_unseen(arn, value);
        require(is_seen, "only a value that the plan saw is replaced")?;
        let is_elsewhere = action != Action::Create && self.is_new_to(fields, arn);
        // Core gives a create no memory of its plan. Alone in a plan, it is a new block like any other.
        let is_alone = self.plan.changes().iter().filter(|(address, _)| is_of_fields(address)).count() == 1;
        let is_blind =
            self.is_unseen(arn, value) || self.plan.planned(&fields.address)["secret_id"] == UNKNOWN;
        let was_alive = self.holdings.0.get(arn).is_none_or(|before| before.life == Life::Alive);
        let is_new = action == Action::Create && is_alone && is_blind && was_alive;
        let is_warned = self.plan.warnings.iter().filter(|it| !it.says(CONDITIONAL)).any(|warning| {
            let names_it = warning.says(name) || warning.says("cannot tell");
            is_of_fields(&warning.address) && warning.says("supersede") && names_it
        });
        let asked = fields.is_edited || is_forced || is_elsewhere || is_new;
        require(asked || is_warned, "the plan warns before it replaces another's member")
    }

    fn is_unseen(&self, arn: &str, value: &str) -> bool {
        self.unseen.iter().any(|(secret, written)| secret == arn && written == value)
    }

    fn block_at(&self, address: &str) -> Option<&Block> {
        self.blocks.all.values().find(|it| it.address == address && self.options.goal == Goal::Normal)
    }

    /// The block of this kind, if the plan creates, updates or replaces it.
    fn changing(&self, kind: &str) -> Option<&Block> {
        let block = self.block_at(&self.blocks.all.get(kind)?.address)?;
        self.plan.changes().iter().any(|(address, _)| *address == block.address).then_some(block)
    }

    fn is_forced(&self, address: &str) -> bool {
        self.plan.prior(address).is_some_and(|it| it.tainted)
            || self.options.replace.iter().any(|it| it == address)
    }

    /// Whether the state had the block at another key or secret, or not at all.
    fn is_new_to(&self, block: &Block, arn: &str) -> bool {
        !self.prior(&block.address).to_string().contains(arn)
    }

    /// Whether the schedule that the plan found is not the configured one.
    fn is_rescheduled(&self, rotation: &Block) -> bool {
        let found = &self.prior(&rotation.address)["rotation_rules"][0];
        found["automatically_after_days"] != rotation.arguments["rotation_rules"]["automatically_after_days"]
    }

    fn prior(&self, address: &str) -> &Json {
        self.plan.prior(address).map_or(&Json::Null, |stored| &stored.attributes)
    }

    fn warns(&self, address: &str) -> bool {
        self.plan.warnings.iter().any(|warning| warning.address == address && !warning.says(CONDITIONAL))
    }
}

fn writes(version: &Block, live: &Members) -> bool {
    let forms = ["secret_string", "secret_string_wo"].iter().filter_map(|it| version.arguments[it].as_str());
    forms.map(members_of).any(|members| members == *live)
}

fn require(holds: bool, promise: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(promise) }
}
