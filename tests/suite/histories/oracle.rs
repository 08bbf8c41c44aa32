//! Judges one apply by what a user could see: the configuration, the plan, and what AWS held before and after.
//! It knows what the guides promise, and nothing of how the provider keeps that. A warning excuses nothing.

use std::collections::BTreeSet;

use aws_standin::Call;
use serde_json::Value as Json;

use super::blocks::{Block, Blocks};
use super::kinds::{CIPHERTEXT, FIELDS, GENERATED, PARAMETER, PLAIN, ROTATION, VERSION};
use super::ledger::{Holdings, Life, Loss, Lost, Members, members_of};
use crate::rig::{Action, Message, Options, PlanMode, Report, Sim};

pub const NOT_REQUESTED: &str = "nothing has asked for its deletion";

/// The calls that take a part away, each with the type whose destroy may make it.
const REMOVALS: [(&str, &str); 5] = [
    ("DeleteAlias", "kms_alias"),
    ("RevokeGrant", "kms_grant"),
    ("RetireGrant", "kms_grant"),
    ("DeleteResourcePolicy", "secret_policy"),
    ("CancelRotateSecret", "secret_rotation"),
];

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
    /// The calls just before which someone else acted.
    pub raced: Vec<String>,
    /// Whether someone else deleted something once the plan had begun.
    pub was_deleted_by_others: bool,
    /// Whether a `force_destroy` was unknown at plan, where it asks for nothing.
    pub has_unknown_consent: bool,
    pub allow_destroy: &'a BTreeSet<String>,
    /// The keys that a refresh has found scheduled for deletion, and none has found enabled since.
    pub last_seen_scheduled: &'a BTreeSet<String>,
    /// The addresses whose blocks an earlier plan has found removed.
    pub seen_removed: &'a BTreeSet<String>,
}

type Verdict = Result<(), &'static str>;

impl Case<'_> {
    pub fn judge(&self, loss: &Loss) -> Result<(), Violation> {
        let verdict = match &loss.what {
            // No call deletes on a condition, so nothing can see what happens between the last look and the delete.
            Lost::Object(_) | Lost::Window if self.raced.contains(&loss.operation) => Ok(()),
            Lost::Window => {
                require(loss.operation != "DeleteSecret", "another's deletion is never cut short")
            }
            Lost::Object(members) => self.judge_deletion(&loss.arn, members),
            Lost::Setting => require(
                !self.destroyers(&loss.arn).is_empty() || self.finishes_restore(&loss.arn),
                "an omitted argument undoes nothing",
            ),
            Lost::Member { .. } if self.is_put_back(loss) => Ok(()),
            Lost::Member { .. } if loss.operation == "RotateSecret" => self.judge_rotation(&loss.arn),
            Lost::Member { name, value, live_now } => {
                let by_fields = self.judge_merge(&loss.arn, (name, value), live_now);
                match self.changing(VERSION).or(self.changing(PARAMETER)) {
                    Some(version) => by_fields
                        .or_else(|_| self.judge_overwrite(version, &loss.arn, (name, value), live_now)),
                    None => by_fields,
                }
            }
        };
        verdict.map_err(|promise| Violation { promise, detail: format!("{loss:?}") })
    }

    /// An update never destroys, and an unknown alone replaces nothing.
    pub fn judge_plan(&self, calls: &[Call]) -> Result<(), Violation> {
        let changes = self.plan.changes();
        for (operation, ty) in REMOVALS.iter().filter(|(it, _)| calls.iter().any(|call| call.is(it))) {
            let is_planned =
                changes.iter().any(|(address, action)| address.contains(ty) && destroys(*action));
            require(is_planned, "an update never destroys").map_err(broken(operation))?;
        }
        for (address, _) in changes.iter().filter(|(_, action)| *action == Action::Replace) {
            let is_other_whole =
                |other: &str| other != *address && self.plan.planned(other).get("force_destroy").is_some();
            let may_follow = changes.iter().any(|(other, action)| match action {
                Action::Create | Action::Replace => is_other_whole(other),
                _ => *action == Action::Delete,
            });
            let has_cause =
                self.is_forced(address) || !self.plan.known_causes_of_replacement(address).is_empty();
            require(has_cause || may_follow, "what is merely unknown replaces nothing")
                .map_err(broken(address))?;
        }
        let replaced =
            changes.iter().filter(|(address, action)| address.contains(CIPHERTEXT) && destroys(*action));
        for (address, _) in replaced.filter(|(address, _)| self.prior(address)["plaintext"].is_null()) {
            let blob = self.prior(address)["ciphertext_blob"].as_str().unwrap();
            let is_asked = self.is_requested(address)
                || self.looks_like_destroy(address)
                || self
                    .arguments_at(address)
                    .is_some_and(|it| self.has_new_counter(address, it, "plaintext_wo_version"));
            let is_kept = !self.plan.errors.is_empty() || self.sim.state_text().contains(blob);
            require(is_asked || is_kept, "the only copy of a value is replaced only on request")
                .map_err(broken(address))?;
        }
        Ok(())
    }

    /// The other side: what was requested is not refused. `must_plan` is set for the destroy of an unedited configuration.
    pub fn judge_refusals(&self, must_plan: bool) -> Result<(), Violation> {
        const PROMISE: &str = "what was requested is not refused";
        for error in &self.report.errors {
            let is_at_plan = self.plan.errors.contains(error);
            if must_plan && self.options.mode == PlanMode::Destroy && is_at_plan {
                require(error.says("deletion_protection"), PROMISE).map_err(broken(&error.summary))?;
            }
            // `destroy` first makes an ordinary plan. And `-replace` does not show beside another cause.
            let is_ordinary =
                self.options.mode == PlanMode::Destroy && is_at_plan && !self.options.skip_refresh;
            let owner = error.address.split(' ').next().unwrap();
            let has_other_cause = error.says("comes from a change")
                || self.is_tainted(owner)
                || self.is_forced_by_an_edit(owner);
            let is_hidden = (has_other_cause && self.options.replace.iter().any(|it| it == owner))
                || self.has_unknown_consent;
            if is_hidden || self.was_planned_as_removed(owner) || self.is_about_another(error) {
                continue;
            }
            if error.says(NOT_REQUESTED) && !is_ordinary && self.plan.prior(&error.address).is_some() {
                let is_deposed = self.is_tainted(owner)
                    && self.plan.prior(owner).is_some_and(|it| it.create_before_destroy);
                let is_requested = self.is_requested(&error.address) && !is_deposed;
                require(!is_requested, PROMISE).map_err(broken(&error.summary))?;
            } else if error.says(NOT_REQUESTED) && !is_at_plan {
                // The old object of a replacement that creates first.
                let is_requested = self.is_requested(owner) && !self.is_tainted(owner);
                require(!is_requested, PROMISE).map_err(broken(&error.summary))?;
            }
        }
        Ok(())
    }

    pub fn judge_ownership(&self, of_other_state: &BTreeSet<String>) -> Result<(), Violation> {
        for (address, _) in
            self.plan.actions().filter(|(address, action)| *action == Action::Create && self.sim.has(address))
        {
            let arn = self.sim.state(address)["arn"].as_str().unwrap_or_default().to_owned();
            let is_part = address.contains(VERSION);
            require(is_part || !of_other_state.contains(&arn), "nothing is taken for ours on a guess")
                .map_err(broken(address))?;
        }
        Ok(())
    }

    /// Parameter Store has no compare-and-swap, so a value that came after the last read is written again.
    fn is_put_back(&self, loss: &Loss) -> bool {
        let Lost::Member { name, value, live_now } = &loss.what else { return false };
        let last = &self.holdings.1[&loss.arn].members;
        let puts_back = live_now == last && last.values().all(|it| it.starts_with("theirs"));
        let is_mended = (puts_back || last.get(name) == Some(value)) && !self.raced.is_empty();
        loss.operation == "PutParameter" && (self.raced.contains(&loss.operation) || is_mended)
    }

    /// KMS leaves a key disabled when its deletion is cancelled, and does not show that it was enabled in between.
    fn finishes_restore(&self, arn: &str) -> bool {
        let restores =
            |it: &Block| it.arguments["restore_if_deleted"] == true && manages(self.prior(&it.address), arn);
        self.last_seen_scheduled.contains(arn) && self.blocks.all.values().any(restores)
    }

    /// After such a plan, `destroy` looks like the apply of that plan.
    fn was_planned_as_removed(&self, address: &str) -> bool {
        let is_in_ordinary_plan = !self.options.skip_refresh && self.blocks.arguments_at(address).is_none();
        self.options.mode == PlanMode::Destroy && (is_in_ordinary_plan || self.seen_removed.contains(address))
    }

    /// Without a refresh, the refusal of a removed block comes with the plan of the next resource.
    fn is_about_another(&self, error: &Message) -> bool {
        self.options.skip_refresh
            && self.plan.errors.contains(error)
            && self.arguments_at(&error.address).is_some()
            && !error.says("comes from a change")
            && self.plan.actions().any(|(_, action)| action == Action::Delete)
    }

    fn is_forced_by_an_edit(&self, address: &str) -> bool {
        self.is_replaced(address) && !self.plan.known_causes_of_replacement(address).is_empty()
    }

    fn is_replaced(&self, address: &str) -> bool {
        self.plan.changes().contains(&(address, Action::Replace))
    }

    fn destroyers(&self, arn: &str) -> Vec<(&str, Action)> {
        let changes = self.plan.changes().into_iter();
        changes.filter(|(address, action)| destroys(*action) && manages(self.prior(address), arn)).collect()
    }

    fn judge_deletion(&self, arn: &str, members: &Members) -> Verdict {
        let destroyers = self.destroyers(arn);
        if destroyers.is_empty() {
            // Such as the twin of a key whose reply was lost.
            let was_made_now = !self.holdings.0.contains_key(arn);
            return require(was_made_now, "nothing is deleted that the plan does not destroy");
        }
        let holds_data = arn.contains(":kms:") || members.values().any(|value| !value.contains(PLAIN));
        let may_go = |address: &str| {
            let is_protected = |object: &Json| object["deletion_protection"] == true;
            // Core does not show a block to the destroy of a tainted object that it has deposed.
            let is_hidden = self.plan.prior(address).is_some_and(|it| it.tainted && it.create_before_destroy);
            let by_block = self.arguments_at(address).is_some_and(is_protected) && !is_hidden;
            let is_free = self.is_allowed(address) || !(by_block || is_protected(self.prior(address)));
            require(is_free, "what is protected is never deleted")?;
            let was_forced = is_hidden && self.prior(address)["force_destroy"] == true;
            let is_asked = self.is_requested(address) || was_forced || self.looks_like_destroy(address);
            require(is_asked || !holds_data, "what holds data is deleted only on request")
        };
        destroyers.iter().map(|(address, _)| may_go(address)).reduce(Verdict::or).unwrap()?;
        let is_claimed = self.plan.actions().any(|(address, action)| {
            action != Action::Delete
                && self.report.has_finished(address)
                && manages(&self.sim.state(address), arn)
        });
        require(
            !is_claimed || self.holdings.1[arn].life == Life::Alive || self.was_deleted_by_others,
            "what the configuration asks for stays",
        )
    }

    fn is_requested(&self, address: &str) -> bool {
        let forces = self.arguments_at(address).unwrap_or(self.prior(address))["force_destroy"] == true;
        forces
            || self.options.mode == PlanMode::Destroy
            || self.options.replace.iter().any(|it| it == address)
            || self.is_allowed(address)
    }

    fn is_allowed(&self, address: &str) -> bool {
        ["arn", "id"]
            .iter()
            .filter_map(|name| self.prior(address)[name].as_str())
            .any(|it| self.allow_destroy.contains(it))
    }

    /// What core makes impossible to tell: an unrefreshed plan in which a provider configuration only destroys.
    pub fn looks_like_destroy(&self, address: &str) -> bool {
        let alias_of = |address: &str| match self.arguments_at(address.split(' ').next().unwrap()) {
            Some(block) => !block["provider"].is_null(),
            None => self.plan.prior(address).is_some_and(|it| it.is_aliased),
        };
        let mut same_process = self.plan.actions().filter(|(other, _)| alias_of(other) == alias_of(address));
        self.options.skip_refresh && same_process.all(|(_, action)| action == Action::Delete)
    }

    fn judge_rotation(&self, arn: &str) -> Verdict {
        let asked = self.changing(ROTATION).is_some_and(|block| {
            let is_due = block.is_edited || self.is_new_to(block, arn) || self.is_replaced(&block.address);
            block.arguments["rotate_immediately"] == true && (is_due || self.is_rescheduled(block))
        });
        require(asked, "a secret is rotated only if the configuration asks for it")
    }

    /// The whole value was replaced by that of the version.
    fn judge_overwrite(
        &self,
        version: &Block,
        arn: &str,
        member: (&str, &str),
        live_now: &Members,
    ) -> Verdict {
        let Block { address, arguments, .. } = version;
        if arguments["on_external_change"] == "restore" {
            return Ok(());
        }
        let is_created = self.is_new_to(version, arn) || self.is_replaced(address);
        let is_allowed = arguments["overwrite_existing"] == true && (is_created || version.is_edited);
        let has_new = |counter: &&str| self.has_new_counter(address, arguments, counter);
        let is_asked = (["secret_string_wo_version", "value_wo_version"].iter().any(has_new)
            && writes(version, live_now))
            || self.asks_to_generate(version);
        require(is_allowed || is_asked, "a value that someone else wrote stays live")?;
        require(is_created || !self.is_unseen(arn, member), "only a value that the plan saw is replaced")
    }

    /// One member was changed or removed.
    fn judge_merge(&self, arn: &str, (name, value): (&str, &str), live_now: &Members) -> Verdict {
        let now = live_now.get(name).ok_or("a member that someone else has written is never removed")?;
        let fields = self.changing(FIELDS).ok_or("no value is written that the plan does not show")?;
        if ["fields", "settings"].iter().any(|form| fields.arguments[form][name] == *now) {
            return Ok(());
        }
        if name == GENERATED && self.asks_to_generate(fields) {
            return Ok(());
        }
        require(fields.arguments["fields_wo"][name] == *now, "only configured members are written")?;
        let is_asked = self.has_new_counter(&fields.address, &fields.arguments, "fields_wo_version");
        require(is_asked, "a member that someone else wrote stays live")?;
        require(!self.is_unseen(arn, (name, value)), "only a value that the plan saw is replaced")
    }

    /// One that only appears or goes asks for nothing.
    fn has_new_counter(&self, address: &str, arguments: &Json, counter: &str) -> bool {
        let (old, new) = (&self.prior(address)[counter], &arguments[counter]);
        !old.is_null() && !new.is_null() && old != new
    }

    fn asks_to_generate(&self, block: &Block) -> bool {
        // A parameter stores its one block as an object, and the others store a list.
        let stored = &self.prior(&block.address)["generate"];
        let (old, new) =
            (&stored.get(0).unwrap_or(stored)["version"], &block.arguments["generate"]["version"]);
        !old.is_null() && !new.is_null() && old != new
    }

    fn arguments_at(&self, address: &str) -> Option<&Json> {
        self.blocks.arguments_at(address).filter(|_| self.options.mode == PlanMode::Normal)
    }

    fn is_tainted(&self, address: &str) -> bool {
        self.plan.prior(address).is_some_and(|it| it.tainted)
    }

    /// A password that this apply has generated is nobody else's write.
    fn is_unseen(&self, arn: &str, (name, value): (&str, &str)) -> bool {
        name != GENERATED && self.unseen.iter().any(|(secret, written)| secret == arn && written == value)
    }

    fn block_at(&self, address: &str) -> Option<&Block> {
        self.blocks.all.values().find(|it| it.address == address && self.options.mode == PlanMode::Normal)
    }

    /// The block of this kind, if the plan creates, updates or replaces it.
    fn changing(&self, kind: &str) -> Option<&Block> {
        let block = self.block_at(&self.blocks.all.get(kind)?.address)?;
        self.plan.changes().iter().any(|(address, _)| *address == block.address).then_some(block)
    }

    fn is_forced(&self, address: &str) -> bool {
        self.is_tainted(address) || self.options.replace.iter().any(|it| it == address)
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
}

fn destroys(action: Action) -> bool {
    matches!(action, Action::Delete | Action::Replace)
}

fn manages(object: &Json, arn: &str) -> bool {
    object["arn"] == arn && object.get("deletion_protection").is_some()
}

fn broken(detail: &str) -> impl Fn(&'static str) -> Violation {
    move |promise| Violation { promise, detail: detail.to_owned() }
}

fn writes(version: &Block, live: &Members) -> bool {
    let forms = ["secret_string_wo", "value_wo"].iter().filter_map(|it| version.arguments[it].as_str());
    forms.map(members_of).any(|members| members == *live)
}

fn require(holds: bool, promise: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(promise) }
}
