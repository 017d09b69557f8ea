//! Builds its own data, measures arnsync against its targets, and prints a table: `cargo bench`.
//! `cargo bench -- fleet` runs one part. Memory is read from `/proc`, so it needs Linux.
//! `ARNSYNC_UNDER_TEST` names another binary to measure, such as an earlier release.

mod commands;
mod data;
mod fleet;
mod floor;
mod git;
mod large_fleet;
mod latency;
mod render;

use std::time::{Duration, Instant};

/// What is added to every call where a row says so.
const LATENCY: Duration = Duration::from_millis(50);

const PARTS: [(&str, fn()); 12] = [
    ("render", render::run),
    ("scaling", commands::scaling),
    ("side-by-side", commands::side_by_side),
    ("search", commands::search),
    ("pull-refs", git::many_pull_refs),
    ("open-pull", git::beside_an_open_pull),
    ("latency", latency::run),
    ("unrelated", latency::with_unrelated_files),
    ("idle", fleet::idle),
    ("fleet", fleet::run),
    ("large-fleet", large_fleet::run),
    ("replicas", fleet::replicas),
];

fn main() {
    let chosen: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    println!("| Work | Measured | Target | Met | Load |\n|---|---|---|---|---|");
    for (name, part) in PARTS {
        if chosen.is_empty() || chosen.iter().any(|wanted| wanted == name) {
            part();
        }
    }
}

fn row(work: &str, measured: String, target: &str, met: bool) {
    let met = if met { "yes" } else { "**no**" };
    println!("| {work} | {measured} | {target} | {met} | {} |", load());
}

fn fact(work: &str, measured: String) {
    println!("| {work} | {measured} | | | {} |", load());
}

/// The machine's load in the last minute, which includes the benchmark's own.
fn load() -> String {
    let averages = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    averages.split(' ').next().unwrap_or_default().to_owned()
}

/// A row whose target is that one time is at most `most` times another.
fn ratio_row(work: &str, time: Duration, other: Duration, most: f64) {
    let ratio = time.div_duration_f64(other);
    let [time, other] = [time, other].map(|time| time.as_millis());
    let measured = format!("{time}ms: {ratio:.1} times {other}ms");
    row(work, measured, &format!("{most} times"), ratio <= most);
}

/// The median times of two cases, which take turns so that a change in the load affects both.
/// `time` is given the case, 0 or 1, and the round.
fn in_turns(rounds: usize, time: impl Fn(usize, usize) -> Duration) -> [Duration; 2] {
    let pairs = (0..rounds).map(|round| (time(0, round), time(1, round)));
    let (first, second) = pairs.unzip();
    [median(first), median(second)]
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// `VmRSS` is what a process holds now, and `VmHWM` the most that it has held. In MB; 0 once it has ended.
fn memory(pid: u32, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let kibibytes = status.lines().find_map(|line| {
        line.strip_prefix(field)?
            .split_whitespace()
            .nth(1)?
            .parse::<f64>()
            .ok()
    });
    kibibytes.unwrap_or(0.0) * 1.024 / 1000.0
}

/// The user and system time of a process, with that of its children that have ended.
fn processor_time(pid: u32) -> Duration {
    const TICK: Duration = Duration::from_millis(10);
    let status = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let after_name = status.rsplit(')').next().unwrap().split_whitespace();
    let ticks = after_name
        .skip(11)
        .take(4)
        .map(|ticks| ticks.parse::<u32>().unwrap());
    TICK * ticks.sum::<u32>()
}

fn children(pid: u32) -> Vec<u32> {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let lists: String = threads
        .filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    lists
        .split_whitespace()
        .filter_map(|child| child.parse().ok())
        .collect()
}
