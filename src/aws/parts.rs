//! Fills one listing, with the calls that its kind's catalog entry describes.

use std::collections::BTreeSet;
use std::time::Instant;

use futures::{StreamExt, TryFutureExt, TryStreamExt, stream};

use super::access::Identity;
use super::caller::{CALLS_AT_ONCE, Caller};
use super::elb::{self, TagsById};
use super::failure::{Class, Failure};
use super::shared::{Freshness, Question, Subject};
use super::signed;
use crate::base::arn::Region;
use crate::catalog::{Call, Context, Item, Kind, List, Reader, Resource, Search, TagLayout, Tags};
use crate::lookup::{Listing, Part, Read, Resources};

/// The most resources of one kind and region that get a call of their own.
const MAX_ITEMS: usize = 2_000;

/// A call that failed, and the IAM action that it needs.
pub struct FailedCall {
    pub action: String,
    pub failure: Failure,
}

/// Reads parts of one kind in one account and region.
pub struct PartReader<'a> {
    pub caller: Caller<'a>,
    pub kind: Kind,
    /// Whether this is the environment's own account and region, where silence fails the run.
    /// Elsewhere it fails only the lookups that went there, since a region may be misspelled or
    /// switched off.
    pub is_home: bool,
    pub freshness: &'a Freshness,
}

/// Whether a call's answer may come from another run.
#[derive(Clone, Copy)]
enum Sharing {
    Shared,
    /// The call is one step of a list. That is shared as a whole, and must hold nothing older than itself.
    Own,
}

impl PartReader<'_> {
    /// Afterwards each part is done or denied, unless an error says that AWS did not answer.
    pub async fn read(
        &self,
        parts: &BTreeSet<Part>,
        listing: &mut Listing,
    ) -> Result<(), FailedCall> {
        let wants_tags = parts.contains(&Part::Tags);
        let wants_list = wants_tags || parts.contains(&Part::List);
        if wants_list && *listing.state(&Part::List) == Read::Unread {
            let listed = self.shared(Subject::List, self.list()).await;
            let state = self.state_after(listed.map(|found| listing.add_shared(found)))?;
            listing.set_state(Part::List, state);
        }
        if wants_tags {
            let state = match listing.state(&Part::List).clone() {
                Read::Done => self.add_tags(listing).await?,
                not_listed => not_listed,
            };
            listing.set_state(Part::Tags, state);
        }
        self.add_items(parts, listing).await
    }

    /// Runs `read`, unless another run under the same grant has a recent enough answer.
    async fn shared<E>(
        &self,
        subject: Subject,
        read: impl Future<Output = Result<Resources, E>>,
    ) -> Result<Resources, E> {
        let Identity::Granted { grant, role, .. } = &self.caller.access.identity else {
            let answer = read.await;
            self.freshness.note_answer(Instant::now());
            return answer;
        };
        let question = Question {
            grant: *grant,
            role: role.clone(),
            region: self.caller.region.clone(),
            kind: self.kind,
            subject,
        };
        let answers = &self.caller.clients.answers;
        answers
            .answer(question, self.freshness, Box::pin(read))
            .await
    }

    /// Turns a refusal into the state that fails the lookups that need the read.
    fn state_after(&self, result: Result<(), FailedCall>) -> Result<Read, FailedCall> {
        let Err(FailedCall { action, failure }) = result else {
            return Ok(Read::Done);
        };
        Ok(Read::Denied(match failure.class {
            Class::Denied => format!(
                "AWS denied `{action}`; allow it in the role's policy (`arnsync iam-policy` \
                 prints one). AWS says: {}",
                failure.message
            ),
            Class::Refused if self.is_home => format!("AWS refused `{action}`: {failure}"),
            Class::Expired => return Err(FailedCall { action, failure }),
            _ if self.is_home => return Err(FailedCall { action, failure }),
            _ => format!("`{action}` failed in {}: {failure}", self.caller.region),
        }))
    }

    async fn list(&self) -> Result<Resources, FailedCall> {
        let spec = self.kind.spec();
        let mut all = Vec::new();
        match &spec.list {
            List::Whole(readers) => {
                for reader in *readers {
                    all.extend(self.fetch(reader, &[]).await?);
                }
            }
            List::Names(call) => {
                let names = signed::results(&self.caller, call, &[], |name, _| {
                    Vec::from_iter(name.value())
                });
                let names = names.await.map_err(|failure| FailedCall {
                    action: call.action(),
                    failure,
                })?;
                if let Some(item) = &spec.item {
                    let batches = names.chunks(item.batch).map(|batch| (&item.reader, batch));
                    for (_, found) in self.fetch_batches(batches.collect(), Sharing::Own).await {
                        all.extend_from_slice(found?.rows());
                    }
                }
            }
            List::Search(_) | List::None => {}
        }
        Ok(all.into())
    }

    /// Makes one call, with all its pages.
    async fn fetch(&self, reader: &Reader, keys: &[String]) -> Result<Vec<Resource>, FailedCall> {
        let found = match reader {
            Reader::Either(first, second) => {
                let found = Box::pin(self.fetch(first, keys)).await?;
                if !found.is_empty() {
                    return Ok(found);
                }
                return Box::pin(self.fetch(second, keys)).await;
            }
            Reader::Elb(call) => elb::read(&self.caller, *call, keys).await,
            Reader::Signed(call, parse) => {
                signed::results(&self.caller, call, keys, |result, context| {
                    if keys.is_empty() {
                        return Vec::from_iter(parse(result, context));
                    }
                    // A result does not always say which key it answers, so it is offered to each.
                    let each = context
                        .keys
                        .chunks(1)
                        .map(|keys| Context { keys, ..*context });
                    each.filter_map(|context| parse(result, &context)).collect()
                })
                .await
            }
        };
        found.map_err(|failure| FailedCall {
            action: reader.action(),
            failure,
        })
    }

    /// Reads one batch of keys. That a single key has no resource is an answer, and no failure.
    async fn fetch_batch(
        &self,
        reader: &Reader,
        keys: &[String],
        sharing: Sharing,
    ) -> Result<Resources, FailedCall> {
        let is_absent = |failure: &Failure| {
            matches!(failure.class, Class::Denied | Class::Refused)
                && failure.has_code(reader.absent())
        };
        let read = async {
            match self.fetch(reader, keys).await {
                Err(call) if keys.len() == 1 && is_absent(&call.failure) => {
                    Ok(Resources::default())
                }
                found => found.map(Resources::from),
            }
        };
        match sharing {
            Sharing::Shared => self.shared(Subject::Items(keys.to_vec()), read).await,
            Sharing::Own => read.await,
        }
    }

    /// Reads batches of keys, and gives the outcome for each.
    ///
    /// One denied or invalid key fails its whole batch, so the keys of a refused batch are asked
    /// for again one by one. After a call that AWS did not answer, no more are started.
    async fn fetch_batches<'k>(
        &self,
        mut batches: Vec<(&'k Reader, &'k [String])>,
        sharing: Sharing,
    ) -> Vec<(&'k [String], Result<Resources, FailedCall>)> {
        let mut outcomes = Vec::new();
        while !batches.is_empty() {
            let mut replies = stream::iter(std::mem::take(&mut batches))
                .map(|(reader, keys)| async move {
                    (reader, keys, self.fetch_batch(reader, keys, sharing).await)
                })
                .buffered(CALLS_AT_ONCE);
            while let Some((reader, keys, reply)) = replies.next().await {
                let Err(FailedCall { failure, .. }) = &reply else {
                    outcomes.push((keys, reply));
                    continue;
                };
                if !matches!(failure.class, Class::Denied | Class::Refused) {
                    outcomes.push((keys, reply));
                    return outcomes;
                }
                if keys.len() > 1 {
                    batches.extend(keys.chunks(1).map(|key| (reader, key)));
                } else {
                    outcomes.push((keys, reply));
                }
            }
        }
        outcomes
    }

    async fn add_items(
        &self,
        parts: &BTreeSet<Part>,
        listing: &mut Listing,
    ) -> Result<(), FailedCall> {
        let spec = self.kind.spec();
        let mut keys = self.permitted_keys(parts, listing);
        let mut searches = Vec::new();
        let mut batches = Vec::new();
        if let List::Search(reader) = &spec.list {
            searches.extend(keys.extract_if(.., |key| Search::parse(key).is_some()));
            batches.extend(searches.chunks(1).map(|search| (reader, search)));
        }
        match &spec.item {
            // Without the keys, environments that ask about different ids share the one answer.
            Some(item) if item.batch == Item::ALL && !keys.is_empty() => {
                batches.push((&item.reader, &[]));
            }
            Some(item) => batches.extend(keys.chunks(item.batch).map(|keys| (&item.reader, keys))),
            None => {}
        }
        let mut found = Vec::new();
        let mut last_state = Read::Done;
        for (keys, outcome) in self.fetch_batches(batches, Sharing::Shared).await {
            let outcome = outcome.map(|resources| found.extend_from_slice(resources.rows()));
            last_state = self.state_after(outcome)?;
            for key in keys {
                listing.set_state(Part::Item(key.clone()), last_state.clone());
            }
        }
        // Keys that no call named share the outcome of the last call.
        for part in keys.iter().chain(&searches).cloned().map(Part::Item) {
            if *listing.state(&part) == Read::Unread {
                listing.set_state(part, last_state.clone());
            }
        }
        if !found.is_empty() {
            listing.add(found);
        }
        Ok(())
    }

    /// The keys to read. The others are denied here, without a call.
    fn permitted_keys(&self, parts: &BTreeSet<Part>, listing: &mut Listing) -> Vec<String> {
        let room = MAX_ITEMS.saturating_sub(listing.parts().count());
        let identity = &self.caller.access.identity;
        let mut keys = Vec::new();
        for part in parts {
            let Part::Item(key) = part else { continue };
            let refusal = if self.kind == Kind::Parameter && !identity.allows_parameter(key) {
                "the server's operator must list it under `parameters` in this repository's grant"
                    .to_owned()
            } else if keys.len() >= room {
                format!("an environment may read at most {MAX_ITEMS} of these by name")
            } else {
                keys.push(key.clone());
                continue;
            };
            listing.set_state(part.clone(), Read::Denied(refusal));
        }
        keys
    }

    /// Gives the listed resources their tags, and leaves out those that were deleted meanwhile.
    async fn add_tags(&self, listing: &mut Listing) -> Result<Read, FailedCall> {
        let tags = &self.kind.spec().tags;
        let resources = listing.resources();
        let subject = || Subject::TagsOf(listing.digest().to_owned());
        let with_tags = |mut found: TagsById| {
            let remaining = resources.iter().filter_map(|resource| {
                Some(Resource {
                    tags: found.remove(&resource.id)?,
                    ..resource.clone()
                })
            });
            Resources::from(remaining.collect::<Vec<_>>())
        };
        let tagged = match tags {
            Tags::None | Tags::Included => return Ok(Read::Done),
            Tags::Elb => {
                let read = elb::tags(&self.caller, resources);
                self.shared(subject(), read.map_ok(with_tags)).await
            }
            Tags::Each { .. } if resources.len() > MAX_ITEMS => {
                return Ok(Read::Denied(format!(
                    "the tags of {} would take a call each, and the limit is {MAX_ITEMS}; select by name",
                    self.kind.count(resources.len())
                )));
            }
            Tags::Each { call, key, layout } => {
                let read = self.tags_one_by_one(call, key, *layout, resources);
                self.shared(subject(), read.map_ok(with_tags)).await
            }
        };
        let stored = tagged.map(|tagged| listing.replace(tagged));
        self.state_after(stored.map_err(|failure| FailedCall {
            action: tags.action().unwrap_or_default(),
            failure,
        }))
    }

    async fn tags_one_by_one(
        &self,
        call: &Call,
        key_field: &str,
        layout: TagLayout,
        resources: &[Resource],
    ) -> Result<TagsById, Failure> {
        let tags_of = async |resource: &Resource| {
            let key = Vec::from_iter(resource.value(self.kind, Some(key_field)));
            // A bucket is listed in any region, but answers only in its own.
            let own_region = resource
                .field("region")
                .and_then(|region| region.parse::<Region>().ok());
            let caller = Caller {
                region: own_region.as_ref().unwrap_or(self.caller.region),
                ..self.caller.clone()
            };
            let tags = signed::results(&caller, call, &key, |result, _| match layout {
                TagLayout::Pairs => Vec::from_iter(result.tag()),
                TagLayout::Map => result.entries().collect(),
            });
            let tags = match tags.await {
                Ok(tags) => tags,
                Err(failure) if failure.has_code(call.absent) => return Ok(None),
                // Some services refuse while a resource is being created or deleted. It could not
                // match anyway.
                Err(failure) if failure.class == Class::Refused && resource.unusable.is_some() => {
                    Vec::new()
                }
                Err(failure) => return Err(failure),
            };
            Ok(Some((resource.id.clone(), tags.into_iter().collect())))
        };
        let found: Vec<_> = stream::iter(resources)
            .map(tags_of)
            .buffer_unordered(CALLS_AT_ONCE)
            .try_collect()
            .await?;
        Ok(found.into_iter().flatten().collect())
    }
}
