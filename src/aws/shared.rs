//! Lets runs that use the same grant, role and region share a read.
//!
//! An answer is handed out only with proof that it is recent enough: a read that gave it began at or after
//! the time that the asker names. Failures and denials are never shared, since they may concern one session
//! alone, and their text names it.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::base::arn::{Region, RoleArn};
use crate::base::clock::SHARED_FOR;
use crate::catalog::Kind;
use crate::lookup::Resources;

/// Everything that decides what AWS answers.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Question {
    pub grant: usize,
    pub role: RoleArn,
    pub region: Region,
    pub kind: Kind,
    pub subject: Subject,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Subject {
    List,
    /// The tags of the resources that have this digest.
    TagsOf(String),
    Items(Vec<String>),
}

/// How recent one run needs the answers for one listing to be, and how recent those are that it has.
pub struct Freshness {
    /// Reads that began earlier are of no use.
    pub not_before: Instant,
    /// When the last of the reads that it rests on ended.
    pub answered: Cell<Option<Instant>>,
}

impl Freshness {
    pub fn note_answer(&self, ended: Instant) {
        self.answered.set(self.answered.get().max(Some(ended)));
    }
}

/// The latest answer to each question that was asked lately.
#[derive(Clone, Default)]
pub struct SharedAnswers(Arc<Mutex<HashMap<Question, Entry>>>);

struct Entry {
    answer: Resources,
    /// The latest reads, oldest first, for as far back as they all gave this answer. So a run can take
    /// both its first read and the one that confirms it from others.
    reads: Vec<Span>,
    /// When the last read began, and a channel that closes when it has ended in any way.
    last_attempt: (Instant, watch::Receiver<()>),
}

struct Span {
    began: Instant,
    ended: Instant,
}

impl Span {
    fn is_recent(&self) -> bool {
        self.began.elapsed() < SHARED_FOR
    }
}

/// What an asker has to do next.
enum Step {
    Take(Resources),
    Wait(watch::Receiver<()>),
    /// Make the read that began at this time. Dropping the sender wakes those who wait for it.
    Read(Instant, watch::Sender<()>),
}

/// Whether an asker will wait for a read that is under way.
#[derive(PartialEq)]
enum Patience {
    Waits,
    /// It has waited once in vain. If all waited again, an outage would fail them one after another.
    Spent,
}

impl SharedAnswers {
    /// Answers the question from a read that is recent enough, and otherwise by running `read`.
    pub async fn answer<E>(
        &self,
        question: Question,
        freshness: &Freshness,
        read: impl Future<Output = Result<Resources, E>>,
    ) -> Result<Resources, E> {
        let mut patience = Patience::Waits;
        loop {
            match self.next_step(&question, freshness, patience) {
                Step::Take(answer) => return Ok(answer),
                Step::Wait(mut attempt) => drop(attempt.changed().await),
                Step::Read(began, _wakes_others) => {
                    self.forget_later(question.clone(), began);
                    let answer = read.await;
                    let ended = Instant::now();
                    freshness.note_answer(ended);
                    if let (Ok(answer), Some(entry)) = (&answer, self.0.lock().get_mut(&question)) {
                        entry.record(answer, Span { began, ended });
                    }
                    return answer;
                }
            }
            patience = Patience::Spent;
        }
    }

    fn next_step(&self, question: &Question, freshness: &Freshness, patience: Patience) -> Step {
        let mut entries = self.0.lock();
        if let Some(entry) = entries.get(question) {
            let mut reads = entry.reads.iter().filter(|read| read.is_recent());
            if let Some(read) = reads.find(|read| read.began >= freshness.not_before) {
                freshness.note_answer(read.ended);
                return Step::Take(entry.answer.clone());
            }
            let (began, attempt) = &entry.last_attempt;
            let is_under_way = attempt.has_changed().is_ok();
            if is_under_way && *began >= freshness.not_before && patience == Patience::Waits {
                return Step::Wait(attempt.clone());
            }
        }
        let began = Instant::now();
        let (sender, receiver) = watch::channel(());
        let entry = entries.entry(question.clone()).or_insert_with(|| Entry {
            answer: Resources::default(),
            reads: Vec::new(),
            last_attempt: (began, receiver.clone()),
        });
        entry.last_attempt = (began, receiver);
        Step::Read(began, sender)
    }

    /// Drops the question's answer once it is too old, unless a read has begun since `began`.
    fn forget_later(&self, question: Question, began: Instant) {
        let entries = self.0.clone();
        tokio::spawn(async move {
            tokio::time::sleep(SHARED_FOR).await;
            let mut entries = entries.lock();
            let last_attempt = entries.get(&question).map(|entry| entry.last_attempt.0);
            if last_attempt == Some(began) {
                entries.remove(&question);
            }
        });
    }
}

impl Entry {
    /// Keeps an answer, unless a read that began later has overtaken it.
    fn record(&mut self, answer: &Resources, read: Span) {
        if self
            .reads
            .last()
            .is_some_and(|last| last.began > read.began)
        {
            return;
        }
        if self.answer != *answer {
            self.answer = answer.clone();
            self.reads.clear();
        }
        self.reads.retain(Span::is_recent);
        self.reads.push(read);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn an_answer_is_shared_only_for_two_minutes() {
        let answers = SharedAnswers::default();
        let question = Question {
            grant: 0,
            role: "arn:aws:iam::111111111111:role/arnsync".parse().unwrap(),
            region: Region::standard(),
            kind: Kind::Vpc,
            subject: Subject::List,
        };
        let has_to_read = async |age: Duration| {
            for entry in answers.0.lock().values_mut() {
                entry.reads[0].began = Instant::now() - age;
            }
            let freshness = Freshness {
                not_before: Instant::now() - 2 * SHARED_FOR,
                answered: Cell::default(),
            };
            let was_read = Cell::new(false);
            let read = async {
                was_read.set(true);
                anyhow::Ok(Resources::default())
            };
            answers
                .answer(question.clone(), &freshness, read)
                .await
                .unwrap();
            was_read.get()
        };
        assert!(has_to_read(Duration::ZERO).await);
        assert!(!has_to_read(SHARED_FOR / 2).await);
        assert!(has_to_read(SHARED_FOR).await);
    }
}
