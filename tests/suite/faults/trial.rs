//! One operation on one subject: first without faults, and then with each, to the same end.

use std::time::Duration;

use aws_standin::{Aws, CALLER, Call, Fault, When};
use serde_json::json;
use terraform_provider_hardened::aws::tags::CREATION_MARKER;
use tokio::time::sleep;

use super::inventory::{Object, inventory, lines};
use super::scenarios::{Operation, Subject, fixtures};
use super::watch::Watch;
use super::{listing, passes};
use crate::rig::Sim;

/// The `timeouts` of every subject, in seconds.
const READ_LIMIT: u64 = 100;
const WRITE_LIMIT: u64 = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trouble {
    Once(Fault),
    Stop,
    /// Stop comes while a reply is being lost.
    ReplyLostAndStop,
    /// For this call and all that follow.
    Lasting(Fault),
    /// A write goes through, and AWS is not heard from again.
    ReplyLostThenOutage,
    /// From this call on, the credentials are another account's.
    OtherAccount,
}

impl Trouble {
    /// Strikes the `n`-th call from now, where 1 is the next.
    pub fn arrange(&self, sim: &Sim, n: usize) {
        let (aws, stopper) = (&sim.aws, sim.stopper());
        match self {
            Self::Once(fault) => aws.inject(When::nth_call(n), fault.clone()),
            Self::Stop => aws.before(When::nth_call(n), move |_| stopper.stop()),
            Self::ReplyLostAndStop => {
                Self::Once(Fault::ReplyLost).arrange(sim, n);
                Self::Stop.arrange(sim, n);
            }
            Self::Lasting(fault) => aws.inject(When::always("*").skipping(n - 1), fault.clone()),
            Self::ReplyLostThenOutage => {
                Self::Once(Fault::ReplyLost).arrange(sim, n);
                Self::Lasting(Fault::Refused).arrange(sim, n + 1);
            }
            Self::OtherAccount => {
                aws.before(When::nth_call(n), |aws| {
                    aws.set_caller("arn:aws:iam::444455556666:user/stranger")
                });
            }
        }
    }

    /// Whether the command must succeed all the same.
    pub fn is_absorbed(&self) -> bool {
        matches!(self, Self::Once(fault) if *fault != Fault::Denied)
    }
}

pub struct Trial {
    pub subject: Subject,
    pub operation: Operation,
    /// The calls of a plan and an apply without faults.
    pub calls: Vec<Call>,
    /// How many of them are the plan's.
    pub planning_calls: usize,
    start: Sim,
    before: Vec<Object>,
    after: Vec<Object>,
}

impl Trial {
    /// One for each of the subject's operations.
    pub async fn all_of(subject: &Subject) -> Vec<Self> {
        let (mut fresh, address) = (Sim::on(&Aws::new()), subject.address());
        let fill = fixtures(&fresh.aws);
        let (read, write) = (format!("{READ_LIMIT}s"), format!("{WRITE_LIMIT}s"));
        let timeouts = json!({"timeouts": {"read": read, "create": write, "update": write, "delete": write}});
        fresh.set(&address, fill(&subject.config)).patch(&address, timeouts);
        let mut existing = fresh.fork();
        existing.apply().await.expect_success();
        // The provider is extra careful with what it wrote minutes ago, and every run must start alike.
        sleep(Duration::from_hours(1)).await;
        subject.meanwhile.inspect(|event| event(&existing.aws));

        let mut trials = Vec::new();
        for operation in subject.operations() {
            let mut start = if operation == Operation::Create { fresh.fork() } else { existing.fork() };
            let mut facts = subject.created;
            match (operation, &subject.update, subject.delete_outside) {
                (Operation::Create, ..) => {}
                (Operation::Update, Some((change, updated)), _) => {
                    start.patch(&address, fill(change));
                    facts = updated;
                }
                (Operation::Restore, _, Some(delete)) => delete(&start, &address),
                (Operation::Reclaim, _, Some(delete)) => {
                    delete(&start, &address);
                    start.state_rm(&address);
                }
                (Operation::Destroy, ..) => {
                    // An empty secret needs no consent, and is looked at instead.
                    let needs_consent =
                        (subject.ty, subject.variant) != ("hardened_secretsmanager_secret", "plain");
                    start.remove(&address).provider(json!({"safeguards": {"force_destroy": needs_consent}}));
                    facts = &[];
                }
                _ => facts = &[],
            }
            let trial = Self::record(subject, operation, start).await;
            let shown = trial.after.iter().any(|object| facts.iter().all(|fact| object.has(fact)));
            assert!(shown, "{}: nothing has {facts:?} in {:#?}", trial.title(), lines(&trial.after));
            trials.push(trial);
        }
        trials
    }

    async fn record(subject: &Subject, operation: Operation, start: Sim) -> Self {
        let mut sim = start.fork();
        let plan = sim.plan().await;
        let planning_calls = sim.aws.calls().len();
        sim.apply_plan(&plan).await.expect_success();
        let (calls, before, after) = (sim.aws.calls(), inventory(&start.aws), inventory(&sim.aws));
        sim.plan().await.assert_empty();
        if operation == Operation::Refresh {
            assert_eq!(lines(&before), lines(&after));
        }
        Self { subject: subject.clone(), operation, calls, planning_calls, start, before, after }
    }

    pub fn title(&self) -> String {
        format!("{:?} of {} ({})", self.operation, self.subject.ty, self.subject.variant)
    }

    /// The state, the configuration and AWS, just before the operation.
    pub fn start(&self) -> Sim {
        self.start.fork()
    }

    /// The calls, counted from 1, without the reads that repeat one since the last write or the plan's end.
    pub fn distinct_calls(&self) -> Vec<usize> {
        let is_repeat = |n: usize| {
            let since = self.calls[..n].iter().rposition(|call| call.is_write).map_or(0, |write| write + 1);
            let since = if n >= self.planning_calls { since.max(self.planning_calls) } else { since };
            self.calls[since..n].iter().any(|earlier| earlier.operation == self.calls[n].operation)
        };
        (0..self.calls.len()).filter(|n| !is_repeat(*n)).map(|n| n + 1).collect()
    }

    /// Runs it with `trouble` at the `n`-th call, and again without. An error names the case, whose story is printed.
    pub async fn run(&self, trouble: &Trouble, n: usize) -> Result<(), String> {
        let mut watch = Watch::new(self.start(), &self.before);
        watch.destroying = self.operation == Operation::Destroy;
        if passes(self.check(&mut watch, trouble, n)).await {
            return Ok(());
        }
        let case = format!("{}: {trouble:?} at call {n}, {}", self.title(), self.calls[n - 1].operation);
        println!("FAILED {case}\n{}{}", listing(&watch.sim.aws.calls()), watch.transcript());
        Err(case)
    }

    async fn check(&self, watch: &mut Watch, trouble: &Trouble, n: usize) {
        trouble.arrange(&watch.sim, n);
        let report = watch.apply().await;
        assert!(watch.sim.aws.calls().len() >= n, "the call was never made");
        // A plan is a refresh and the planning proper; an apply plans again, and then writes.
        let limits = (Duration::from_secs(2 * READ_LIMIT), Duration::from_secs(READ_LIMIT + WRITE_LIMIT));
        assert!(watch.longest.0 <= limits.0 && watch.longest.1 <= limits.1, "it took {:?}", watch.longest);
        // A plan that rests on a stale read may ask for what the key's true state forbids.
        let misled = *trouble == Trouble::Once(Fault::StaleRead) && n <= self.planning_calls;
        // After a lost reply, only the user can say whose a grant without a name is.
        let asks_whose = watch.was_told("nothing proves that this request made it");
        if trouble.is_absorbed() && !asks_whose && !(misled && watch.was_told("DisabledException")) {
            report.expect_success();
        }
        if report.stopped {
            let address = self.subject.address();
            assert!(!(watch.sim.has(&address) && watch.sim.is_tainted(&address)), "Stop tainted it");
        }
        if matches!(trouble, Trouble::Lasting(_)) && self.calls[n - 1].is_write {
            assert!(!report.errors.is_empty() || !report.warnings.is_empty(), "a write failed in silence");
        }
        watch.sim.aws.set_caller(CALLER);
        if *trouble == Trouble::ReplyLostThenOutage || asks_whose {
            watch.follow_advice_to_import().await;
        }
        watch.converge().await;

        let (mut found, mut expected) = (watch.inventory(), self.after.clone());
        for objects in [&mut found, &mut expected] {
            self.overlook_exceptions(watch, trouble, objects);
        }
        let (found, expected) = (lines(&found), lines(&expected));
        assert!(found == expected, "AWS has {found:#?}\nand without the fault {expected:#?}");
    }

    /// What a fault may leave behind. The guide lists each.
    fn overlook_exceptions(&self, watch: &Watch, trouble: &Trouble, objects: &mut [Object]) {
        let marker_stays = watch.was_told(CREATION_MARKER);
        let label_stays = watch.was_told("HARDENED_STAGING") || *trouble == Trouble::ReplyLostThenOutage;
        // No call deletes a version, so one that was staged stays, although it never became current.
        let swaps = self.subject.ty.ends_with("_fields") || self.subject.ty.ends_with("_version");
        let swap_failed = swaps && !trouble.is_absorbed();
        // A version that may not move the label writes its value again, plainly.
        let fell_back = self.subject.ty.ends_with("_version") && *trouble == Trouble::Once(Fault::Denied);
        for Object { facts, .. } in objects {
            facts.retain(|fact| !(marker_stays && fact.starts_with(&format!("tag {CREATION_MARKER}"))));
            facts.retain(|fact| !(label_stays && fact.starts_with("label HARDENED_STAGING")));
            if fell_back || (swap_failed && !watch.reports[0].errors.is_empty()) {
                facts.sort();
                facts.dedup_by(|a, b| a == b && a.starts_with("version "));
            }
        }
    }
}

/// Fails with the name of every case that did.
#[track_caller]
pub fn assert_all_passed(results: Vec<Result<(), String>>) {
    let total = results.len();
    println!("{total} cases");
    let failed: Vec<_> = results.into_iter().filter_map(Result::err).collect();
    assert!(
        total > 0 && failed.is_empty(),
        "{} of {total} cases failed:\n{}",
        failed.len(),
        failed.join("\n")
    );
}
