//! What tests are written with. A test is a configuration, an event and an expectation.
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
pub mod dead_end;
mod moto;
mod sim;
mod tools;

pub use cli::{Cli, Output, Running, Workspace};
pub use moto::Moto;
pub use sim::{Action, Goal, Message, Options, Order, Report, Sim, Stored, unknown};
pub use tools::{BINARY, repository, stripped_binary, tool};
