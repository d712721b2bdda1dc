//! Moments on the wall clock, as stores record them, and lengths of time, as callers give them.

use std::fmt;
use std::ops::{Add, Sub};
use std::time::{Duration, SystemTime};

use jiff::{Span, ZonedDateTime, civil};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

/// Milliseconds since 1970. Deadlines never use this: the wall clock can jump.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, JsonSchema)]
#[schemars(with = "String", inline, description = "")]
pub struct Time(pub i64);

impl Time {
    /// Later than any time on record.
    pub const NEVER: Self = Self(i64::MAX);

    pub fn now() -> Self {
        SystemTime::now().into()
    }

    pub fn parse(text: &str) -> Option<Self> {
        text.parse::<jiff::Timestamp>().ok().map(|stamp| Self(stamp.as_millisecond()))
    }

    /// As people type one: `now`, `8h` for that long ago, a local `2027-01-04 14:00`, or a time with its zone.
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

    pub fn local(self) -> ZonedDateTime {
        let stamp = jiff::Timestamp::from_millisecond(self.0).unwrap_or(jiff::Timestamp::MAX);
        stamp.to_zoned_datetime(jiff::tz::TimeZone::system())
    }

    pub fn whole_minute(self) -> Self {
        Self(self.0 - self.0.rem_euclid(60_000))
    }

    /// Zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }

    /// Either way, so that a clock that was set back cannot stretch a window without bound.
    pub fn is_within(self, window: Duration, of: Self) -> bool {
        self.since(of).max(of.since(self)) < window
    }
}

/// The parser would also take a bare number, or the time out of a whole date.
fn time_of_day(typed: &str) -> Option<civil::Time> {
    let is_time = typed.contains(':') && typed.chars().all(|letter| letter == ':' || letter.is_ascii_digit());
    typed.parse().or_else(|_| format!("0{typed}").parse()).ok().filter(|_| is_time)
}

fn millis(length: Duration) -> i64 {
    length.as_millis().try_into().unwrap_or(i64::MAX)
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        Self(time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, millis))
    }
}

impl Add<Duration> for Time {
    type Output = Self;
    fn add(self, length: Duration) -> Self {
        Self(self.0.saturating_add(millis(length)))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;
    fn sub(self, length: Duration) -> Self {
        Self(self.0.saturating_sub(millis(length)))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:.3}", jiff::Timestamp::from_millisecond(self.0).unwrap_or(jiff::Timestamp::MAX))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[expect(clippy::cast_possible_truncation, reason = "fractions of a millisecond do not matter")]
        match Value::deserialize(deserializer)? {
            Value::Number(number) => number.as_f64().map(|millis| Self(millis as i64)),
            Value::String(text) => Self::parse(&text),
            _ => None,
        }
        .ok_or_else(|| de::Error::custom("expected a time"))
    }
}

/// A length of time that is written as a number of seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, JsonSchema)]
#[schemars(with = "f64", inline, description = "")]
pub struct Seconds(pub Duration);

impl Seconds {
    /// `None` for a negative or non-finite number.
    pub fn new(seconds: f64) -> Option<Self> {
        let valid = seconds.is_finite() && seconds >= 0.0;
        valid.then(|| Self(Duration::try_from_secs_f64(seconds.abs()).unwrap_or(Duration::MAX)))
    }

    pub fn rounded(length: Duration) -> Self {
        Self(Duration::new(length.as_secs(), length.subsec_millis() * 1_000_000))
    }
}

impl Serialize for Seconds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[expect(clippy::cast_precision_loss, reason = "one division prints 1.118, where `as_secs_f64` adds noise")]
        match self.0.subsec_nanos() {
            0 => serializer.serialize_u64(self.0.as_secs()),
            _ => serializer.serialize_f64(self.0.as_nanos() as f64 / 1e9),
        }
    }
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let seconds = value.as_f64().and_then(Self::new);
        seconds.ok_or_else(|| de::Error::custom(format!("expected a finite number of seconds, 0 or more, not {value}")))
    }
}
