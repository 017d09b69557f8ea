//! Puts one marker's answers into the text that it covers.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::answer::answer;
use super::document::{Document, Edit, Format, Scalar};
use super::error::MarkerError;
use super::list::{self, Brackets, Layout, Slot};
use super::marked::{MAX_LOOKUPS_PER_LINE, Marker};
use super::pairing::{self, Resolved};
use super::quoting::{Context, Quoting, is_placeholder};
use crate::base::text;
use crate::catalog::fold_case;
use crate::catalog::{Kind, Shape, Token};
use crate::lookup::{Inventory, Query, Use};

/// A value that was written, and the one that it took the place of.
#[derive(Debug)]
pub struct Swap {
    /// The line of its marker.
    pub line: usize,
    pub query: Query,
    pub old: Option<String>,
    /// `None` if the old value left a list and nothing took its place.
    pub new: Option<String>,
}

/// Collects the edits that bring one marker up to date.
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

    /// Answers the marker's lookups. A committed certificate can be kept by only one of them.
    pub fn resolve(&self, inventory: &Inventory) -> Vec<Use> {
        let mut seen = HashSet::new();
        let certificates = self
            .tokens
            .iter()
            .filter(|token| token.shape.kind == Kind::Certificate);
        let mut free: Vec<&str> = certificates
            .map(|token| token.text)
            .filter(|id| seen.insert(*id))
            .take(MAX_LOOKUPS_PER_LINE)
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

    /// Works out the edits that put these answers into the covered text.
    pub fn fill(&mut self, uses: &[Use]) -> Result<(), MarkerError> {
        let mut by_shape: BTreeMap<Option<Shape>, Vec<Resolved>> = BTreeMap::new();
        let mut seen = HashSet::new();
        for used in uses {
            let shape = used.query.shape();
            for value in used.outcome.iter().flat_map(|answer| &answer.values) {
                if shape.is_some_and(|shape| !shape.fits(value)) {
                    let message = format!(
                        "`{}` gives {value:?}, which a marker could not find again",
                        used.query
                    );
                    return Err(MarkerError::new(message, "use a template"));
                }
                if seen.insert(value) {
                    by_shape
                        .entry(shape)
                        .or_default()
                        .push(Resolved { used, value });
                }
            }
        }
        if let Some(used) = uses
            .iter()
            .find(|used| used.query.shape().is_none() && uses.len() > 1)
        {
            return Err(MarkerError::new(
                format!(
                    "`{}` replaces a whole value, so it cannot share a line with another lookup",
                    used.query
                ),
                "give each its own key, or use a template",
            ));
        }
        by_shape
            .into_iter()
            .try_for_each(|(shape, resolved)| self.fill_shape(shape, &resolved))
    }

    /// Places the answers of one shape: over list items, over ids inside a value, or in an empty value.
    fn fill_shape(
        &mut self,
        shape: Option<Shape>,
        resolved: &[Resolved],
    ) -> Result<(), MarkerError> {
        // With lookups of several shapes, there is no telling which of them an empty value is for.
        let alone = self
            .marker
            .lookups
            .iter()
            .all(|lookup| lookup.query.shape() == shape);
        let document = self.document;
        let cover = &self.marker.cover;
        let plural = resolved.iter().any(Resolved::is_plural);
        let list = cover
            .list
            .filter(|_| plural)
            .map(|row| &document.lists[row]);
        let items = list
            .and_then(|list| list.items.clone())
            .map(|items| &document.scalars[items]);
        let of_items = list.map(|list| {
            Layout::Items(if list.bracketed {
                Brackets::Present
            } else {
                Brackets::Absent
            })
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
            return self.assign(&whole, resolved, of_items);
        }
        if !tokens.is_empty() {
            let (slots, layout) = list::inside_value(document, &tokens);
            // Beside other items, there is no telling where a new one belongs.
            let layout = layout.filter(|_| plural && (list.is_none() || items.is_some()));
            return self.assign(&slots, resolved, layout);
        }
        match (list, items, &document.scalars[cover.scalars.clone()]) {
            (Some(list), Some([]), _) if alone => {
                let quoted = self.quoted_items(resolved)?;
                self.write(Edit::insert(list.range.start + 1, quoted), None, resolved);
                Ok(())
            }
            (None, _, [scalar]) if alone && may_replace(scalar, shape, &resolved[0].used.query) => {
                self.replace_whole(scalar, resolved)
            }
            (_, _, scalars) => Err(nothing_to_replace(
                shape,
                &resolved[0].used.query,
                scalars.len(),
            )),
        }
    }

    fn quoted_items(&self, resolved: &[Resolved]) -> Result<String, MarkerError> {
        let quoting = match self.document.format {
            Format::Hcl => Quoting::Hcl,
            _ => Quoting::Plain(Context::Flow),
        };
        let items: Result<Vec<String>, MarkerError> = resolved
            .iter()
            .map(|resolved| quoting.quote(resolved.value))
            .collect();
        Ok(items?.join(", "))
    }

    /// Replaces a whole value, unless it already says the same.
    fn replace_whole(&mut self, scalar: &Scalar, resolved: &[Resolved]) -> Result<(), MarkerError> {
        let plural = resolved.iter().any(Resolved::is_plural);
        let slot = Slot::from(scalar);
        let values: Vec<&str> = resolved.iter().map(|resolved| resolved.value).collect();
        let listed = || {
            slot.value.split(',').map(str::trim).collect::<HashSet<_>>()
                == values.iter().copied().collect()
        };
        if slot.value == values.join(",") || plural && listed() {
            return Ok(());
        }
        if scalar.is_item && plural {
            return Err(list::not_a_list(1, resolved.len()));
        }
        // A key with a slash is an annotation, which cannot hold a list.
        let before = &self.document.text[scalar.head..scalar.range.start];
        let null = matches!(slot.value, "" | "~" | "null") && scalar.quoting.quote_length() == 0;
        let text = match scalar.quoting {
            Quoting::Absent if plural && !before.contains('/') => {
                format!(" [{}]", self.quoted_items(resolved)?)
            }
            Quoting::Plain(_) | Quoting::HclBare if plural && null && !before.contains('/') => {
                format!("[{}]", self.quoted_items(resolved)?)
            }
            quoting => quoting.quote(&values.join(","))?,
        };
        let old = Some(slot.value).filter(|old| !plural && !is_placeholder(old));
        self.write(
            Edit {
                range: slot.range,
                text,
            },
            old,
            resolved,
        );
        Ok(())
    }

    /// Gives each slot its answer. Values that are among the answers stay, and the stale ones take the rest.
    /// With a `layout`, what is left over on either side is added or removed.
    fn assign(
        &mut self,
        slots: &[Slot],
        resolved: &[Resolved],
        layout: Option<Layout>,
    ) -> Result<(), MarkerError> {
        let shaped = resolved
            .iter()
            .all(|resolved| resolved.used.query.shape().is_some());
        // Host names are the same in any case. Two placeholders are two places.
        let key = |value: &str| {
            if shaped {
                fold_case(value)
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
        if held.len() != resolved.len() && layout.is_none() {
            return Err(miscounted(held.len(), resolved));
        }
        let present: HashSet<String> = slots.iter().map(|slot| key(slot.value)).collect();
        let wanted: HashSet<String> = resolved.iter().map(|answer| key(answer.value)).collect();
        let count = held.len();
        let committed: Vec<&str> = held.iter().map(|places| slots[places[0]].value).collect();
        held.retain(|places| !wanted.contains(&key(slots[places[0]].value)));
        let mut fresh: Vec<Resolved> = resolved
            .iter()
            .filter(|resolved| !present.contains(&key(resolved.value)))
            .copied()
            .collect();
        let stale: Vec<&str> = held.iter().map(|places| slots[places[0]].value).collect();
        pairing::follow_names(&stale, &mut fresh);
        if !resolved.iter().any(Resolved::is_plural) && !self.is_a_set(slots, resolved) {
            let mut successors = fresh.iter();
            let placed = committed.iter().filter_map(|id| {
                let kept = resolved.iter().find(|answer| key(answer.value) == key(id));
                Some((*id, *kept.or_else(|| successors.next())?))
            });
            pairing::check_order(resolved, &placed.collect::<Vec<_>>())?;
        }

        for (places, resolved) in held.iter().zip(&fresh) {
            for slot in places.iter().map(|at| &slots[*at]) {
                let edit = Edit {
                    range: slot.range.clone(),
                    text: slot.quoting.quote(resolved.value)?,
                };
                self.write(
                    edit,
                    Some(slot.value).filter(|old| !is_placeholder(old)),
                    &[*resolved],
                );
            }
        }
        let Some(layout) = layout.filter(|_| count != resolved.len()) else {
            return Ok(());
        };
        let removed: HashSet<usize> = held.iter().skip(fresh.len()).flatten().copied().collect();
        let added = fresh.get(held.len()..).unwrap_or_default();
        let values: Vec<&str> = added.iter().map(|resolved| resolved.value).collect();
        let edits = list::resize(self.document, slots, layout, &removed, &values)?;
        self.edits.extend(edits);
        self.record(None, added);
        if let Some(list) = resolved.iter().find(|answer| answer.is_plural()) {
            self.swaps.extend(
                stale
                    .iter()
                    .skip(fresh.len())
                    .filter(|old| !is_placeholder(old))
                    .map(|old| Swap {
                        line: list.used.line,
                        query: list.used.query.clone(),
                        old: Some((*old).to_owned()),
                        new: None,
                    }),
            );
        }
        Ok(())
    }

    /// Whether the order of these slots means nothing: they are subnets or security groups, with only
    /// separators between them.
    fn is_a_set(&self, slots: &[Slot], resolved: &[Resolved]) -> bool {
        let unordered = |answer: &Resolved| {
            matches!(answer.used.query.kind(), Kind::Subnet | Kind::SecurityGroup)
        };
        resolved.iter().all(unordered)
            && slots.windows(2).all(|pair| {
                let between = self
                    .document
                    .text
                    .get(pair[0].range.end..pair[1].range.start);
                let is_separator = |c: char| c.is_whitespace() || ",-\"'\\".contains(c);
                between.is_some_and(|between| between.chars().all(is_separator))
            })
    }

    fn write(&mut self, edit: Edit, old: Option<&str>, resolved: &[Resolved]) {
        self.edits.push(edit);
        self.record(old, resolved);
    }

    fn record(&mut self, old: Option<&str>, resolved: &[Resolved]) {
        self.swaps.extend(resolved.iter().map(|resolved| Swap {
            line: resolved.used.line,
            query: resolved.used.query.clone(),
            old: old.map(str::to_owned),
            new: Some(resolved.value.to_owned()),
        }));
    }
}

/// Whether the whole of this value can give way to the answer without losing anything else.
fn may_replace(scalar: &Scalar, shape: Option<Shape>, query: &Query) -> bool {
    let value = Slot::from(scalar).value;
    match (shape, query.field.as_deref()) {
        _ if scalar.quoting == Quoting::Block && value.contains(['\n', ' ']) => false,
        _ if is_placeholder(value) => true,
        // A bucket's name is no id under most keys, so it is not among the tokens.
        (Some(shape), _) => shape.needs_context() && shape.fits(value),
        // `--port=8080` or a URL would lose more than the field.
        (None, Some("port")) => value.bytes().all(|byte| byte.is_ascii_digit()),
        (None, _) => {
            query.kind() == Kind::Parameter || !(value.starts_with("--") || value.contains("://"))
        }
    }
}

fn nothing_to_replace(shape: Option<Shape>, query: &Query, values: usize) -> MarkerError {
    match (shape, values) {
        (_, 0) => MarkerError::new(
            format!("`{query}` covers no value"),
            "put the marker at the end of the value's line, or alone on the line just above it",
        ),
        (Some(shape), _) => MarkerError::new(
            format!("`{query}` finds no {} to replace", describe(shape)),
            "check the id for a slip, or make the value empty to have it filled in",
        ),
        (None, _) => MarkerError::new(
            format!("`{query}` replaces a whole value, and there is more than that here"),
            "give the value a line of its own, or use a template",
        ),
    }
}

fn miscounted(found: usize, resolved: &[Resolved]) -> MarkerError {
    if resolved.iter().any(Resolved::is_plural) {
        return list::not_a_list(found, resolved.len());
    }
    let noun = resolved[0]
        .used
        .query
        .shape()
        .map(describe)
        .unwrap_or_default();
    MarkerError::new(
        format!(
            "this marker gives {} and covers {found}",
            text::count(resolved.len(), &noun)
        ),
        "write one lookup for each different id, with `;` between them",
    )
}

/// Names a shape for a message, such as `target group ARN`.
fn describe(shape: Shape) -> String {
    let field = match shape.field {
        "arn" => "ARN",
        "dnsName" => "host name",
        "serviceName" => "name",
        field => field,
    };
    format!("{} {field}", shape.kind.noun())
}
