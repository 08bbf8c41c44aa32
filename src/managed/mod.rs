//! The safety rules, and the one adapter that applies them to every resource type.
//!
//! A type implements [`AwsResource`]: facts about itself, and its AWS calls. `adapter` draws the consequences.

mod adapter;
mod claims;
pub mod consent;
mod facts;
mod grace;
mod identity;
mod imported;
mod last_use;
pub mod name;
pub mod order;
mod place;
pub mod policy;
pub mod presence;
mod protection;
mod safeguards;
pub mod tags;

pub use claims::Claim;
pub use facts::{AwsResource, Facts, Unfinished};
pub use grace::Grace;
pub use identity::Whereabouts;
pub use place::{Owner, Place};
pub use protection::{Loss, Protection};
pub use safeguards::Asset;
pub use tags::Tagging;
