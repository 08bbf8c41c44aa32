//! The history that a seed stands for.

use aws_standin::Fault;
use fastrand::Rng;

use super::event::{Act, Event, Mishap, Name, OutsideChange, Target, Twist, Way};
use super::kinds::{KEY, KINDS, Kind, SECRET};

/// A few blocks and an apply, and then a few rounds of changes that each end in an apply.
pub fn history(seed: u64) -> Vec<Event> {
    let mut author =
        Author { random: Rng::with_seed(seed), cast: Vec::new(), has_key: false, events: Vec::new() };
    let subject = author.weighted(|_| true);
    author.add(subject);
    while author.cast.len() < 4 && author.chance(35) {
        let other = author.weighted(|kind| kind.family() == subject.family());
        author.add(other);
    }
    if subject.family() == SECRET && author.chance(25) {
        author.put_under_key();
    }
    if author.chance(8) {
        let name = author.member().name;
        author.events.push(Event::OtherState(name));
    }
    author.apply(10);
    for _ in 0..author.random.u32(1..=3) {
        for _ in 0..author.random.u32(1..=3) {
            author.change();
        }
        author.apply(30);
    }
    author.events
}

struct Author {
    random: Rng,
    /// The kinds that have had a block.
    cast: Vec<&'static Kind>,
    /// Whether the secret has been under a key of the configuration.
    has_key: bool,
    events: Vec<Event>,
}

impl Author {
    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    fn one_of<T>(&mut self, choices: impl IntoIterator<Item = T>) -> T {
        self.random.choice(Vec::from_iter(choices)).unwrap()
    }

    fn weighted(&mut self, fits: impl Fn(&Kind) -> bool) -> &'static Kind {
        self.one_of(KINDS.iter().filter(|it| fits(it)).flat_map(|it| std::iter::repeat_n(it, it.weight)))
    }

    fn member(&mut self) -> &'static Kind {
        self.one_of(self.cast.clone())
    }

    fn target(&mut self) -> Target {
        let which = self.random.usize(..2);
        self.one_of([Target::Managed, Target::Managed, Target::Theirs(which), Target::TheirsByName(which)])
    }

    fn add(&mut self, kind: &'static Kind) {
        let target = self.target();
        if let Some((_, owner)) = kind.target.filter(|_| target == Target::Managed) {
            self.add(Kind::named(owner));
        }
        self.events.push(Event::Add(kind.name, target));
        if self.cast.iter().all(|it| it.name != kind.name) {
            self.cast.push(kind);
            while self.chance(55) {
                self.edit(kind);
            }
            if self.chance(20) {
                self.events.push(Event::CreateBeforeDestroy(kind.name));
            }
            if self.chance(10) {
                self.import(kind.name);
            }
            if self.chance(15) {
                self.events.push(Event::SwitchAlias(kind.name));
            }
            if kind.target.is_none() && self.chance(20) {
                self.events.push(Event::AddFirstOfList(kind.name));
            }
            if kind.policy_resource().is_some() && self.chance(15) {
                self.events.push(Event::MovePolicy(kind.name));
            }
        }
    }

    fn put_under_key(&mut self) {
        self.has_key = true;
        self.events.push(Event::UnderKey(true));
        let forces = Kind::named(KEY).edits.iter().position(|edit| edit["force_destroy"] == true).unwrap();
        for (percent, event) in [
            (70, Event::Edit(KEY, forces)),
            (30, Event::CreateBeforeDestroy(KEY)),
            (25, Event::SwitchAlias(KEY)),
        ] {
            if self.chance(percent) {
                self.events.push(event);
            }
        }
    }

    /// A change to how the configuration is laid out, or to what else is around it.
    fn rearrange(&mut self, kind: &Kind) {
        use Event::*;
        let (name, family) = (kind.name, kind.family());
        let events = match self.random.u32(..100) {
            0..50 if self.has_key => {
                vec![self.one_of([
                    Remove(KEY),
                    Rename(KEY),
                    Taint(KEY),
                    Next(Twist::Replace(KEY)),
                    UnderKey(false),
                ])]
            }
            0..15 | 50..55 => vec![RenameAll],
            15..35 | 55..60 => vec![ShiftList(family)],
            35..50 | 60..70 => vec![MovePolicy(family)],
            70..90 => vec![SwitchAlias(name), Rename(name)],
            _ => vec![OtherState(name)],
        };
        self.events.extend(events);
    }

    fn edit(&mut self, kind: &Kind) {
        let edit = self.random.choice(0..kind.edits.len());
        self.events.extend(edit.map(|edit| Event::Edit(kind.name, edit)));
    }

    fn import(&mut self, name: Name) {
        let way = self.one_of([Way::Block, Way::Command]);
        self.events.push(Event::Import(name, way));
    }

    fn change(&mut self) {
        let kind = self.member();
        let name = kind.name;
        // Most losses take a change and someone else's write to the same object, in one order or the other.
        let change = self.outside_change_to(kind);
        match self.random.u32(..100) {
            0..30 => self.events.push(Event::Outside(change)),
            30..45 => self.events.push(Event::Next(Twist::AfterPlan(change))),
            45..60 if kind.has_value() => {
                self.events.push(Event::Next(Twist::AfterPlan(change)));
                return self.edit(kind);
            }
            _ => {}
        }
        if self.chance(if self.has_key { 45 } else { 22 }) {
            return self.rearrange(kind);
        }
        let event = match self.random.u32(..100) {
            0..30 => return self.edit(kind),
            30..35 => return self.import(name),
            35..40 => {
                let other = self.weighted(|it| it.family() == kind.family());
                return self.add(other);
            }
            40..48 => Event::Outside(self.outside_change()),
            48..62 => Event::Next(Twist::Unknown(name, self.argument(kind))),
            62..73 => Event::Rename(name),
            73..75 => Event::RenameWithMoved(name),
            75..81 => Event::Remove(name),
            81..85 => Event::Retarget(name, self.target()),
            85..88 => Event::CreateBeforeDestroy(name),
            88..93 => Event::Taint(name),
            _ => Event::Next(Twist::Replace(name)),
        };
        self.events.push(event);
    }

    /// Half of the time, the one that says where the resource is.
    fn argument(&mut self, kind: &Kind) -> String {
        if self.random.bool() {
            return kind.target.map_or("region", |(argument, _)| argument).to_owned();
        }
        let objects = kind.edits.iter().chain([&kind.arguments]).filter_map(|it| it.as_object());
        self.one_of(objects.flat_map(|it| it.keys().map(String::as_str)).chain(["region"])).to_owned()
    }

    fn outside_change(&mut self) -> OutsideChange {
        let kind = self.member();
        self.outside_change_to(kind)
    }

    fn outside_change_to(&mut self, kind: &Kind) -> OutsideChange {
        use Act::*;
        let act = match self.random.u32(..100) {
            0..10 => ScheduleDeletion,
            10..15 => CancelDeletion,
            15..20 => ChangeSetting,
            _ if !kind.has_value() => {
                self.one_of([ScheduleDeletion, ChangeSetting, CancelDeletion, CancelDeletion])
            }
            20..60 => Rotate("password"),
            _ => self.one_of([Rotate("host"), Overwrite, StartRotation, FinishRotation, RotateAndEvict]),
        };
        OutsideChange(kind.name, act)
    }

    fn mishap(&mut self) -> Mishap {
        use Fault::*;
        match self.random.u32(..100) {
            0..30 => Mishap::Outside(self.outside_change()),
            30..42 => Mishap::Interrupt,
            42..47 => Mishap::Kill,
            47..62 => Mishap::Fault(Denied),
            _ => Mishap::Fault(self.one_of([
                Refused,
                ServerError,
                ReplyLost,
                AppliedThenServerError,
                Throttled,
                StaleRead,
                Hang,
                Garbage,
            ])),
        }
    }

    /// `unruly` is the chance of each further twist, in percent.
    fn apply(&mut self, unruly: u32) {
        while self.chance(unruly + 15) {
            let calls = 1..=4 * self.cast.len() + 2;
            let twist = match self.random.u32(..100) {
                0..30 => Twist::AfterPlan(self.outside_change()),
                30..62 => Twist::InApply(self.random.usize(calls), self.mishap()),
                62..68 => Twist::InPlan(self.random.usize(1..=self.cast.len() + 1), self.mishap()),
                68..74 => Twist::Lag(self.one_of([1, 3, 10])),
                74..83 => Twist::SkipRefresh,
                83..90 => Twist::Target(self.member().name),
                90..98 => Twist::Destroy,
                _ => Twist::RefreshOnly,
            };
            self.events.push(Event::Next(twist));
        }
        self.events.push(Event::Apply(self.random.u64(..1000)));
        if self.chance(60) {
            self.events.push(Event::FollowAdvice);
        }
    }
}
