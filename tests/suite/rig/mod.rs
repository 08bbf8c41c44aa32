//! The test harness. A typical test sets a configuration, causes an event, and checks the result.
//!
//! [`Sim`] models Terraform core in this process. It takes milliseconds and runs under tokio's paused clock,
//! so most tests use it. It panics when the provider breaks one of core's rules.
//!
//! ```ignore
//! #[tokio::test(start_paused = true)]
//! async fn a_key_disabled_outside_is_enabled_again() {
//!     let mut sim = Sim::new();
//!     sim.set("hardened_kms_key.k", json!({}));
//!     sim.apply().await.expect_success();
//!     sim.aws.kms("DisableKey", json!({"KeyId": sim.text("hardened_kms_key.k.id")})).unwrap();
//!     sim.plan().await.assert_changes(&[("hardened_kms_key.k", Action::Update)]);
//! }
//! ```
//!
//! [`Workspace`] runs a real CLI on the real binary, against the stand-in or [`Moto`] on loopback.
//!
//! ```ignore
//! both_clis! {
//!     fn a_key_plans_empty(cli: Cli) {
//!         let ws = Workspace::new(cli);
//!         ws.config(r#"resource "hardened_kms_key" "k" {}"#);
//!         ws.apply().expect_success();
//!         ws.plan().assert_empty();
//!     }
//! }
//! ```

#[macro_use]
mod cli;
mod moto;
pub mod refusing_proxy;
mod sim;
mod tools;

use serde_json::Value as Json;

pub use cli::{Cli, Output, Running, Workspace};
pub use moto::Moto;
pub use sim::{Action, Message, Options, Order, PlanMode, Report, Sim, Stored, unknown};
pub use tools::{BINARY, repository, stripped_binary, tool};

/// A second region, besides the stand-in's default.
pub const OTHER_REGION: &str = "eu-west-1";
pub const ROTATION_FUNCTION: &str = "arn:aws:lambda:us-east-1:111122223333:function:rotate";

/// A JSON value that must be a string.
#[track_caller]
pub fn text(value: &Json) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string")).to_owned()
}

/// A JSON string that AWS may leave out of a reply.
pub fn text_or_empty(value: &Json) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
