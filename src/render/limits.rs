//! What templates may cost. `docs/templates.md` states these to users, beside the limits that hold
//! for every file: its size (`text`) and its YAML nesting and aliases (`yaml`).

use std::time::Duration;

use super::error::TemplateError;
use crate::base::text;

/// Bytes that one template may produce.
pub const OUTPUT: usize = text::MAX_FILE_BYTES;
/// Bytes that a batch may produce, the record of its lookups included.
pub const TOTAL_OUTPUT: usize = 128 << 20;
/// Lookups in one template. Repeats on one line count once.
pub const LOOKUPS: usize = 100_000;
/// Blocks and parentheses inside each other, in a Go template.
pub const NESTING: usize = 100;
/// Go templates that call each other.
pub const CALL_DEPTH: usize = 1000;
/// Bytes of heap.
pub const MEMORY: u64 = 384 << 20;
/// Bytes of stack.
pub const STACK: usize = 64 << 20;
/// Processor time for one template. Unlike the time on the clock, it does not grow with the load.
pub const CPU_TIME: Duration = Duration::from_secs(5);
/// Time on the clock for a batch.
pub const TOTAL_TIME: Duration = Duration::from_secs(300);

pub fn check_output(bytes: usize) -> Result<(), TemplateError> {
    if bytes <= OUTPUT {
        return Ok(());
    }
    let message = format!("the output is larger than {} MiB", OUTPUT >> 20);
    Err(TemplateError::new(message)
        .help("look for a loop that runs too long, or split the template"))
}
