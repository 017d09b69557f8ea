//! One lookup and its selectors.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::arn::Region;
use crate::base::text;
use crate::catalog::{Function, Kind, PLACEHOLDER, Pick, Shape};

/// The longest SSM name, and longer than any other name or tag.
const MAX_ARGUMENT: usize = 2048;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Query {
    pub function: Function,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vpc: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load_balancer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<Region>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pick: Option<Pick>,
}

impl Query {
    /// Selects everything of its kind.
    pub fn new(function: Function) -> Self {
        Self {
            function,
            name: None,
            tags: BTreeMap::new(),
            vpc: None,
            load_balancer: None,
            region: None,
            field: None,
            count: None,
            pick: None,
        }
    }

    pub fn by_name(kind: Kind, name: &str) -> Self {
        Self {
            name: Some(name.to_owned()),
            ..Self::new(Function {
                kind,
                plural: false,
            })
        }
    }

    /// From the arguments of a Go template or a marker: `web`, `tag:team=a`, `field=port`.
    /// The error holds the cause and the fix.
    pub fn parse(function: Function, arguments: &[impl AsRef<str>]) -> Result<Self, String> {
        let pairs = arguments
            .iter()
            .map(AsRef::as_ref)
            .map(|text| text.split_once('=').unwrap_or(("name", text)));
        let query = Self::from_pairs(function, pairs)?;
        match arguments
            .iter()
            .map(AsRef::as_ref)
            .find(|text| text.starts_with("tag:") && !text.contains('='))
        {
            Some(tag) => Err(format!("`{tag}` has no value; write `{tag}=VALUE`")),
            None => Ok(query),
        }
    }

    /// From words and their values. A tag's word is `tag:KEY`.
    pub fn from_pairs<'a>(
        function: Function,
        pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, String> {
        let mut query = Self::new(function);
        for (word, value) in pairs {
            query.set(word, value)?;
        }
        if query.name.is_none()
            && query.tags.is_empty()
            && query.vpc.is_none()
            && query.load_balancer.is_none()
        {
            let or_tag = if query.takes("tag") {
                " or a `tag:KEY=VALUE`"
            } else {
                ""
            };
            return Err(format!("`{}` needs a name{or_tag}", function.name()));
        }
        Ok(query)
    }

    pub fn kind(&self) -> Kind {
        self.function.kind
    }

    /// The shape of the values that it gives, if they have one.
    pub fn shape(&self) -> Option<Shape> {
        self.kind().shape(self.field.as_deref())
    }

    /// Whether its name, VPC or load balancer is what [`Function::placeholder`] gives.
    pub fn holds_placeholder(&self) -> bool {
        [&self.name, &self.vpc, &self.load_balancer]
            .iter()
            .any(|value| value.as_deref() == Some(PLACEHOLDER))
    }

    fn words(&self) -> Vec<&'static str> {
        let spec = self.kind().spec();
        let optional = [
            self.function.plural.then_some("count"),
            spec.pick.map(|_| "pick"),
        ];
        let common = ["name", "region", "field"].into_iter();
        common
            .chain(spec.selectors.iter().copied())
            .chain(optional.into_iter().flatten())
            .collect()
    }

    fn takes(&self, word: &str) -> bool {
        self.words().contains(&word)
    }

    fn set(&mut self, word: &str, value: &str) -> Result<(), String> {
        let (function, spec) = (self.function.name(), self.kind().spec());
        if word.len() + value.len() > MAX_ARGUMENT {
            return Err(format!(
                "an argument of `{function}` is longer than {MAX_ARGUMENT} bytes"
            ));
        }
        let tag = word.strip_prefix("tag:");
        if word == "tag" || tag == Some("") {
            return Err("a tag is written `tag:KEY=VALUE`".to_owned());
        }
        if word != "name" && !self.takes(tag.map_or(word, |_| "tag")) {
            let suggestion = text::suggest(word, &self.words());
            return Err(format!(
                "`{function}` has no selector `{word}`; {suggestion}"
            ));
        }
        if value.is_empty() && tag.is_none() {
            return Err(format!("the {word} given to `{function}` is empty"));
        }
        let repeated = match (tag, word) {
            (Some(key), _) => self.tags.insert(key.to_owned(), value.to_owned()).is_some(),
            (_, "name") => self.name.replace(value.to_owned()).is_some(),
            (_, "vpc") => self.vpc.replace(value.to_owned()).is_some(),
            (_, "loadBalancer") => self.load_balancer.replace(value.to_owned()).is_some(),
            (_, "region") => self.region.replace(value.parse()?).is_some(),
            (_, "count") => {
                let count = value.parse().ok().filter(|count| *count > 0);
                self.count
                    .replace(count.ok_or(format!("`count={value}` needs a whole number above 0"))?)
                    .is_some()
            }
            (_, "pick") => {
                let valid = spec.pick.map(Pick::word).unwrap_or_default();
                let pick = spec.pick.filter(|_| value == valid);
                self.pick
                    .replace(pick.ok_or(format!("`{function}` can only `pick={valid}`"))?)
                    .is_some()
            }
            _ => {
                let names: Vec<&str> = spec.fields.iter().map(|field| field.name).collect();
                if !names.contains(&value) {
                    return Err(format!(
                        "a {} has no field `{value}`; {}",
                        spec.noun,
                        text::suggest(value, &names)
                    ));
                }
                self.field.replace(value.to_owned()).is_some()
            }
        };
        if repeated {
            return Err(format!(
                "`{function}` takes one {word}; quote a value that has spaces"
            ));
        }
        Ok(())
    }

    /// The arguments that [`Self::parse`] turns into this query.
    pub fn arguments(&self) -> Vec<String> {
        let name = self.name.iter().map(|name| {
            if name.contains('=') || name.starts_with("tag:") {
                format!("name={name}")
            } else {
                name.clone()
            }
        });
        let tags = self
            .tags
            .iter()
            .map(|(key, value)| format!("tag:{key}={value}"));
        let others = [
            ("vpc", self.vpc.clone()),
            ("loadBalancer", self.load_balancer.clone()),
            ("region", self.region.as_ref().map(Region::to_string)),
            ("field", self.field.clone()),
            ("count", self.count.map(|count| count.to_string())),
            ("pick", self.pick.map(|pick| pick.word().to_owned())),
        ];
        let others = others
            .into_iter()
            .filter_map(|(word, value)| Some(format!("{word}={}", value?)));
        name.chain(tags).chain(others).collect()
    }
}

/// As a marker spells it: `targetGroup web field=port`.
impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.function.name())?;
        for argument in self.arguments() {
            if argument
                .chars()
                .all(|c| c.is_alphanumeric() || "-_.:/=*@+".contains(c))
            {
                write!(f, " {argument}")?;
            } else {
                write!(f, " {}", serde_json::Value::from(argument))?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(function: &str, arguments: &[&str]) -> Result<String, String> {
        Query::parse(Function::named(function).unwrap(), arguments).map(|query| query.to_string())
    }

    #[test]
    fn selectors_survive_a_round_trip() {
        let spelled = parse(
            "subnets",
            &["count=2", "tag:tier=a=b", "name=x=y", "vpc=main vpc"],
        );
        assert_eq!(
            spelled.unwrap(),
            r#"subnets name=x=y tag:tier=a=b "vpc=main vpc" count=2"#
        );
    }

    #[test]
    fn mistakes_name_their_fix() {
        for (function, arguments, expected) in [
            (
                "targetGroup",
                &["web", "feild=port"][..],
                "did you mean `field`?",
            ),
            (
                "targetGroup",
                &["web", "field=prot"],
                "did you mean `port`?",
            ),
            ("targetGroup", &["web", "count=2"], "no selector `count`"),
            (
                "targetGroup",
                &["web", "pick=latest"],
                "only `pick=attached`",
            ),
            ("targetGroup", &["tag:team"], "write `tag:team=VALUE`"),
            ("targetGroup", &[""], "is empty"),
            ("vpc", &["main", "vpc"], "takes one name"),
            ("vpc", &["main", "region=example.com/"], "not an AWS region"),
            ("vpc", &[], "needs a name"),
            ("parameter", &["tag:a=b"], "no selector `tag:a`"),
        ] {
            let error = parse(function, arguments).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }
}
