//! Seeded schedules that mix faults, lag and outside rotations over several applies of one stack.

use std::env;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use aws_standin::{Aws, Fault, When};
use fastrand::Rng;
use serde_json::{Value as Json, json};
use tokio::time::sleep;

use super::checked_sim::CheckedSim;
use super::inventory::{Object, PENDING_DELETION, inventory, lines};
use super::scenarios::GRANTEE;
use super::{Disruption, assert_all_passed, assert_guide_says, format_calls, passes};
use crate::rig::Sim;

const SCHEDULES: u64 = 40;
const SHARDS: u64 = 4;
const ROUNDS: u32 = 4;
/// About how many calls the apply that creates the stack makes, and how many a later one does.
const CALLS: (usize, usize) = (55, 25);

const KEY: &str = "hardened_kms_key.k";
const VERSION: &str = "hardened_secretsmanager_secret_version.v";
const FIELDS: &str = "hardened_secretsmanager_secret_fields.f";

/// The values that were written outside Terraform, which must stay live.
#[derive(Default)]
struct OutsideWrites {
    writes: u32,
    /// The value of the secret `db`, whose first value the version resource writes.
    value: Option<String>,
    /// The member `password` of the secret `app`. The fields resource owns its other members.
    password: String,
    is_rotating: bool,
}

#[derive(Clone, Default)]
struct Rotator(Arc<Mutex<OutsideWrites>>);

#[derive(Clone, Copy, Debug)]
enum Event {
    RotateValue,
    RotatePassword,
    /// Stages a value now and makes it current this many seconds later, as a rotation function does.
    RotatePasswordSlowly(u64),
    Evict,
}

impl Rotator {
    /// `db` is rotated only once it is `seeded`, since a create rightly refuses to overwrite a value.
    fn act(&self, aws: &Aws, event: Event, seeded: bool) {
        // Read before taking the lock, because a read may finish a slow rotation, which takes the lock too.
        let mut members = live_members(aws);
        let mut outside = self.0.lock().unwrap();
        outside.writes += 1;
        let (next, is_rotating) = (format!("theirs-{}", outside.writes), outside.is_rotating);
        members["password"] = next.clone().into();
        match event {
            Event::RotateValue if seeded => {
                aws.rotate_secret("db", &next);
                outside.value = Some(next);
            }
            Event::RotatePassword if !is_rotating => {
                aws.rotate_secret("app", &members.to_string());
                outside.password = next;
            }
            Event::RotatePasswordSlowly(seconds) if !is_rotating => {
                aws.start_rotation("app", &members.to_string());
                outside.is_rotating = true;
                let rotator = self.clone();
                aws.after(Duration::from_secs(seconds), move |aws| {
                    aws.finish_rotation("app");
                    let mut outside = rotator.0.lock().unwrap();
                    (outside.password, outside.is_rotating) = (next, false);
                });
            }
            Event::Evict => {
                ["app", "db"][..=usize::from(seeded)].iter().for_each(|id| _ = aws.evict_versions(id))
            }
            _ => {}
        }
    }

    fn assert_nothing_was_overwritten(&self, aws: &Aws) {
        let (members, value) = (live_members(aws), aws.live_value("db"));
        let outside = self.0.lock().unwrap();
        assert_eq!(members["password"], outside.password, "a rotated password was overwritten");
        assert!(
            outside.value.is_none() || value == outside.value,
            "{:?} gave way to {value:?}",
            outside.value
        );
    }
}

fn live_members(aws: &Aws) -> Json {
    serde_json::from_str(&aws.live_value("app").unwrap()).unwrap()
}

fn stack(seed: u64) -> Sim {
    let mut sim = Sim::on(&Aws::with_seed(seed));
    sim.aws.secrets("CreateSecret", json!({"Name": "app", "SecretString": r#"{"password":""}"#})).unwrap();
    let (key, name) = (format!("${{{KEY}.arn}}"), seed.is_multiple_of(2).then_some("app"));
    sim.set(KEY, json!({"enable_key_rotation": true}));
    sim.set("hardened_kms_alias.a", json!({"name": "alias/app", "target_key_id": key}));
    sim.set(
        "hardened_kms_grant.g",
        json!({"key_id": key, "name": name, "grantee_principal": GRANTEE, "operations": ["Decrypt"]}),
    );
    sim.set("hardened_secretsmanager_secret.s", json!({"name": "db", "kms_key_id": key}));
    sim.set(
        VERSION,
        json!({"secret_id": "${hardened_secretsmanager_secret.s.arn}", "secret_string": "ours"}),
    );
    sim.set(FIELDS, json!({"secret_id": "app", "fields": {"host": "0"}}));
    sim
}

/// Sets up the lag, faults and outside events of one apply, and returns a description of them.
fn arrange(random: &mut Rng, sim: &Sim, rotator: &Rotator) -> String {
    let seeded = sim.has(VERSION) && !sim.is_tainted(VERSION);
    let calls = 1..=if seeded { CALLS.1 } else { CALLS.0 };
    let (lag, flickers) = (Duration::from_secs(random.choice([0, 0, 1, 3, 10]).unwrap()), random.bool());
    let mut description = format!("lag {lag:?}, flicker {flickers}");
    if flickers {
        sim.aws.flicker(lag)
    } else {
        sim.aws.lag(lag)
    }

    let faults =
        [Fault::Refused, Fault::ServerError, Fault::Throttled, Fault::Denied, Fault::StaleRead, Fault::Hang];
    let applied =
        [Fault::ReplyLost, Fault::AppliedThenServerError, Fault::DelayReply(Duration::from_secs(40))];
    let disruptions =
        Vec::from_iter(faults.into_iter().chain(applied).map(Disruption::Once).chain([Disruption::CtrlC]));
    for _ in 0..random.u32(1..=6) {
        let (disruption, n) = (random.choice(&disruptions).unwrap(), random.usize(calls.clone()));
        description += &format!("; {disruption:?} at {n}");
        disruption.inject(sim, n);
    }
    for _ in 0..random.u32(1..=4) {
        let slowly = Event::RotatePasswordSlowly(random.u64(1..20));
        let event = random.choice([Event::RotateValue, Event::RotatePassword, slowly, Event::Evict]).unwrap();
        let (rotator, n) = (rotator.clone(), random.usize(calls.clone()));
        description += &format!("; {event:?} at {n}");
        sim.aws.before(When::nth_call(n), move |aws| rotator.act(aws, event, seeded));
    }
    description
}

async fn play(seed: u64, checked: &mut CheckedSim, description: &mut Vec<String>) {
    let (mut random, rotator, aws) = (Rng::with_seed(seed), Rotator::default(), checked.sim.aws.clone());
    // Seed the provider's retry jitter too, so that a seed replays exactly.
    fastrand::seed(seed);
    for round in 1..=ROUNDS {
        checked.sim.patch(KEY, json!({"description": format!("round {round}")}));
        checked.sim.patch(FIELDS, json!({"fields": {"host": round.to_string()}}));
        let first_call = aws.calls().len() + 1;
        description.push(format!("from call {first_call}: {}", arrange(&mut random, &checked.sim, &rotator)));
        _ = checked.apply().await;
        rotator.assert_nothing_was_overwritten(&aws);
        checked.follow_advice_to_import().await;
        sleep(Duration::from_secs(random.choice([0, 5, 3600]).unwrap())).await;
    }
    aws.lag(Duration::ZERO);
    sleep(Duration::from_secs(60)).await;
    checked.recover().await;
    rotator.assert_nothing_was_overwritten(&aws);
    assert_eq!(live_members(&aws)["host"], ROUNDS.to_string());

    let objects = checked.inventory();
    let count = |ty: &str| objects.iter().filter(|object| object.ty.ends_with(ty)).count();
    let counts = ["_key", "_alias", "_grant", "_secret"].map(count);
    assert_eq!(counts, [1, 1, 1, 2], "keys, aliases, grants and secrets in {:#?}", lines(&objects));
    let is_lost = |key: &Object| checked.was_in_state(key) && key.has(PENDING_DELETION);
    assert!(!objects.iter().any(is_lost), "a key in use is scheduled for deletion");
    let seeds = objects.iter().flat_map(|object| &object.facts).filter(|fact| *fact == "version ours");
    assert!(seeds.count() <= 1, "the value was written twice");
}

/// `FAULT_SCHEDULES` sets how many seeds to play, and `FAULT_SEED` picks one.
async fn play_shard(shard: u64) {
    let number = |name| env::var(name).ok().map(|text: String| text.parse::<u64>().expect(name));
    let count = number("FAULT_SCHEDULES").unwrap_or(SCHEDULES);
    let seeds = match number("FAULT_SEED") {
        Some(seed) => vec![seed],
        None => (0..count).filter(|seed| seed % SHARDS == shard).collect(),
    };
    let mut results = Vec::new();
    for seed in seeds {
        let (sim, mut description) = (stack(seed), Vec::new());
        let existing = inventory(&sim.aws);
        let mut checked = CheckedSim::new(sim, &existing);
        let passed = passes(play(seed, &mut checked, &mut description)).await;
        if !passed {
            let calls = format_calls(&checked.sim.aws.calls());
            println!("FAILED seed {seed}\n{}\n{calls}{}", description.join("\n"), checked.transcript());
        }
        results.push(passed.then_some(()).ok_or(format!("FAULT_SEED={seed}")));
    }
    assert_all_passed(results);
}

macro_rules! shards {
    ($($name:ident = $shard:literal),*) => {
        const _: () = assert!([$($shard),*].len() == SHARDS as usize);
        $(
            #[tokio::test(start_paused = true)]
            async fn $name() {
                play_shard($shard).await;
            }
        )*
    };
}

shards!(first_quarter = 0, second_quarter = 1, third_quarter = 2, fourth_quarter = 3);

#[test]
fn the_guide_states_the_number_of_schedules() {
    assert_guide_says(&format!("{SCHEDULES} seeded schedules"));
}
