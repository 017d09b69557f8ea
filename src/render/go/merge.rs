//! The deep merge of `coll.Merge` and of `merge:` datasources.

use super::value::{Entries, Value};
use crate::render::error::TemplateError;

/// Merges maps at every depth. The leftmost wins.
pub fn merge(maps: &[Value]) -> Result<Value, TemplateError> {
    let mut merged = Entries::new();
    for map in maps {
        for (key, fallback) in map.entries()?.borrow().iter() {
            let value = match (merged.remove(key), fallback) {
                (Some(own @ Value::Map(_)), Value::Map(_)) => merge(&[own, fallback.clone()])?,
                (own, _) => own.unwrap_or_else(|| fallback.clone()),
            };
            merged.insert(key.clone(), value);
        }
    }
    Ok(Value::map(merged))
}
