//! Times as people type them.

use jiff::{Span, ZonedDateTime, civil};

use super::Time;

impl Time {
    /// `now`, `8h` for that long ago, a local `2027-01-04 14:00`, or a time with its zone.
    pub fn typed(typed: &str) -> Result<Self, String> {
        let (typed, now) = (typed.trim(), ZonedDateTime::now);
        if let Some(time) = Self::parse(typed).or_else(|| typed.eq_ignore_ascii_case("now").then(Self::now)) {
            return Ok(time);
        }
        let zoned = if let Ok(span) = typed.to_lowercase().parse::<Span>() {
            now().checked_sub(span.abs()).map_err(|_| format!("{typed:?} is too long ago"))
        } else if let Ok(local) = typed.parse::<civil::DateTime>() {
            let zoned = now().time_zone().to_ambiguous_zoned_datetime(local).unambiguous();
            zoned.map_err(|_| format!("the clocks change at {typed:?}, so add its offset, as in +01:00"))
        } else if time_of_day(typed).is_some() {
            Err(format!("{typed:?} could be the last or the next, so add the date, as in \"{} {typed}\"", now().date()))
        } else {
            Err("expected now, 8h, \"2027-01-04 14:00\" or 2027-01-04T14:00:00Z".into())
        };
        zoned.map(|zoned| Self(zoned.timestamp().as_millisecond()))
    }

    /// Where only the past makes sense, a time of day alone means the last such time.
    pub fn typed_past(typed: &str) -> Result<Self, String> {
        let Some(time) = time_of_day(typed.trim()) else { return Self::typed(typed) };
        let now = ZonedDateTime::now().datetime();
        let day = if time > now.time() { now.date().yesterday().unwrap_or(now.date()) } else { now.date() };
        Self::typed(&day.to_datetime(time).to_string())
    }
}

/// Only text such as `9:30`. The library's parser would also take a bare number, or the time out of a whole date.
fn time_of_day(typed: &str) -> Option<civil::Time> {
    let is_time = typed.contains(':') && typed.chars().all(|letter| letter == ':' || letter.is_ascii_digit());
    typed.parse().or_else(|_| format!("0{typed}").parse()).ok().filter(|_| is_time)
}
