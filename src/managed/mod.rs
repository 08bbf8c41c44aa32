//! The safety rules, and the one adapter that applies them to every resource type.
//!
//! A type implements [`AwsResource`]: facts about itself, and its AWS calls. One that holds data also implements
//! [`HoldsData`], and embeds [`Protection`]. `adapter` wraps each call from core in the rules:
//!
//! - `removal` finds out why an object is to go, and asks `consent` for the permit that its delete takes.
//! - `claims` keeps a destroy from taking what another resource still asks for.
//! - `under_key` keeps a key for as long as something that the configuration keeps is encrypted under it.
//! - `run` is what those three know of the other resources, and `private` what they know from earlier runs.
//! - `presence` decides that an object is gone.

mod adapter;
mod claims;
pub mod consent;
mod data;
mod facts;
mod grace;
mod identity;
mod imported;
mod journal;
mod location;
pub mod name;
pub mod order;
pub mod policy;
pub mod presence;
mod private;
mod removal;
mod restore;
mod run;
pub mod tags;
mod under_key;
mod unread;

pub use claims::{
    Claim, Part, is_being_removed, is_kept, keep_for_successor, was_claimed, was_deleted_unasked,
};
pub use data::{Effort, HoldsData, KeyUse, LastUse, Protection};
pub use facts::{AwsResource, Facts, Loss};
pub use grace::Grace;
pub use identity::IdentityLocation;
pub use location::{Location, Owner};
pub use removal::DataAtRisk;
pub use restore::Restore;
pub use tags::Tagging;
pub use under_key::require_usable_key;
pub use unread::unless_denied;
