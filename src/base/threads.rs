//! Two pieces of work at once.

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
