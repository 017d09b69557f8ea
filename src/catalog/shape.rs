//! The shapes of ids, and what an id reveals about its resource.

use std::sync::{LazyLock, OnceLock};

use regex::{Captures, Regex};

use super::kind::Kind;
use super::pattern::{Pattern, Recreation};
use super::spec::Form;
use crate::base::arn::{AccountId, Arn, Region};

/// The look of one field of one kind: an ARN, an id, a host name or a `hash`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shape {
    pub kind: Kind,
    pub field: &'static str,
}

/// The account and region that an id states. Most state only one of them, or neither.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub account: Option<AccountId>,
    pub region: Option<Region>,
}

/// A pattern of the catalog, whose expressions are compiled at their first use.
pub(super) struct Matcher {
    pub shape: Shape,
    pub pattern: &'static Pattern,
    pub is_hash: bool,
    searching: OnceLock<Regex>,
    whole: OnceLock<Regex>,
}

const HASH: &[Pattern] = &[Pattern::changing("h", "h[0-9a-f]{7}")];

/// Every pattern, in the order of the catalog.
pub(super) static MATCHERS: LazyLock<Vec<Matcher>> = LazyLock::new(|| {
    let mut matchers = Vec::new();
    for kind in Kind::all() {
        for field in kind.spec().fields {
            let patterns = match field.form {
                Form::Id(patterns) => patterns,
                Form::Hash => HASH,
                Form::IdOf(_) | Form::Plain => continue,
            };
            let is_hash = matches!(field.form, Form::Hash);
            let field = field.name;
            matchers.extend(patterns.iter().map(|pattern| Matcher {
                shape: Shape { kind, field },
                pattern,
                is_hash,
                searching: OnceLock::new(),
                whole: OnceLock::new(),
            }));
        }
    }
    matchers
});

impl Matcher {
    pub fn searching(&self) -> &Regex {
        self.searching.get_or_init(|| self.pattern.searching())
    }

    pub fn whole(&self) -> &Regex {
        self.whole.get_or_init(|| self.pattern.whole())
    }

    /// Whether the whole of the text is written in this way. Its context is taken on trust.
    pub fn fits(&self, text: &str) -> bool {
        let Pattern {
            context, accepts, ..
        } = self.pattern;
        self.whole().is_match(text) && (context.is_some() || accepts("", text))
    }
}

impl Kind {
    /// The shape of that field's values, or of the kind's id for `None`, if they have one.
    pub fn shape(self, field: Option<&str>) -> Option<Shape> {
        let field = self.field(field)?;
        match field.form {
            Form::Id(_) | Form::Hash => Some(Shape {
                kind: self,
                field: field.name,
            }),
            Form::IdOf(kind) => kind.shape(None),
            Form::Plain => None,
        }
    }

    /// Whether the whole text is a well-formed id of this kind.
    pub fn is_id(self, text: &str) -> bool {
        self.shape(None).is_some_and(|shape| shape.fits(text))
    }
}

impl Shape {
    /// Whether the whole of `text` has this shape.
    pub fn fits(self, text: &str) -> bool {
        self.matcher_of(text).is_some()
    }

    /// A `hash` looks like too many other things to be taken for an id by its shape alone.
    pub fn is_hash(self) -> bool {
        let field = self.kind.field(Some(self.field));
        field.is_some_and(|field| matches!(field.form, Form::Hash))
    }

    /// Whether some of its values, such as bucket names, are ids only by the text around them.
    pub fn needs_context(self) -> bool {
        self.matchers()
            .any(|matcher| matcher.pattern.context.is_some())
    }

    /// Whether the resource would have another id if it were created again under the same name.
    pub fn changes_on_recreation(self, id: &str) -> bool {
        self.matcher_of(id)
            .is_some_and(|matcher| matcher.pattern.recreation == Recreation::Changes)
    }

    /// The `field=` with which a lookup gives ids that are spelled like this one, if it needs one.
    pub fn field_giving(self, id: &str) -> Option<&'static str> {
        let special = self
            .matcher_of(id)
            .and_then(|matcher| matcher.pattern.given_by);
        let is_default = self.kind.shape(None) == Some(self);
        special.or((!is_default).then_some(self.field))
    }

    /// The resource's name, if the id reveals it. Two ids without one may well have different names.
    pub fn name_in(self, id: &str) -> Option<&str> {
        Some(self.parts(id)?.name("name")?.as_str())
    }

    /// The account and region that the id states.
    pub fn origin(self, id: &str) -> Origin {
        // This is asked several times for each id, and a regional ARN needs no expression.
        if let Some(arn) = Arn::parse(id)
            && let (Ok(account), Ok(region)) = (arn.account.parse(), arn.region.parse())
        {
            return Origin {
                account: Some(account),
                region: Some(region),
            };
        }
        let parts = self.parts(id);
        let part = |group| Some(parts.as_ref()?.name(group)?.as_str());
        Origin {
            account: part("account").and_then(|account| account.parse().ok()),
            region: part("region").and_then(Region::from_host_label),
        }
    }

    fn parts(self, id: &str) -> Option<Captures<'_>> {
        let whole = self.matcher_of(id)?.whole();
        let has_groups = whole.captures_len() > 1;
        has_groups.then(|| whole.captures(id))?
    }

    fn matcher_of(self, id: &str) -> Option<&'static Matcher> {
        self.matchers().find(|matcher| matcher.fits(id))
    }

    fn matchers(self) -> impl Iterator<Item = &'static Matcher> {
        MATCHERS.iter().filter(move |matcher| matcher.shape == self)
    }
}

/// An id in lower case, as far as case means nothing in it. Two ids are the same if this is.
pub fn fold_case(id: &str) -> String {
    /// The services that take a resource's name in any case.
    const IGNORING_CASE: [&str; 3] = ["elasticache", "iam", "rds"];
    let folded_bytes = match Arn::parse(id) {
        Some(arn) if IGNORING_CASE.contains(&arn.service) => id.len(),
        Some(_) => 0,
        // A host name is the same in any case, but the path after it is not.
        None => {
            let host = id.find("://").map_or(0, |scheme| scheme + "://".len());
            id[host..].find('/').map_or(id.len(), |path| host + path)
        }
    };
    let (folded, rest) = id.split_at(folded_bytes);
    folded.to_ascii_lowercase() + rest
}
