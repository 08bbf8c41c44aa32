//! Rotation rules.

use std::time::Duration;

use serde_json::{Value, json};

use super::invalid_parameter;
use crate::model::{Request, Result, days};

#[derive(Clone)]
pub(super) struct Schedule {
    expression: Option<String>,
    window: Option<String>,
    /// Roughly the time between two rotations.
    pub interval: Duration,
}

impl Schedule {
    pub fn parse(rules: &Request) -> Result<Self> {
        let expression = rules.optional("ScheduleExpression", 1..=256)?;
        let (start_hour, interval) = match (rules.number("AutomaticallyAfterDays", 1..=1000)?, expression) {
            (Some(count), None) => (0, days(count)),
            (None, Some(expression)) => match parse_rate(expression).or_else(|| parse_cron(expression)) {
                Some(timing) => timing,
                None => return invalid_parameter("The ScheduleExpression is invalid."),
            },
            _ => {
                return invalid_parameter(
                    "Specify either AutomaticallyAfterDays or ScheduleExpression, but not both.",
                );
            }
        };
        let window = rules.optional("Duration", 2..=3)?;
        let fits = |length: u64| length > 0 && start_hour + length <= 24 && hours(length) <= interval;
        if window
            .is_some_and(|window| !window.strip_suffix('h').and_then(|n| n.parse().ok()).is_some_and(fits))
        {
            return invalid_parameter(
                "The Duration must not extend into the next rotation window or the next UTC day.",
            );
        }
        Ok(Self { expression: expression.map(str::to_owned), window: window.map(str::to_owned), interval })
    }

    /// Whether it counts from the latest rotation, as opposed to following the calendar.
    pub fn is_relative(&self) -> bool {
        self.expression.as_ref().is_none_or(|expression| expression.starts_with("rate("))
    }

    /// After a rotation, AWS derives a day count from an expression and shows both.
    pub fn describe(&self, has_rotated: bool) -> Value {
        let day_count = self.interval.as_secs().div_ceil(days(1).as_secs());
        json!({
            "AutomaticallyAfterDays": (self.expression.is_none() || has_rotated).then_some(day_count),
            "ScheduleExpression": self.expression,
            "Duration": self.window,
        })
    }
}

fn hours(count: u64) -> Duration {
    Duration::from_secs(count * 3600)
}

/// The hour at which the window opens, and the interval.
type Timing = (u64, Duration);

fn parse_rate(expression: &str) -> Option<Timing> {
    let (count, unit) = expression.strip_prefix("rate(")?.strip_suffix(')')?.split_once(' ')?;
    let count = count.parse::<u16>().ok()?.into();
    let interval = match unit {
        "hour" | "hours" => hours(count),
        "day" | "days" => days(count),
        _ => return None,
    };
    (hours(4)..=days(1000)).contains(&interval).then_some((0, interval))
}

fn parse_cron(expression: &str) -> Option<Timing> {
    let fields: Vec<&str> = expression.strip_prefix("cron(")?.strip_suffix(')')?.split(' ').collect();
    let ["0" | "00", hour, day_of_month, _month, day_of_week, "*"] = fields[..] else { return None };
    let (start, step) = hour.split_once('/').unwrap_or((hour, "24"));
    let step = step.parse().ok().filter(|step| (4..=24).contains(step))?;
    let interval = match (day_of_month, day_of_week) {
        ("*" | "?", "*" | "?") => hours(step),
        ("*" | "?", weekday) if !weekday.contains(['#', 'L']) => days(7),
        _ => days(30),
    };
    let start = start.parse().unwrap_or(0);
    (start < 24).then_some((start, interval))
}
