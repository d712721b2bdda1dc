//! Sizes past which a call fails quickly rather than exhaust its host.

use std::time::Duration;

pub const TARGET_CHARS: usize = 1024;
pub const TOOL_TARGETS: usize = 50;
pub const TARGETS: usize = 10_000;
pub const TIMEOUT: Duration = Duration::from_hours(7 * 24);
pub const JSON_STORE_BYTES: u64 = 512 << 20;
pub const EVENT_BYTES: usize = 64 << 20;
pub const ARTIFACTS: usize = 1000;
/// How many files and folders one artifact glob may walk.
pub const ARTIFACT_SEARCH: usize = 500_000;
