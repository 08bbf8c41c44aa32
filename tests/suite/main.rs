//! Every integration test, in one binary so that it links once. [`rig`] says how to write one.

#[macro_use]
mod rig;

mod acceptance;
mod adopt;
mod autoscaling;
mod aws_pitfalls;
mod consent;
mod docs;
mod edits;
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
mod replacing;
mod round_trips;
mod rules;
mod secrets;
mod ssm;
mod switching;
