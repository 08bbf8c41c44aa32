//! What a history is made of. Any sequence of events is one: an event that does not apply does nothing.

use aws_standin::Fault;

/// A configuration has at most one block of each kind, so the kind's name stands for the block.
pub type Name = &'static str;

#[derive(Clone, Debug)]
pub enum Event {
    Add(Name, Target),
    /// With the blocks that refer to it.
    Remove(Name),
    /// One of the kind's edits.
    Edit(Name, usize),
    Retarget(Name, Target),
    CreateBeforeDestroy(Name),
    Rename(Name),
    RenameWithMoved(Name),
    /// As when their module is renamed, without `moved`.
    RenameAll,
    /// Another key or secret of the kind, before this one in a `count` list.
    AddFirstOfList(Name),
    /// That one leaves the list, so this one takes its address.
    ShiftList(Name),
    /// To the other provider alias.
    SwitchAlias(Name),
    /// From its own resource into the block of the key or secret, or back.
    MovePolicy(Name),
    /// Whether the secret is under the key's block, which is added if need be.
    UnderKey(bool),
    /// Another state, which uses this provider too, applies a block of this kind for the same name or secret.
    OtherState(Name),
    Taint(Name),
    /// What the block manages is forgotten and imported again. A new block imports something of another's.
    Import(Name, Way),
    /// The user does what the errors of the latest apply advise.
    FollowAdvice,
    Outside(OutsideChange),
    /// Holds for the next [`Event::Apply`] only.
    Next(Twist),
    /// Plans, and applies the plan with its steps in the order that this seed gives.
    Apply(u64),
}

/// The key or secret that a block belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// That of another block, which is added if need be.
    Managed,
    /// One that someone else made, by ARN. Of the secrets, the first has no value and the second has one.
    Theirs(usize),
    /// The same, by its name or id.
    TheirsByName(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum Way {
    Block,
    Command,
}

#[derive(Clone, Debug)]
pub enum Twist {
    Destroy,
    RefreshOnly,
    SkipRefresh,
    Replace(Name),
    Target(Name),
    /// This argument is unknown at plan.
    Unknown(Name, String),
    /// The plan is saved, and this happens before it is applied.
    AfterPlan(OutsideChange),
    /// At this call of the plan, counted from 1.
    InPlan(usize, Mishap),
    InApply(usize, Mishap),
    /// Reads lag behind writes by this many seconds.
    Lag(u64),
}

#[derive(Clone, Debug)]
pub enum Mishap {
    Fault(Fault),
    Interrupt,
    Kill,
    Outside(OutsideChange),
}

/// What someone else does to the key or secret that a block manages or belongs to.
#[derive(Clone, Copy, Debug)]
pub struct OutsideChange(pub Name, pub Act);

#[derive(Clone, Copy, Debug)]
pub enum Act {
    /// Gives this member a new value, and keeps the others.
    Rotate(&'static str),
    /// Writes an object that has only a new password.
    Overwrite,
    /// Stages a new password under AWSPENDING.
    StartRotation,
    FinishRotation,
    /// Rotates twice, and AWS then purges the versions without a label.
    RotateAndEvict,
    ScheduleDeletion,
    /// And enables a key.
    CancelDeletion,
    /// Disables a key, or gives a secret a replica.
    ChangeSetting,
}
