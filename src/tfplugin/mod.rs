//! Terraform's plugin protocol, and core's rules for plan and apply. Knows nothing of AWS.
//!
//! Three layers, from the top:
//! - **Author**: [`model!`] declares a type once; [`Resource`], [`Lookup`], [`Action`] and [`Function`] give it behaviour.
//! - **Engine**: [`Plugin`] and [`lifecycle`] apply core's rules to untyped [`Value`]s.
//! - **Wire**: [`server`] does the handshake, TLS and gRPC, and is the only place that sees protobuf.

mod action;
mod context;
mod diagnostic;
mod function;
pub mod lifecycle;
mod panics;
mod plugin;
mod provider;
mod resource;
pub mod schema;
pub mod server;
pub mod value;

pub use action::{Action, ActionTimeouts, Progress};
pub use context::{Budget, Context, Note, now};
pub use diagnostic::{Diagnostic, PathStep, Result, Severity};
pub use function::{ArgumentError, Function, Parameter};
pub use lifecycle::Plan;
pub use plugin::Plugin;
pub use provider::{Catalog, Provider};
pub use resource::{Import, Listable, Lookup, Page, Resource};
pub use schema::{Attr, Draft, Embeds, Field, Model, Moment, Secret, Span, Spec, Timeouts};
pub(crate) use schema::{choice, model, text};
pub use value::{Type, Value};
