//! Puts one marker's answers into the text that it covers.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::document::{Document, Edit, Format, Scalar};
use super::list::{self, Layout, Slot};
use super::quoting::{Quoting, is_placeholder};
use super::update::Swap;
use super::{Fault, MAX_LOOKUPS, Marker, answer};
use crate::base::arn::Arn;
use crate::base::text;
use crate::lookup::{Inventory, Kind, Query, Shape, Token, Use};

/// A value that a lookup gave.
#[derive(Clone, Copy)]
struct Given<'a> {
    used: &'a Use,
    value: &'a str,
}

/// Works on one marker.
pub(super) struct Editor<'a> {
    document: &'a Document,
    marker: &'a Marker,
    tokens: Vec<Token<'a>>,
    pub edits: Vec<Edit>,
    pub swaps: Vec<Swap>,
}

impl<'a> Editor<'a> {
    pub fn new(document: &'a Document, marker: &'a Marker) -> Self {
        Self {
            document,
            marker,
            tokens: document.tokens_in(marker.cover.range.clone()).collect(),
            edits: Vec::new(),
            swaps: Vec::new(),
        }
    }

    pub fn resolve(&self, inventory: &Inventory) -> Vec<Use> {
        let mut seen = HashSet::new();
        let certificates = self
            .tokens
            .iter()
            .filter(|token| token.shape.kind == Kind::Certificate);
        let mut free: Vec<&str> = certificates
            .map(|token| token.text)
            .filter(|id| seen.insert(*id))
            .take(MAX_LOOKUPS)
            .collect();
        let uses = self.marker.lookups.iter().map(|lookup| {
            let outcome = answer(inventory, &lookup.query, &free);
            if let Ok(answer) = &outcome {
                free.retain(|id| !answer.values.iter().any(|value| value == id));
            }
            Use {
                query: lookup.query.clone(),
                file: None,
                line: self.document.line_of(lookup.offset),
                outcome,
            }
        });
        uses.collect()
    }

    pub fn fill(&mut self, uses: &[Use]) -> Result<(), Fault> {
        let mut by_shape: BTreeMap<Option<Shape>, Vec<Given>> = BTreeMap::new();
        let mut seen = HashSet::new();
        for used in uses {
            let shape = used.query.shape();
            for value in used.outcome.iter().flat_map(|answer| &answer.values) {
                if shape.is_some_and(|shape| !shape.fits(value)) {
                    let message = format!(
                        "`{}` gives {value:?}, which a marker could not find again",
                        used.query
                    );
                    return Err(Fault::new(message, "use a template"));
                }
                if seen.insert(value) {
                    by_shape
                        .entry(shape)
                        .or_default()
                        .push(Given { used, value });
                }
            }
        }
        if let Some(used) = uses
            .iter()
            .find(|used| used.query.shape().is_none() && uses.len() > 1)
        {
            return Err(Fault::new(
                format!(
                    "`{}` replaces a whole value, so it cannot share a line with another lookup",
                    used.query
                ),
                "give each its own key, or use a template",
            ));
        }
        let alone = by_shape.len() == 1;
        by_shape
            .into_iter()
            .try_for_each(|(shape, given)| self.fill_shape(shape, &given, alone))
    }

    fn fill_shape(
        &mut self,
        shape: Option<Shape>,
        given: &[Given],
        alone: bool,
    ) -> Result<(), Fault> {
        let (document, cover) = (self.document, &self.marker.cover);
        let plural = given.iter().any(|given| given.used.query.function.plural);
        let list = cover
            .list
            .filter(|_| plural)
            .map(|row| &document.lists[row]);
        let items = list
            .and_then(|list| list.items.clone())
            .map(|items| &document.scalars[items]);
        let of_items = list.map(|list| Layout::Items {
            bracketed: list.bracketed,
        });
        let tokens: Vec<&Token> = self
            .tokens
            .iter()
            .filter(|token| Some(token.shape) == shape)
            .collect();

        let takes = |item: &&Scalar| match shape {
            None => true,
            Some(_) if tokens.is_empty() => alone && is_placeholder(&item.value),
            Some(shape) => item.quoting != Quoting::Block && shape.fits(&item.value),
        };
        let whole: Vec<Slot> = items
            .into_iter()
            .flatten()
            .filter(takes)
            .map(Slot::from)
            .collect();
        if !whole.is_empty() && (tokens.is_empty() || whole.len() == tokens.len()) {
            return self.assign(&whole, given, of_items, shape.is_some());
        }
        if !tokens.is_empty() {
            let (slots, layout) = list::inside_value(document, &tokens);
            // Beside other items, there is no telling where a new one belongs.
            let layout = layout.filter(|_| plural && (list.is_none() || items.is_some()));
            return self.assign(&slots, given, layout, true);
        }
        match (list, items, &document.scalars[cover.scalars.clone()]) {
            (Some(list), Some([]), _) if alone => {
                let spelled = self.spell_items(given)?;
                self.write(Edit::insert(list.range.start + 1, spelled), None, given);
                Ok(())
            }
            (None, _, [scalar]) if alone && may_replace(scalar, shape, &given[0].used.query) => {
                self.replace_whole(scalar, given, plural)
            }
            (_, _, scalars) => Err(nothing_to_replace(
                shape,
                &given[0].used.query,
                scalars.len(),
            )),
        }
    }

    fn spell_items(&self, given: &[Given]) -> Result<String, Fault> {
        let quoting = match self.document.format {
            Format::Hcl => Quoting::Hcl,
            _ => Quoting::Plain { in_flow: true },
        };
        let items: Result<Vec<String>, Fault> = given
            .iter()
            .map(|given| quoting.spell(given.value))
            .collect();
        Ok(items?.join(", "))
    }

    fn replace_whole(
        &mut self,
        scalar: &Scalar,
        given: &[Given],
        plural: bool,
    ) -> Result<(), Fault> {
        let slot = Slot::from(scalar);
        let values: Vec<&str> = given.iter().map(|given| given.value).collect();
        let listed = || {
            slot.value.split(',').map(str::trim).collect::<HashSet<_>>()
                == values.iter().copied().collect()
        };
        if slot.value == values.join(",") || plural && listed() {
            return Ok(());
        }
        if scalar.is_item && plural {
            return Err(list::not_a_list(1, given.len()));
        }
        // A key with a slash is an annotation, which cannot hold a list.
        let before = &self.document.text[scalar.head..scalar.range.start];
        let null = matches!(slot.value, "" | "~" | "null") && scalar.quoting.quote_length() == 0;
        let text = match scalar.quoting {
            Quoting::Absent if plural && !before.contains('/') => {
                format!(" [{}]", self.spell_items(given)?)
            }
            Quoting::Plain { .. } | Quoting::HclBare if plural && null && !before.contains('/') => {
                format!("[{}]", self.spell_items(given)?)
            }
            quoting => quoting.spell(&values.join(","))?,
        };
        let old = Some(slot.value).filter(|old| !plural && !is_placeholder(old));
        self.write(
            Edit {
                range: slot.range,
                text,
            },
            old,
            given,
        );
        Ok(())
    }

    /// Values that are among the answers stay, and the stale ones take the remaining answers.
    /// With a `layout`, what is left over on either side is added or removed.
    fn assign(
        &mut self,
        slots: &[Slot],
        given: &[Given],
        layout: Option<Layout>,
        shaped: bool,
    ) -> Result<(), Fault> {
        // Host names are the same in any case. Two placeholders are two places.
        let key = |value: &str| {
            if shaped {
                value.to_ascii_lowercase()
            } else {
                value.to_owned()
            }
        };
        let mut rows = HashMap::new();
        let mut held: Vec<Vec<usize>> = Vec::new();
        for (at, slot) in slots.iter().enumerate() {
            let row = *rows
                .entry((key(slot.value), is_placeholder(slot.value).then_some(at)))
                .or_insert(held.len());
            held.resize(held.len().max(row + 1), Vec::new());
            held[row].push(at);
        }
        let layout = layout.filter(|_| held.len() == slots.len());
        if held.len() != given.len() && layout.is_none() {
            return Err(miscounted(held.len(), given));
        }
        let (present, wanted): (HashSet<String>, HashSet<String>) = (
            slots.iter().map(|slot| key(slot.value)).collect(),
            given.iter().map(|given| key(given.value)).collect(),
        );
        let count = held.len();
        held.retain(|places| !wanted.contains(&key(slots[places[0]].value)));
        let mut fresh: Vec<Given> = given
            .iter()
            .filter(|given| !present.contains(&key(given.value)))
            .copied()
            .collect();
        let stale: Vec<&str> = held.iter().map(|places| slots[places[0]].value).collect();
        follow_names(&stale, &mut fresh);

        for (places, given) in held.iter().zip(&fresh) {
            for slot in places.iter().map(|at| &slots[*at]) {
                let edit = Edit {
                    range: slot.range.clone(),
                    text: slot.quoting.spell(given.value)?,
                };
                self.write(
                    edit,
                    Some(slot.value).filter(|old| !is_placeholder(old)),
                    &[*given],
                );
            }
        }
        let Some(layout) = layout.filter(|_| count != given.len()) else {
            return Ok(());
        };
        let removed: HashSet<usize> = held.iter().skip(fresh.len()).flatten().copied().collect();
        let added = fresh.get(held.len()..).unwrap_or_default();
        let values: Vec<&str> = added.iter().map(|given| given.value).collect();
        let edits = list::resize(self.document, slots, layout, &removed, &values)?;
        self.edits.extend(edits);
        self.record(None, added);
        Ok(())
    }

    fn write(&mut self, edit: Edit, old: Option<&str>, given: &[Given]) {
        self.edits.push(edit);
        self.record(old, given);
    }

    fn record(&mut self, old: Option<&str>, given: &[Given]) {
        self.swaps.extend(given.iter().map(|given| Swap {
            line: given.used.line,
            query: given.used.query.clone(),
            old: old.map(str::to_owned),
            new: given.value.to_owned(),
        }));
    }
}

/// Moves each ARN to the place of the stale one with its name, so that two recreations cannot trade places.
fn follow_names(stale: &[&str], fresh: &mut Vec<Given>) {
    fn name(value: &str) -> Option<&str> {
        Arn::parse(value)?.name()
    }
    if stale.len() != fresh.len() {
        return;
    }
    let mut heir = |old: &&str| {
        let name_of_old = name(old)?;
        let row = fresh
            .iter()
            .position(|given| name(given.value) == Some(name_of_old))?;
        Some(fresh.remove(row))
    };
    let heirs: Vec<Option<Given>> = stale.iter().map(&mut heir).collect();
    let mut others = std::mem::take(fresh).into_iter();
    fresh.extend(
        heirs
            .into_iter()
            .filter_map(|heir| heir.or_else(|| others.next())),
    );
}

fn may_replace(scalar: &Scalar, shape: Option<Shape>, query: &Query) -> bool {
    let value = Slot::from(scalar).value;
    match (shape, query.field.as_deref()) {
        _ if scalar.quoting == Quoting::Block && value.contains(['\n', ' ']) => false,
        _ if is_placeholder(value) => true,
        (Some(_), _) => false,
        // `--port=8080` or a URL would lose more than the field.
        (None, Some("port")) => value.bytes().all(|byte| byte.is_ascii_digit()),
        (None, _) => {
            query.kind() == Kind::Parameter || !(value.starts_with("--") || value.contains("://"))
        }
    }
}

fn nothing_to_replace(shape: Option<Shape>, query: &Query, values: usize) -> Fault {
    match (shape, values) {
        (_, 0) => Fault::new(
            format!("`{query}` covers no value"),
            "put the marker at the end of the value's line, or alone on the line just above it",
        ),
        (Some(shape), _) => Fault::new(
            format!("`{query}` finds no {} to replace", describe(shape)),
            "check the id for a slip, or make the value empty to have it filled in",
        ),
        (None, _) => Fault::new(
            format!("`{query}` replaces a whole value, and there is more than that here"),
            "give the value a line of its own, or use a template",
        ),
    }
}

fn miscounted(found: usize, given: &[Given]) -> Fault {
    if given.iter().any(|given| given.used.query.function.plural) {
        return list::not_a_list(found, given.len());
    }
    let noun = given[0]
        .used
        .query
        .shape()
        .map(describe)
        .unwrap_or_default();
    Fault::new(
        format!(
            "this marker gives {} and covers {found}",
            text::count(given.len(), &noun)
        ),
        "write one lookup for each different id, with `;` between them",
    )
}

/// `target group ARN`.
fn describe(shape: Shape) -> String {
    let field = match shape.field {
        "arn" => "ARN",
        "dnsName" => "host name",
        "serviceName" => "name",
        field => field,
    };
    format!("{} {field}", shape.kind.noun())
}
