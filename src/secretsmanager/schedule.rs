//! When a secret is rotated.

use aws_sdk_secretsmanager::types::RotationRulesType;

use crate::aws::non_empty;
use crate::tfplugin::model;

const SHORTEST_RATE_IN_HOURS: u32 = 4;

model! {
    /// When to rotate. Set `automatically_after_days` or `schedule_expression`.
    pub struct Schedule {
        /// Days between rotations.
        automatically_after_days: Option<i64> = empty_by_default().between(1, 1000),
        /// A `rate()` or `cron()` expression, in UTC.
        schedule_expression: String = empty_by_default().empty_is_omitted().check(check_expression),
        /// How long the window for a rotation stays open, such as `3h`.
        duration: String = empty_by_default().empty_is_omitted().check(check_window),
    }
}

impl Schedule {
    pub fn from_sdk(rules: &RotationRulesType) -> Self {
        let schedule_expression = rules.schedule_expression().unwrap_or_default().to_owned();
        // AWS adds a day count that it derives from the expression.
        let automatically_after_days =
            rules.automatically_after_days.filter(|_| schedule_expression.is_empty());
        Self {
            automatically_after_days,
            schedule_expression,
            duration: rules.duration().unwrap_or_default().to_owned(),
        }
    }

    pub fn to_sdk(&self) -> RotationRulesType {
        RotationRulesType::builder()
            .set_automatically_after_days(self.days())
            .set_schedule_expression(non_empty(&self.schedule_expression))
            .set_duration(non_empty(&self.duration))
            .build()
    }

    /// hashicorp/aws stores 0 for a number that is not set.
    pub fn days(&self) -> Option<i64> {
        self.automatically_after_days.filter(|days| *days != 0)
    }
}

fn check_expression(text: &str) -> Result<(), String> {
    let inside = |function: &str| text.strip_prefix(function)?.strip_prefix('(')?.strip_suffix(')');
    let words = |text| str::split_whitespace(text).collect::<Vec<_>>();
    let advice = match (inside("rate").map(words).as_deref(), inside("cron").map(words).as_deref()) {
        (Some([count, unit]), _) => match (count.parse::<u32>(), unit.trim_end_matches('s')) {
            (Ok(1..), "day") | (Ok(SHORTEST_RATE_IN_HOURS..), "hour") => return Ok(()),
            _ => "A rate is a number of days, or of at least 4 hours, as in \"rate(30 days)\".",
        },
        (_, Some([minute, _, _, _, _, "*"])) if minute.parse() == Ok(0_u8) => return Ok(()),
        (_, Some(_)) => "It needs six fields, with the minute 0 and the year *, as in \"cron(0 3 1 * ? *)\".",
        _ => "Write an expression such as \"rate(30 days)\" or \"cron(0 3 1 * ? *)\".",
    };
    Err(format!("Secrets Manager does not take {text:?}. {advice}"))
}

fn check_window(text: &str) -> Result<(), String> {
    match text.strip_suffix('h').map(str::parse) {
        Some(Ok(1..=24_u8)) => Ok(()),
        _ => Err(format!("{text:?} is no window. Write whole hours, from \"1h\" to \"24h\".")),
    }
}
