//! Every integration test, in one binary so that it links once. Start with [`rig`], which shows how to write a test.
//!
//! One service or feature each:
//! - [`kms`], [`secrets`], [`ssm`], [`autoscaling`], [`functions`]: what each type does.
//! - [`provider_block`]: credentials, endpoints and the other provider settings.
//! - [`recovery`]: safeguards, failover, actions, and the recovery guide.
//! - [`aws_pitfalls`]: AWS behaviour that its API does not suggest.
//!
//! Rules that hold across types:
//! - [`consent`]: only an explicit request destroys data.
//! - [`edits`]: no rename, import, replacement or unknown value loses data.
//! - [`faults`]: another apply recovers from any failed call or interrupt.
//! - [`histories`]: a seeded search that mixes edits, outside events and faults.
//! - [`every_resource`], [`quoted_requests`], [`round_trips`]: shared behaviour, secrets in errors, call counts.
//!
//! The program and its compatibility:
//! - [`protocol`], [`install`]: the plugin process, and the ways to install it.
//! - [`switching`], [`adopt`]: moving from hashicorp/aws and back, by hand and with the `adopt` command.
//! - [`releases`]: the schemas and states of earlier releases.
//! - [`docs`], [`examples`], [`permissions`], [`acceptance`]: the docs, examples and scripts match the code.

#[macro_use]
mod rig;

mod acceptance;
mod adopt;
mod autoscaling;
mod aws_pitfalls;
mod consent;
mod docs;
mod edits;
mod every_resource;
mod examples;
mod faults;
mod functions;
mod histories;
mod install;
mod kms;
mod permissions;
mod protocol;
mod provider_block;
mod quoted_requests;
mod recovery;
mod releases;
mod round_trips;
mod secrets;
mod ssm;
mod switching;
