//! The safety rules, and the one adapter that applies them to every resource type.
//!
//! A type implements [`AwsResource`]: facts about itself, and its AWS calls. One that holds data also implements
//! [`HoldsData`], and embeds [`Protection`]. `adapter` wraps each call from core in the rules:
//!
//! - `removal` finds out why an object is to go. `at_risk` then asks `consent` for the permit that its delete takes,
//!   and words the refusal.
//! - `claims` keeps a destroy from taking what another resource still asks for.
//! - `under_key` keeps a key for as long as something that the configuration keeps is encrypted under it.
//! - `presence` decides that an object is gone, and `restore` what follows if someone else has scheduled that.
//!
//! Core shows a provider one resource at a time. `run` records the others for these rules, `journal` shares that
//! record between processes, and `private` is what a resource remembers from earlier runs.

mod adapter;
mod at_risk;
mod claims;
pub mod consent;
mod grace;
mod import;
mod journal;
mod location;
pub mod name;
pub mod order;
pub mod policy;
pub mod presence;
mod private;
mod removal;
mod resource;
mod restore;
mod run;
pub mod tags;
mod under_key;
mod unread;

pub use at_risk::DataAtRisk;
pub use claims::{
    Claim, Part, is_being_removed, is_kept, is_own_version, keep_for_successor, was_claimed,
    was_deleted_unasked, was_planned_on_assumption,
};
pub use grace::Grace;
pub use import::IdentityLocation;
pub use location::{Location, Owner};
pub use resource::{AwsResource, Effort, Facts, HoldsData, KeyUse, LastUse, Loss, Protection};
pub use restore::Restore;
pub use tags::Tagging;
pub use under_key::require_usable_key;
pub use unread::unless_denied;
