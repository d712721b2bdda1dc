//! Times, token counts and costs, in a few characters.

use std::time::Duration;

use sessions_wait_core::time::Time;

pub fn duration(length: Duration) -> String {
    match length.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds @ ..86_400 => format!("{}h{:02}m", seconds / 3600, seconds % 3600 / 60),
        seconds => format!("{}d{:02}h", seconds / 86_400, seconds % 86_400 / 3600),
    }
}

/// The local time of day within the last 24 hours, and otherwise the day.
pub fn clock(at: Time) -> String {
    let is_recent = Time::now().since(at) < Duration::from_hours(24);
    at.local().strftime(if is_recent { "%H:%M" } else { "%b %-d" }).to_string()
}

#[expect(clippy::cast_precision_loss, reason = "three digits are shown")]
pub fn tokens(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        1000..99_950 => format!("{:.1}k", count as f64 / 1e3),
        99_950..999_500 => format!("{:.0}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

pub fn cost(dollars: f64) -> String {
    if dollars < 0.005 { "<$0.01".into() } else { format!("${dollars:.2}") }
}
