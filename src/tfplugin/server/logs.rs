//! Logs in the CLI's format: one JSON object per line of standard error.
//!
//! Only this crate's own events are written. Libraries log request bodies and credentials at their lower
//! levels, and the CLI redacts nothing.

use std::fmt::Debug;
use std::io::Write;

use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

pub fn install() {
    let setting = ["TF_LOG_PROVIDER", "TF_LOG"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|setting| !setting.is_empty()));
    let level = setting.as_deref().map_or(LevelFilter::OFF, level);
    let own_events = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    _ = tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(own_events).with(JsonLines),
    );

    // A panic's message may quote a secret, so only its place is logged.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(location = panic.location().map(tracing::field::display), "the provider panicked");
    }));
}

/// The CLI takes anything but the name of a level, such as `JSON` or `1`, to mean trace.
fn level(setting: &str) -> LevelFilter {
    let is_word = setting.bytes().all(|letter| letter.is_ascii_alphabetic());
    setting.parse().ok().filter(|_| is_word).unwrap_or(LevelFilter::TRACE)
}

struct JsonLines;

impl<S: Subscriber> Layer<S> for JsonLines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = Line::default();
        line.insert("@level", event.metadata().level().as_str().to_lowercase());
        line.insert("@timestamp", format!("{:.6}", jiff::Timestamp::now()));
        line.insert("@message", String::new());
        event.record(&mut line);
        _ = std::io::stderr().write_all(format!("{}\n", Value::Object(line.0)).as_bytes());
    }
}

#[derive(Default)]
struct Line(Map<String, Value>);

impl Line {
    fn insert(&mut self, name: &str, text: String) {
        self.0.insert(if name == "message" { "@message" } else { name }.to_owned(), text.into());
    }
}

impl Visit for Line {
    fn record_str(&mut self, field: &Field, text: &str) {
        self.insert(field.name(), text.to_owned());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.insert(field.name(), format!("{value:?}"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_are_read_as_the_cli_reads_them() {
        assert_eq!(["WARN", "off"].map(level), [LevelFilter::WARN, LevelFilter::OFF]);
        assert_eq!(["JSON", "1"].map(level), [LevelFilter::TRACE; 2]);
    }
}
