//! Plays a history on a [`Sim`], and has the oracle judge each apply.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::time::Duration;

use aws_standin::{Aws, Call, When};
use serde_json::json;
use tokio::time::sleep;

use super::blocks::Blocks;
use super::event::{Act, Event, Mishap, Name, OutsideChange, Target, Twist, Way};
use super::kinds::{FIELDS, KEY, Kind, PARAMETER, SECRET, TAG, VERSION};
use super::ledger::{Holdings, Ledger, Period, text};
use super::oracle::{Case, Violation};
use super::outsider::{Outsider, SPARE};
use crate::rig::{Action, Message, Options, Order, PlanMode, Report, Sim};

pub struct Player {
    pub sim: Sim,
    pub blocks: Blocks,
    pub ledger: Ledger,
    pub outsider: Outsider,
    /// Whether the last event was a whole apply, which nothing disturbed and which left nothing for the next.
    pub is_at_rest: bool,
    /// Kept only for a failure that is shown.
    pub transcript: Option<String>,
    /// Those of the latest apply.
    pub errors: Vec<Message>,
    /// The consent that the user has pasted into `safeguards`.
    pub allow_destroy: BTreeSet<String>,
    /// What an error has advised to `-replace`.
    pub replaces: Vec<Twist>,
    /// Whether the user has changed nothing since an apply that succeeded.
    is_unedited: bool,
    /// The ARNs of what another state has made.
    of_other_state: BTreeSet<String>,
    /// See [`Case`] for these two.
    last_seen_scheduled: BTreeSet<String>,
    seen_removed: BTreeSet<String>,
    twists: Vec<Twist>,
}

impl Player {
    pub fn new(seed: u64, events: &[Event]) -> Self {
        // The provider's jitter.
        fastrand::seed(seed);
        let (mut sim, ledger) = (Sim::on(&Aws::with_seed(seed)), Ledger::default());
        sim.provider(json!({"ignore_tags": {"keys": [TAG]}}));
        let first = events.iter().find_map(|it| if let Event::Add(name, _) = it { Some(name) } else { None });
        let outsider = Outsider::new(&sim.aws, &ledger, first.map_or(KEY, |name| Kind::named(name).family()));
        let (blocks, errors, twists, allow_destroy, replaces, of_other_state) = Default::default();
        Self {
            sim,
            blocks,
            ledger,
            outsider,
            is_at_rest: false,
            transcript: None,
            errors,
            allow_destroy,
            replaces,
            is_unedited: false,
            of_other_state,
            last_seen_scheduled: BTreeSet::new(),
            seen_removed: BTreeSet::new(),
            twists,
        }
    }

    pub fn tell(&mut self, text: impl FnOnce() -> String) {
        if let Some(transcript) = &mut self.transcript {
            writeln!(transcript, "{}", text()).unwrap();
        }
    }

    pub async fn play(&mut self, event: &Event) -> Result<(), Violation> {
        self.tell(|| format!("== {event:?}"));
        self.is_at_rest &= matches!(event, Event::FollowAdvice);
        self.is_unedited &=
            matches!(event, Event::Outside(_) | Event::Next(_) | Event::Apply(_) | Event::Taint(_));
        match *event {
            Event::Add(name, target) => self.blocks.add(name, target),
            Event::Remove(name) => self.blocks.remove(name),
            Event::Edit(name, index) => self.blocks.edit(name, &Kind::named(name).edits[index]),
            Event::Retarget(name, target) => self.blocks.retarget(name, target),
            Event::CreateBeforeDestroy(name) => {
                if let Some(block) = self.blocks.all.get_mut(name) {
                    block.arguments["lifecycle"] = json!({"create_before_destroy": true});
                }
            }
            Event::Rename(name) => _ = self.blocks.rename(name),
            Event::RenameWithMoved(name) => {
                if let Some((from, to)) = self.blocks.rename(name).filter(|(from, _)| self.sim.has(from)) {
                    self.sim.clear().moved(&from, &to).await.expect_success();
                }
            }
            Event::RenameAll => Vec::from_iter(self.blocks.all.keys().copied())
                .into_iter()
                .for_each(|it| _ = self.blocks.rename(it)),
            Event::AddFirstOfList(name) => self.blocks.add_first_of_list(name),
            Event::ShiftList(name) => self.blocks.shift_list(name),
            Event::SwitchAlias(name) => {
                if let Some(alias) = self.blocks.all.get_mut(name).map(|it| &mut it.arguments["provider"]) {
                    *alias = json!(alias.is_null().then_some("second"));
                }
            }
            Event::MovePolicy(name) => self.blocks.move_policy(name),
            Event::UnderKey(is_under) => {
                self.blocks.add(KEY, Target::Managed);
                self.blocks.is_under_key = is_under;
            }
            Event::OtherState(name) => _ = self.apply_other_state(name).await,
            Event::Taint(name) => self.stored_address(name).into_iter().for_each(|it| self.sim.taint(&it)),
            Event::Import(name, way) => _ = self.import(name, way).await,
            Event::FollowAdvice => _ = self.follow_advice(),
            Event::Outside(change) => self.prepare(change)(&self.sim.aws),
            Event::Next(ref twist) => self.twists.push(twist.clone()),
            Event::Apply(seed) => {
                let twists = std::mem::take(&mut self.twists);
                self.sim.order = Order::Shuffled(seed);
                self.sim.set_single_command(seed.is_multiple_of(2));
                _ = self.apply(&twists).await?;
                self.sim.set_single_command(false);
            }
        }
        Ok(())
    }

    pub async fn apply(&mut self, twists: &[Twist]) -> Result<Report, Violation> {
        let options = self.set_up(twists);
        let (before, readable) = (self.ledger.holdings(), self.readable());
        self.arrange(twists, |it| if let Twist::InPlan(n, it) = it { Some((*n, it)) } else { None });
        let plan = self.sim.plan_with(&options).await;
        let planning = self.ledger.close();
        assert!(planning.calls.iter().all(|call| !call.is_write), "a plan wrote to AWS");
        for twist in twists {
            if let Twist::AfterPlan(change) = twist {
                self.prepare(*change)(&self.sim.aws);
            }
        }
        self.arrange(twists, |it| if let Twist::InApply(n, it) = it { Some((*n, it)) } else { None });
        let report = self.sim.apply_plan(&plan).await;
        self.sim.aws.clear_faults();
        self.sim.aws.lag(Duration::ZERO);

        let (Period { losses, calls, written }, after) = (self.ledger.close(), self.ledger.holdings());
        self.tell(|| format!("{report}{}", account(&planning.calls, &calls, &after)));
        let raced = twists.iter().filter_map(|twist| match twist {
            Twist::InApply(n, Mishap::Outside(_)) => Some(calls.get(n - 1)?.operation.clone()),
            _ => None,
        });
        let case = Case {
            raced: raced.collect(),
            blocks: &self.blocks,
            options: &options,
            plan: &plan,
            holdings: (&before, &after),
            unseen: &written,
            report: &report,
            sim: &self.sim,
            allow_destroy: &self.allow_destroy,
            was_deleted_by_others: outside_acts(twists).any(|act| matches!(act, Act::ScheduleDeletion)),
            has_unknown_consent: twists
                .iter()
                .any(|it| matches!(it, Twist::Unknown(_, name) if name == "force_destroy")),
            last_seen_scheduled: &self.last_seen_scheduled,
            seen_removed: &self.seen_removed,
        };
        losses.iter().try_for_each(|loss| case.judge(loss))?;
        case.judge_plan(&calls)?;
        case.judge_refusals(self.is_unedited && twists.iter().all(|it| matches!(it, Twist::Destroy)))?;
        case.judge_ownership(&self.of_other_state)?;
        if options.targets.is_empty()
            && options.mode == PlanMode::Normal
            && losses.iter().any(|it| it.arn.contains(":kms:"))
            && !plan.actions().any(|(address, _)| case.looks_like_destroy(address))
            && !outside_acts(twists).any(|act| matches!(act, Act::ScheduleDeletion | Act::ChangeSetting))
        {
            self.require_still_readable(&readable, &plan)?;
        }
        let is_calm = twists.iter().all(|it| matches!(it, Twist::Replace(_) | Twist::Unknown(..)));
        self.is_unedited = is_calm && report.errors.is_empty();
        self.is_at_rest = self.is_unedited && !self.leaves_work(&report, &before);
        if self.is_at_rest {
            self.require_as_configured()?;
        }

        self.errors.clone_from(&report.errors);
        self.note_what_was_seen(&plan);
        for block in self.blocks.all.values_mut() {
            if options.mode == PlanMode::Normal && report.has_finished(&block.address) {
                (block.is_edited, block.is_only_imported) = (false, false);
            }
            block.import_id.take_if(|_| self.sim.has(&block.address));
        }
        // Some runs follow at once, and others after the provider has stopped allowing for lag.
        sleep(Duration::from_secs(if calls.len().is_multiple_of(2) { 5 } else { 3600 })).await;
        Ok(report)
    }

    fn note_what_was_seen(&mut self, plan: &Report) {
        let removed = plan.actions().filter(|(_, action)| *action == Action::Delete);
        let removed = removed.filter(|(address, _)| self.blocks.arguments_at(address).is_none());
        self.seen_removed.extend(removed.map(|(address, _)| address.to_owned()));
        for stored in self.sim.addresses().into_iter().map(|address| &self.sim.stored(address).attributes) {
            match stored["key_state"].as_str() {
                Some("Enabled") => _ = self.last_seen_scheduled.remove(&text(&stored["arn"])),
                Some(state) if state.ends_with("Deletion") => {
                    _ = self.last_seen_scheduled.insert(text(&stored["arn"]))
                }
                _ => {}
            }
        }
    }

    /// No plan can read a secret that is scheduled for deletion. A rotation at once changes a password that plain
    /// `fields` put back. What follows from either is for the next apply.
    fn leaves_work(&self, report: &Report, before: &Holdings) -> bool {
        let after = self.ledger.holdings();
        let arguments = |name| self.blocks.all.get(name).map(|block| &block.arguments);
        let rotates_a_plain_field = report.warnings.iter().any(|it| it.says("rotates the secret at once"))
            && arguments(FIELDS).is_some_and(|it| !it["fields"]["password"].is_null());
        before.iter().any(|(arn, it)| it.life < after[arn].life) || rotates_a_plain_field
    }

    async fn apply_other_state(&mut self, name: Name) -> Option<()> {
        let block = self.blocks.all.get(name)?;
        let arguments = match name {
            SECRET => json!({"name": block.arguments["name"]}),
            VERSION | FIELDS => {
                let value = format!(r#"{{"password":"theirs-plain-{}"}}"#, fastrand::u32(..));
                json!({"secret_id": self.object_of(name)?, "secret_string": value, "overwrite_existing": true})
            }
            PARAMETER => {
                json!({"name": block.arguments["name"], "type": "SecureString", "value": "theirs-at-first"})
            }
            "kms_alias" => json!({"name": block.arguments["name"], "target_key_id": self.outsider.arn(0)}),
            _ => return None,
        };
        let (mut other, address) =
            (Sim::on(&self.sim.aws), format!("hardened_{}.other", name.replace(FIELDS, VERSION)));
        let report = other.set(&address, arguments).apply().await;
        self.tell(|| report.to_string());
        self.sim.aws.take_calls();
        self.ledger.excuse(&self.sim.aws);
        self.ledger.close();
        if other.has(&address) && ![VERSION, FIELDS, PARAMETER].contains(&name) {
            self.of_other_state.insert(other.text(&format!("{address}.arn")));
        }
        Some(())
    }

    fn set_up(&mut self, twists: &[Twist]) -> Options {
        let (mut options, mut hidden) = (Options::default(), Vec::new());
        let address = |name| self.blocks.all.get(name).map(|block| block.address.clone());
        for twist in twists {
            match twist {
                Twist::Destroy => options.mode = PlanMode::Destroy,
                Twist::RefreshOnly => options.mode = PlanMode::RefreshOnly,
                Twist::SkipRefresh => options.skip_refresh = true,
                Twist::Replace(name) => options.replace.extend(address(name)),
                Twist::Target(name) => options.targets.extend(address(name)),
                Twist::Unknown(name, argument) => hidden.push((*name, argument.as_str())),
                Twist::Lag(seconds) => self.sim.aws.lag(Duration::from_secs(*seconds)),
                Twist::AfterPlan(_) | Twist::InPlan(..) | Twist::InApply(..) => {}
            }
        }
        // The CLIs refuse these combinations.
        options.skip_refresh &= options.mode != PlanMode::RefreshOnly;
        options.replace.retain(|_| options.mode == PlanMode::Normal);
        self.sim.provider(json!({"safeguards": {"allow_destroy": self.allow_destroy}}));
        self.blocks.write(&mut self.sim, &self.outsider, &hidden);
        options
    }

    fn arrange(&self, twists: &[Twist], mishap: fn(&Twist) -> Option<(usize, &Mishap)>) {
        let aws = &self.sim.aws;
        aws.clear_faults();
        self.ledger.watch(aws);
        for (n, mishap) in twists.iter().filter_map(mishap) {
            let (when, stopper) = (When::nth_call(n), self.sim.stopper());
            match mishap {
                Mishap::Fault(fault) => aws.inject(when, fault.clone()),
                Mishap::Interrupt => aws.before(when, move |_| stopper.stop()),
                Mishap::Kill => aws.before(when, move |_| stopper.kill()),
                Mishap::Outside(change) => aws.before(when, self.prepare(*change)),
            }
        }
    }

    /// The object is chosen now, and the change is done when the result is called.
    fn prepare(&self, OutsideChange(name, act): OutsideChange) -> impl Fn(&Aws) + Send + use<> {
        let (outsider, arn) = (self.outsider.clone(), self.object_of(name));
        move |aws| arn.iter().for_each(|arn| outsider.act(aws, arn, act))
    }

    /// The ARN of the key or secret that a block manages, or else of the one that it belongs to.
    pub fn object_of(&self, name: Name) -> Option<String> {
        let block = self.blocks.all.get(name)?;
        let stored = self.stored_address(name).map(|address| self.sim.state(&address));
        match (stored.filter(|it| it.get("deletion_protection").is_some()), block.kind.target, block.target) {
            (Some(whole), ..) => Some(text(&whole["arn"])),
            (_, None, _) => None,
            (_, Some((_, owner)), Target::Managed) => self.object_of(owner),
            (_, _, Target::Theirs(it) | Target::TheirsByName(it)) => Some(self.outsider.arn(it).to_owned()),
        }
    }

    pub fn stored_address(&self, name: Name) -> Option<String> {
        Some(self.blocks.all.get(name)?.address.clone()).filter(|address| self.sim.has(address))
    }

    async fn import(&mut self, name: Name, way: Way) -> Option<()> {
        let block = self.blocks.all.get(name)?;
        let (address, has_target) = (block.address.clone(), block.kind.target.is_some());
        let objects = Vec::from_iter(
            self.sim.addresses().into_iter().filter(|it| it.starts_with(&format!("hardened_{name}."))),
        );
        // Two addresses for one object are the user's mistake, which no provider can make safe.
        let id = match objects[..] {
            [only] if only == address => {
                let stored = self.sim.state(&address);
                self.sim.state_rm(&address);
                text(&stored[if stored.get("deletion_protection").is_some() { "arn" } else { "id" }])
            }
            [] if !has_target => self.outsider.arn(SPARE).to_owned(),
            [] if block.kind.has_id_of_target => self.object_of(name)?,
            _ => return None,
        };
        let block = self.blocks.all.get_mut(name)?;
        block.import_id = matches!(way, Way::Block).then(|| id.clone());
        if matches!(way, Way::Command) {
            self.blocks.write(&mut self.sim, &self.outsider, &[]);
            let report = self.sim.import(&address, &id).await;
            self.sim.aws.take_calls();
            self.tell(|| report.to_string());
            if !report.errors.is_empty() {
                self.blocks.all.get_mut(name)?.is_edited = true;
                return None;
            }
        }
        let block = self.blocks.all.get_mut(name)?;
        (block.is_edited, block.is_only_imported) = (false, true);
        Some(())
    }
}

/// What others do once the plan has begun.
fn outside_acts(twists: &[Twist]) -> impl Iterator<Item = Act> {
    twists.iter().filter_map(|twist| match twist {
        Twist::AfterPlan(change)
        | Twist::InPlan(_, Mishap::Outside(change))
        | Twist::InApply(_, Mishap::Outside(change)) => Some(change.1),
        _ => None,
    })
}

/// The calls of a plan and of its apply, with `!` after those that failed, and what AWS then held.
fn account(planning: &[Call], applying: &[Call], holdings: &Holdings) -> String {
    let [planning, applying] = [planning, applying].map(|calls| {
        let word =
            |call: &Call| format!(" {}{}", call.operation, if call.error.is_some() { "!" } else { "" });
        String::from_iter(calls.iter().map(word))
    });
    let held = holdings.iter().map(|(arn, it)| format!("{arn} {:?} {:?}\n", it.life, it.members));
    format!("Plan:{planning}\nApply:{applying}\n{}", String::from_iter(held))
}
