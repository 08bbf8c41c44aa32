//! How to reach AWS.
//!
//! `cx.client` gives an SDK client, which [`connection`] makes from the provider block ([`config`]). Each request goes
//! through `cx.read`, `cx.write` or `cx.write_once` ([`call`]), which retry it as far as that is safe. A failure is an
//! [`AwsError`]: its [`Cause`] decides on retries, and it converts to a message that says what to do.

mod call;
mod cause;
mod command;
mod config;
mod connection;
mod error;
pub mod keys;
pub mod region;
mod shared_reads;
pub mod tags;

pub use call::{LAG, Sending, pages};
pub use cause::Cause;
pub use command::Command;
pub use config::{Config, Safeguards};
pub use connection::{CliCommand, Environment, Host, Platform};
pub use error::{AwsError, OrMissing, is_denial, is_tag_refusal, required, unless_denied};
pub use keys::{KeyFinder, KeyRef};

use self::connection::Connection;
use self::tags::TagRules;
pub use crate::arn::Arn;
use crate::tfplugin::{Context, Diagnostic, Draft, Provider, Result, Value};

/// The context of one call from the CLI.
pub type Cx = Context<Aws>;

/// The key finder of each service, by the service's name in an ARN.
pub type KeyFinders = &'static [(&'static str, KeyFinder)];

/// A configured provider block. It loads credentials and uses the network only when a call needs them.
pub struct Aws {
    /// An error while the arguments that decide the identity or the endpoints are unknown.
    connection: Result<Connection>,
    pub tags: TagRules,
    /// `None` while any of the block is unknown.
    pub safeguards: Option<Safeguards>,
    pub command: Option<CliCommand>,
    pub key_finders: KeyFinders,
}

impl Aws {
    pub fn configure(config: &Draft<Config>, host: Host, key_finders: KeyFinders) -> Result<Self> {
        let tags = TagRules::new(config, &host.environment);
        let safeguards = config.get(Config::safeguards).map(|mut blocks| blocks.pop().unwrap_or_default());
        let command = host.command.clone();
        Ok(Self { connection: Connection::new(config, host), tags, safeguards, command, key_finders })
    }

    /// Whether a scheduled deletion is to be undone, given the resource's `own` argument.
    pub fn restores(&self, own: bool) -> bool {
        own || self.safeguards.as_ref().is_some_and(|all| all.restore_if_deleted == Some(true))
    }

    pub fn connection(&self) -> Result<&Connection> {
        self.connection.as_ref().map_err(Clone::clone)?.usable()
    }
}

impl Provider for Aws {
    type Config = Config;

    const READ_LAG: std::time::Duration = std::time::Duration::from_mins(5);
    const REREAD_PAUSES_MS: &'static [u64] = &[250, 500, 1000, 2000, 3000, 4000, 4000];

    fn validate(config: &Draft<Config>) -> Vec<Diagnostic> {
        config::checks::validate(config)
    }

    fn unresolved(&self) -> Option<Diagnostic> {
        self.connection().err()
    }

    async fn lookup_location(cx: &Cx, label: &str, config: &Value) -> Option<String> {
        region::resolve(cx, config.get("region").as_str().unwrap_or_default(), label).await.ok()
    }
}

/// A time from AWS, in RFC 3339.
pub fn timestamp(time: Option<&aws_smithy_types::DateTime>) -> Option<String> {
    jiff::Timestamp::from_second(time?.secs()).ok().map(|time| time.to_string())
}

/// AWS refuses a request whose time is further than this from its own.
pub const CLOCK_SKEW_SECONDS: i64 = 5 * 60;

/// Omits a flag that is `false`. An IAM policy may require the flag to be absent, and would then deny even `false`.
pub fn if_true(flag: bool) -> Option<bool> {
    flag.then_some(true)
}

/// For an optional parameter that an attribute holds as `""` when it is not set.
pub fn non_empty(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}
