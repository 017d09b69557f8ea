//! Who last had a say on whether a pull request merges by itself.

/// One entry of a pull request's history that bears on auto-merge.
#[derive(Clone, Copy, Debug)]
pub struct MergeEvent {
    pub id: i64,
    pub kind: MergeEventKind,
    pub actor: Actor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeEventKind {
    Enabled,
    Disabled,
    Queued,
    Dequeued,
    ForcePushed,
}

/// Whose login an event has. With a personal token, arnsync's own events have a person's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Actor {
    Person,
    Bot,
    MergeQueue,
}

/// Why arnsync must not ask for auto-merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Veto {
    /// A person switched it off, or took the pull request out of the queue.
    ByPerson,
    /// The queue dropped this very commit, so queueing it again would fail again.
    ByMergeQueue,
}

/// The newest event that switched automatic merging on or off.
pub fn last_switch(events: &[MergeEvent]) -> Option<&MergeEvent> {
    events
        .iter()
        .rfind(|event| event.kind != MergeEventKind::ForcePushed)
}

/// Finds a veto in a pull request's events. `own_event` is one that arnsync caused under a person's login.
pub fn veto(events: &[MergeEvent], own_event: Option<i64>) -> Option<Veto> {
    let last = last_switch(events)?;
    let stopped = matches!(
        last.kind,
        MergeEventKind::Disabled | MergeEventKind::Dequeued
    );
    if !stopped || Some(last.id) == own_event {
        return None;
    }
    let pushed_since = events.last().is_some_and(|newest| newest.id != last.id);
    match last.actor {
        Actor::Person => Some(Veto::ByPerson),
        Actor::MergeQueue if !pushed_since => Some(Veto::ByMergeQueue),
        Actor::MergeQueue | Actor::Bot => None,
    }
}
