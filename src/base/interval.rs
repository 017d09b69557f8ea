//! A length of time as people type it in settings and flags.

use std::time::Duration;

use jiff::SignedDuration;
use serde::Deserialize;

/// `90s`, `5m`, `1h 30m`, or a bare number of seconds.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Interval(pub Duration);

impl TryFrom<String> for Interval {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl std::str::FromStr for Interval {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);
        let seconds = text.parse().ok().map(Duration::from_secs);
        let duration = seconds.or_else(|| text.parse::<SignedDuration>().ok()?.try_into().ok());
        let duration = duration.filter(|duration| *duration <= LONGEST);
        duration.map(Self).ok_or(format!(
            "`{text}` is not a time such as `90s`, `5m` or `24h`"
        ))
    }
}
