//! One lookup and its selectors.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::arn::{AccountId, Region};
use crate::base::text;
use crate::catalog::{Function, Kind, NameRule, PLACEHOLDER, Pick, Selector, Shape};

/// The longest SSM name, and longer than any other name or tag.
const MAX_ARGUMENT: usize = 2048;

/// A call of a lookup function. Every selector that it has must match.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Query {
    pub function: Function,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefix: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vpc: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load_balancer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub private: Option<bool>,
    /// The name of one of the environment's further accounts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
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
            prefix: None,
            tags: BTreeMap::new(),
            vpc: None,
            load_balancer: None,
            port: None,
            owner: None,
            private: None,
            account: None,
            region: None,
            field: None,
            count: None,
            pick: None,
        }
    }

    pub fn by_name(kind: Kind, name: &str) -> Self {
        Self {
            name: Some(name.to_owned()),
            ..Self::new(Function::single(kind))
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
        query.check_complete()?;
        Ok(query)
    }

    /// Refuses a query that lacks what it takes to pick out a resource.
    fn check_complete(&self) -> Result<(), String> {
        let function = self.function.name();
        let spec = self.kind().spec();
        if spec.name_rule == NameRule::Nameless {
            let mut selectors = spec.selectors.iter();
            return match selectors.find(|selector| self.value(**selector).is_none()) {
                Some(missing) => Err(format!("`{function}` needs `{}=`", missing.word())),
                None => Ok(()),
            };
        }
        if self.takes(Selector::Owner) && self.owner.is_none() {
            return Err(format!(
                "`{function}` needs `owner=`, because anyone can publish a matching name; \
                 write `owner=self`, `owner=amazon` or an account id"
            ));
        }
        let has_name = self.name.is_some() || self.prefix.is_some();
        if !has_name && self.owner.as_deref() == Some("amazon") {
            return Err("`owner=amazon` needs a name or a `prefix=`".to_owned());
        }
        if has_name || !self.tags.is_empty() || self.vpc.is_some() || self.load_balancer.is_some() {
            return Ok(());
        }
        let or_tag = if self.takes(Selector::Tag) {
            " or a `tag:KEY=VALUE`"
        } else {
            ""
        };
        Err(format!("`{function}` needs a name{or_tag}"))
    }

    pub fn kind(&self) -> Kind {
        self.function.kind
    }

    /// The shape of the values that it gives, if they have one.
    pub fn shape(&self) -> Option<Shape> {
        self.kind().shape(self.field.as_deref())
    }

    /// Whether one of its selectors is what [`Function::placeholder`] gives.
    pub fn holds_placeholder(&self) -> bool {
        Selector::all().any(|selector| self.value(selector).as_deref() == Some(PLACEHOLDER))
            || self.tags.values().any(|value| value == PLACEHOLDER)
    }

    fn takes(&self, selector: Selector) -> bool {
        self.kind().takes(selector) && (selector != Selector::Count || self.function.plural)
    }

    /// The selector that an argument's word names, if this function takes it.
    fn selector(&self, word: &str) -> Result<Selector, String> {
        if word == "tag" || word == "tag:" {
            return Err("a tag is written `tag:KEY=VALUE`".to_owned());
        }
        let wanted = if word.starts_with("tag:") {
            "tag"
        } else {
            word
        };
        let taken = || Selector::all().filter(|selector| self.takes(*selector));
        taken()
            .find(|selector| selector.word() == wanted)
            .ok_or_else(|| {
                let words: Vec<&str> = taken().map(Selector::word).collect();
                let suggestion = text::suggest(word, &words);
                format!(
                    "`{}` has no selector `{word}`; {suggestion}",
                    self.function.name()
                )
            })
    }

    fn set(&mut self, word: &str, value: &str) -> Result<(), String> {
        let function = self.function.name();
        if word.len() + value.len() > MAX_ARGUMENT {
            return Err(format!(
                "an argument of `{function}` is longer than {MAX_ARGUMENT} bytes"
            ));
        }
        let selector = self.selector(word)?;
        if value.is_empty() && selector != Selector::Tag {
            return Err(format!("the {word} given to `{function}` is empty"));
        }
        let tag = word.strip_prefix("tag:");
        if self.value(selector).is_some() || tag.is_some_and(|key| self.tags.contains_key(key)) {
            return Err(format!(
                "`{function}` takes one {word}; quote a value that has spaces"
            ));
        }
        let needs = |what: &str| format!("`{word}={value}` needs {what}");
        let text = value.to_owned();
        match selector {
            Selector::Name => self.name = Some(text),
            Selector::Prefix => self.prefix = Some(text),
            Selector::Tag => self.tags.extend(tag.map(|key| (key.to_owned(), text))),
            Selector::Vpc => self.vpc = Some(text),
            Selector::LoadBalancer => self.load_balancer = Some(text),
            Selector::Port => self.port = Some(value.parse().map_err(|_| needs("a port number"))?),
            Selector::Owner => {
                let is_alias = ["self", "amazon", PLACEHOLDER].contains(&value);
                if !is_alias && value.parse::<AccountId>().is_err() {
                    return Err(needs("`self`, `amazon` or an account id of 12 digits"));
                }
                self.owner = Some(text);
            }
            Selector::Private => {
                self.private = Some(value.parse().map_err(|_| needs("`true` or `false`"))?);
            }
            Selector::Account => self.account = Some(text),
            Selector::Region => self.region = Some(value.parse()?),
            Selector::Field => self.field = Some(self.known_field(value)?),
            Selector::Count => {
                let count = value.parse().ok().filter(|count| *count > 0);
                self.count = Some(count.ok_or_else(|| needs("a whole number above 0"))?);
            }
            Selector::Pick => {
                self.pick = self.kind().spec().pick.map(|picking| picking.pick());
                if let Some(only) = self.pick.map(Pick::word).filter(|only| *only != value) {
                    return Err(format!("`{function}` can only `pick={only}`"));
                }
            }
        }
        Ok(())
    }

    fn known_field(&self, name: &str) -> Result<String, String> {
        let spec = self.kind().spec();
        let names: Vec<&str> = spec.fields.iter().map(|field| field.name).collect();
        if names.contains(&name) {
            return Ok(name.to_owned());
        }
        let suggestion = text::suggest(name, &names);
        let article = self.kind().article();
        Err(format!(
            "{article} {} has no field `{name}`; {suggestion}",
            spec.noun
        ))
    }

    /// What the selector is set to. Tags can repeat, and are not given here.
    fn value(&self, selector: Selector) -> Option<String> {
        match selector {
            Selector::Name => self.name.clone(),
            Selector::Prefix => self.prefix.clone(),
            Selector::Tag => None,
            Selector::Vpc => self.vpc.clone(),
            Selector::LoadBalancer => self.load_balancer.clone(),
            Selector::Port => self.port.map(|port| port.to_string()),
            Selector::Owner => self.owner.clone(),
            Selector::Private => self.private.map(|private| private.to_string()),
            Selector::Account => self.account.clone(),
            Selector::Region => self.region.as_ref().map(Region::to_string),
            Selector::Field => self.field.clone(),
            Selector::Count => self.count.map(|count| count.to_string()),
            Selector::Pick => self.pick.map(|pick| pick.word().to_owned()),
        }
    }

    /// The arguments that [`Self::parse`] turns into this query.
    pub fn arguments(&self) -> Vec<String> {
        let is_plain = |name: &str| !name.contains('=') && !name.starts_with("tag:");
        let mut arguments = Vec::new();
        for selector in Selector::all() {
            match (selector, self.value(selector)) {
                (Selector::Tag, _) => {
                    let tags = self.tags.iter();
                    arguments.extend(tags.map(|(key, value)| format!("tag:{key}={value}")));
                }
                (Selector::Name, Some(name)) if is_plain(&name) => arguments.push(name),
                (_, Some(value)) => arguments.push(format!("{}={value}", selector.word())),
                (_, None) => {}
            }
        }
        arguments
    }
}

/// As a marker spells it: `targetGroup web field=port`.
impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.function.name())?;
        for argument in self.arguments() {
            if argument
                .chars()
                .all(|c| c.is_alphanumeric() || "-_.:/=*@+{}".contains(c))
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
