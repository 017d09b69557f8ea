//! Builds its own data, measures arnsync against its targets, and prints a table: `cargo bench`.
//! `cargo bench -- fleet` runs one part. Memory is read from `/proc`, so it needs Linux.

mod data;
mod fleet;
mod floor;
mod latency;
mod render;

use std::time::{Duration, Instant};

const PARTS: [(&str, fn()); 5] = [
    ("render", render::run),
    ("latency", latency::run),
    ("unrelated", latency::with_unrelated_files),
    ("fleet", fleet::run),
    ("replicas", fleet::replicas),
];

fn main() {
    let chosen: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    println!("| Work | Measured | Target | Met |\n|---|---|---|---|");
    for (name, part) in PARTS {
        if chosen.is_empty() || chosen.iter().any(|wanted| wanted == name) {
            part();
        }
    }
}

fn row(work: &str, measured: String, target: &str, met: bool) {
    println!(
        "| {work} | {measured} | {target} | {} |",
        if met { "yes" } else { "**no**" }
    );
}

fn fact(work: &str, measured: String) {
    println!("| {work} | {measured} | | |");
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
