//! Several pieces of work at once.

use std::sync::atomic::{AtomicUsize, Ordering};

/// Runs `there` on another thread and `here` on this one, and returns both results. A panic is passed on.
pub fn side_by_side<A: Send, B>(
    there: impl FnOnce() -> A + Send,
    here: impl FnOnce() -> B,
) -> (A, B) {
    std::thread::scope(|scope| {
        let there = scope.spawn(there);
        let here = here();
        (
            there
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            here,
        )
    })
}

/// Does `work` for each item on at most `threads` threads, and gives the results in the items' order.
/// A panic is passed on.
pub fn map<'a, I: Sync, T: Send>(
    items: &'a [I],
    threads: usize,
    work: impl Fn(&'a I) -> T + Sync,
) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let work_through = || {
        let positions = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let done = positions.map_while(|at| Some((at, work(items.get(at)?))));
        done.collect::<Vec<_>>()
    };
    let mut done = std::thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads.min(items.len()))
            .map(|_| scope.spawn(work_through))
            .collect();
        let mut done = work_through();
        for helper in helpers {
            let joined = helper.join();
            done.extend(joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_unstable_by_key(|(at, _)| *at);
    done.into_iter().map(|(_, result)| result).collect()
}

/// As [`map`], for work that reads one file for each item. It uses a thread for every 250, up to the cores.
pub fn map_files<'a, I: Sync, T: Send>(items: &'a [I], work: impl Fn(&'a I) -> T + Sync) -> Vec<T> {
    let threads = match items.len() / 250 {
        0 | 1 => 1,
        wanted => wanted.min(cores()),
    };
    map(items, threads, work)
}

/// How many threads can compute at once.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
