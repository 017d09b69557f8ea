//! Reads an annotation's JSON as Go does: keys in any case, `null` for absent, and no conversion of types.

use serde_json::Value;

use crate::check::rules::annotations::Fault;

pub(super) fn parse(text: &str) -> Result<Value, Fault> {
    serde_json::from_str(text).map_err(|error| {
        let fix = "write JSON, with double quotes and without a comma after the last item";
        Fault::new(format!("is not JSON: {error}"), fix)
    })
}

/// A JSON object.
#[derive(Clone, Copy)]
pub(super) struct Members<'a>(&'a serde_json::Map<String, Value>);

impl<'a> Members<'a> {
    /// An annotation that is one object.
    pub fn of(value: &'a Value) -> Result<Self, Fault> {
        let fix = "write one object, `{…}`, with no `[ ]` around it";
        let members = value.as_object().map(Self);
        members.ok_or_else(|| Fault::new("is not a JSON object", fix))
    }

    /// An annotation that is a list of objects.
    pub fn list_of(value: &'a Value) -> Result<Vec<Self>, Fault> {
        let list = Self::as_list(value);
        list.ok_or_else(|| Fault::new("is not a JSON list of objects", "write `[{…}]`"))
    }

    fn as_list(value: &'a Value) -> Option<Vec<Self>> {
        let items = value.as_array()?.iter();
        items.map(|item| item.as_object().map(Self)).collect()
    }

    pub fn entries(self) -> impl Iterator<Item = (&'a String, &'a Value)> {
        self.0.iter()
    }

    pub fn get(self, key: &str) -> Option<&'a Value> {
        self.entries()
            .find(|(name, value)| name.eq_ignore_ascii_case(key) && !value.is_null())
            .map(|(_, value)| value)
    }

    /// A member that must have a type, which `wanted` names.
    fn typed<T>(
        self,
        key: &str,
        wanted: &str,
        convert: impl Fn(&'a Value) -> Option<T>,
    ) -> Result<Option<T>, Fault> {
        let fault = || {
            Fault::new(
                format!("has a `{key}` that is not {wanted}"),
                format!("write it as {wanted}"),
            )
        };
        let value = self.get(key);
        value
            .map(|value| convert(value).ok_or_else(fault))
            .transpose()
    }

    pub fn text(self, key: &str) -> Result<Option<&'a str>, Fault> {
        self.typed(key, "a string in quotes", Value::as_str)
    }

    pub fn number(self, key: &str) -> Result<Option<i64>, Fault> {
        self.typed(key, "a whole number without quotes", Value::as_i64)
    }

    pub fn flag(self, key: &str) -> Result<Option<bool>, Fault> {
        self.typed(key, "`true` or `false` without quotes", Value::as_bool)
    }

    pub fn object(self, key: &str) -> Result<Option<Self>, Fault> {
        self.typed(key, "an object", |value| value.as_object().map(Self))
    }

    /// It is empty if the member is absent.
    pub fn objects(self, key: &str) -> Result<Vec<Self>, Fault> {
        let list = self.typed(key, "a list of objects", Self::as_list)?;
        Ok(list.unwrap_or_default())
    }

    /// It is empty if the member is absent.
    pub fn texts(self, key: &str) -> Result<Vec<&'a str>, Fault> {
        let list = self.typed(key, "a list of strings", |value| {
            value.as_array()?.iter().map(Value::as_str).collect()
        })?;
        Ok(list.unwrap_or_default())
    }

    pub fn required_text(self, key: &str) -> Result<&'a str, Fault> {
        let text = self.text(key)?.filter(|text| !text.is_empty());
        text.ok_or_else(|| missing(key))
    }

    pub fn required_object(self, key: &str) -> Result<Self, Fault> {
        self.object(key)?.ok_or_else(|| missing(key))
    }
}

pub(super) fn missing(key: &str) -> Fault {
    Fault::new(format!("has no `{key}`"), "add it")
}
