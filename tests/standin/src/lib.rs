//! A stand-in for KMS, Secrets Manager, Parameter Store, STS and the calls that describe an Auto Scaling group.
//!
//! It speaks the real wire protocols and models what makes AWS hard to live with: rewritten policies, key
//! states, label rules, evicted versions, paging, lag and faults. It shares no logic with the provider.
//!
//! ```
//! use aws_standin::{Aws, Fault, When};
//! use serde_json::json;
//!
//! let aws = Aws::new();
//! aws.secrets("CreateSecret", json!({"Name": "db", "SecretString": "first"})).unwrap();
//! aws.rotate_secret("db", "second");
//! assert_eq!(aws.live_value("db").as_deref(), Some("second"));
//!
//! aws.inject(When::next("CreateKey"), Fault::ReplyLost);
//! let server = aws.serve();
//! assert!(server.url().starts_with("http://127.0.0.1:"));
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Connect a client | [`Aws::serve`] on loopback, or [`Aws::http_client`] in memory, where tokio's clock may be paused |
//! | Act as someone else, unrecorded | [`Aws::kms`], [`Aws::secrets`], [`Aws::ssm`], [`Aws::rotate_secret`], [`Aws::rotate_parameter`], [`Aws::add_group`], [`Aws::in_region`] |
//! | Act later, or between two calls | [`Aws::after`], [`Aws::before`], [`Aws::before_reply`] |
//! | See what the client did | [`Aws::calls`], [`Aws::writes`], [`Aws::count`] |
//! | Make AWS slow or unreliable | [`Aws::lag`], [`Aws::inject`], [`Aws::enforce_quotas`], [`Aws::page_size`] |
//! | Restrict the client | [`Aws::deny`], [`Aws::allow_only`], [`Aws::access_key`] |
//!
//! One endpoint serves every service. Service, region and access key come from the signature's scope; the
//! signature is not verified. Any access key that was not registered belongs to [`CALLER`].
//!
//! The conveniences are for tests, and panic when the thing that they name does not exist.
//!
//! # Control routes
//!
//! A script reaches a served stand-in by posting JSON to `/_standin/<route>`. Each takes an optional `region`.
//!
//! | Route | Input | Output |
//! |---|---|---|
//! | `rotate-secret` | `secret_id`, `value` | `version_id` |
//! | `evict-versions` | `secret_id` | `evicted`: the version ids |
//! | `live-value` | `secret_id` | `value`, `version_id` |
//! | `add-group` | `name`, `instances`: a count, optional `public`: how many have a public address | `ids` |
//! | `keep-distance` | `latency_ms` | Nothing. From then on, calls take that long and meet AWS's quotas |
//! | `calls` | optional `reset` | a count for each operation |

mod access;
mod calls;
mod dispatch;
mod faults;
mod fleet;
mod handle;
mod kms;
mod model;
mod policy;
mod quotas;
mod secrets;
mod settings;
mod ssm;
mod sts;
#[cfg(test)]
mod tests;
mod wire;

pub use access::Credentials;
pub use calls::Call;
pub use faults::{Fault, When};
pub use fleet::{Group, Instance};
pub use handle::Aws;
pub use model::ApiError;
pub use secrets::EvictedError;
pub use wire::Server;

/// The account that clients and outsiders act in, unless told otherwise.
pub const ACCOUNT: &str = "111122223333";
/// The region that outsiders act in, unless told otherwise.
pub const REGION: &str = "us-east-1";
/// Whom an unregistered access key belongs to, unless told otherwise.
pub const CALLER: &str = "arn:aws:iam::111122223333:user/deployer";
