//! Today's date, and how long runs may share a read.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

/// How long after one run has read something another may still use it.
pub const SHARED_FOR: Duration = Duration::from_secs(120);

/// Today's date in UTC.
pub fn today() -> Date {
    Timestamp::now().to_zoned_datetime(TimeZone::UTC).date()
}
