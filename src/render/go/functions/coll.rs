//! gomplate's `coll`: lists and maps.

use std::collections::HashSet;

use super::builtin::{compare, index};
use super::row::{Outcome, Row, last};
use crate::render::error::{TemplateError, fail};
use crate::render::go::merge::merge;
use crate::render::go::printf::printf;
use crate::render::go::value::Value;

pub const TABLE: &[Row] = &[
    ("coll.Slice conv.Slice", "[VALUE...]", |_, a| {
        Ok(Value::List(a.into()))
    }),
    ("coll.Dict conv.Dict dict", "[KEY-AND-VALUE...]", |_, a| {
        let entry = |pair: &[Value]| {
            (
                pair[0].text().into(),
                pair.get(1).cloned().unwrap_or_else(|| "".into()),
            )
        };
        Ok(Value::map(a.chunks(2).map(entry).collect()))
    }),
    ("coll.Has conv.Has has", "COLLECTION KEY-OR-ITEM", |_, a| {
        Ok(Value::Bool(match (&a[0], &a[1]) {
            (Value::Map(entries), Value::Str(key)) => entries.borrow().contains_key(key),
            (Value::List(items), item) => items.contains(item),
            _ => false,
        }))
    }),
    ("coll.Index", "KEY... COLLECTION", |_, a| {
        let (collection, keys) = last(a);
        keys.iter()
            .try_fold(collection.clone(), |within, key| match &within {
                Value::Map(entries) if !entries.borrow().contains_key(&*key.text()) => {
                    fail!("the map has no key `{key}`; `index` gives nil for a key that is absent")
                }
                _ => index(&within, key),
            })
    }),
    ("coll.Keys keys", "MAP...", |_, a| {
        gather(a, |key, _| key.into())
    }),
    ("coll.Values values", "MAP...", |_, a| {
        gather(a, |_, value| value.clone())
    }),
    ("coll.Append append", "VALUE LIST", |_, a| {
        Ok(Value::list([a[1].items()?, &a[..1]].concat()))
    }),
    ("coll.Prepend prepend", "VALUE LIST", |_, a| {
        Ok(Value::list([&a[..1], a[1].items()?].concat()))
    }),
    ("coll.Reverse reverse", "LIST", |_, a| {
        Ok(Value::list(a[0].items()?.iter().rev().cloned()))
    }),
    ("coll.Uniq uniq", "LIST", |_, a| {
        let mut seen = HashSet::new();
        let is_new = |item: &&Value| seen.insert(printf("%T %#[1]v", std::slice::from_ref(item)));
        Ok(Value::list(a[0].items()?.iter().filter(is_new).cloned()))
    }),
    ("coll.Flatten flatten", "[DEPTH] LIST", |_, a| {
        let (list, depth) = last(a);
        let mut flat = Vec::new();
        flatten(
            list.items()?,
            depth.first().map_or(Ok(-1), Value::int)?,
            &mut flat,
        );
        Ok(Value::list(flat))
    }),
    ("coll.Sort strings.Sort sort", "[KEY] LIST", |_, a| sort(a)),
    ("coll.Merge merge", "MAP [DEFAULTS...]", |_, a| merge(a)),
    ("coll.Pick", "KEY... MAP", |_, a| select(a, Named::Keep)),
    ("coll.Omit", "KEY... COLLECTION", |_, a| {
        select(a, Named::Omit)
    }),
    ("coll.Set set", "KEY VALUE MAP", |run, a| {
        run.state().data.changed = true;
        let key = a[0].text().into();
        a[2].entries()?.borrow_mut().insert(key, a[1].clone());
        Ok(a[2].clone())
    }),
    ("coll.Unset unset", "KEY MAP", |run, a| {
        run.state().data.changed = true;
        let key = a[0].text();
        a[1].entries()?.borrow_mut().remove(&*key);
        Ok(a[1].clone())
    }),
];

fn gather(maps: &[Value], part: fn(&str, &Value) -> Value) -> Outcome {
    let mut parts = Vec::new();
    for map in maps {
        parts.extend(
            map.entries()?
                .borrow()
                .iter()
                .map(|(key, value)| part(key, value)),
        );
    }
    Ok(Value::list(parts))
}

/// A negative depth has no end.
fn flatten(items: &[Value], depth: i64, flat: &mut Vec<Value>) {
    for item in items {
        match item {
            Value::List(inner) if depth != 0 => flatten(inner, depth.saturating_sub(1), flat),
            other => flat.push(other.clone()),
        }
    }
}

fn sort(arguments: &[Value]) -> Outcome {
    let (list, key) = last(arguments);
    let keyed = |item: &Value| {
        Ok((
            key.first()
                .map_or(Ok(item.clone()), |key| index(item, key))?,
            item.clone(),
        ))
    };
    let mut items = list
        .items()?
        .iter()
        .map(keyed)
        .collect::<Result<Vec<_>, TemplateError>>()?;
    // As in gomplate, a list of mixed types keeps its order.
    if items
        .windows(2)
        .all(|pair| matches!(compare(&pair[0].0, &pair[1].0), Ok(Some(_))))
    {
        items.sort_by(|a, b| {
            compare(&a.0, &b.0)
                .ok()
                .flatten()
                .unwrap_or(std::cmp::Ordering::Equal)
        });
    }
    Ok(Value::list(items.into_iter().map(|(_, item)| item)))
}

/// What `select` does with the keys that it is given.
#[derive(Clone, Copy, PartialEq)]
enum Named {
    Keep,
    Omit,
}

fn select(arguments: &[Value], choice: Named) -> Outcome {
    let (collection, named) = match last(arguments) {
        (collection, [Value::List(named)]) => (collection, &named[..]),
        other => other,
    };
    if let (Value::List(items), Named::Omit) = (collection, choice) {
        return Ok(Value::list(
            items.iter().filter(|item| !named.contains(item)).cloned(),
        ));
    }
    let named: HashSet<_> = named.iter().map(Value::text).collect();
    let mut entries = collection.entries()?.borrow().clone();
    entries.retain(|key, _| named.contains(&**key) == (choice == Named::Keep));
    Ok(Value::map(entries))
}
