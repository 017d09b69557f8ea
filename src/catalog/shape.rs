//! Finds ids in text by their shape.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::kind::{Form, Kind};
use crate::base::text;

/// The look of one field of one kind: an id, a host name or a `hash`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shape {
    pub kind: Kind,
    pub field: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub shape: Shape,
    pub text: &'a str,
    pub range: Range<usize>,
}

struct Patterns {
    any: Regex,
    whole: Vec<(Shape, Regex)>,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let fields =
        Kind::all().flat_map(|kind| kind.spec().fields.iter().map(move |field| (kind, field)));
    let patterns: Vec<(Shape, &str)> = fields
        .filter_map(|(kind, field)| match field.form {
            Form::Pattern(pattern) => Some((
                Shape {
                    kind,
                    field: field.name,
                },
                pattern,
            )),
            _ => None,
        })
        .collect();
    let compile = |pattern: String| Regex::new(&pattern).expect("the table's patterns are valid");
    // Host names go first: one may start like an id.
    let mut order: Vec<_> = patterns.iter().collect();
    order.sort_by_key(|(shape, _)| shape.field != "dnsName");
    let alternatives: Vec<&str> = order.into_iter().map(|(_, pattern)| *pattern).collect();
    Patterns {
        any: compile(format!(r"(?-u:\b)(?:{})(?-u:\b)", alternatives.join("|"))),
        whole: patterns
            .iter()
            .map(|(shape, pattern)| (*shape, compile(format!("^(?:{pattern})$"))))
            .collect(),
    }
});

impl Kind {
    /// The shape of that field's values, if they have one.
    pub fn shape(self, field: Option<&str>) -> Option<Shape> {
        let field = self.field(field)?;
        match field.form {
            Form::Pattern(_) => Some(Shape {
                kind: self,
                field: field.name,
            }),
            Form::IdOf(kind) => kind.shape(None),
            Form::Shapeless => None,
        }
    }
}

impl Shape {
    /// The shape that the whole of `text` has.
    pub fn of(text: &str) -> Option<Shape> {
        PATTERNS
            .whole
            .iter()
            .find(|(_, whole)| whole.is_match(text))
            .map(|(shape, _)| *shape)
    }

    pub fn fits(self, text: &str) -> bool {
        Self::of(text) == Some(self)
    }

    /// A `hash` looks like too many other things to be taken for an id by its shape alone.
    pub fn is_hash(self) -> bool {
        self.field == "hash"
    }
}

/// Every shaped token of a text, with a boundary at both ends, in order.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    PATTERNS.any.find_iter(text).filter_map(|found| {
        let shape = Shape::of(found.as_str())?;
        // `my-sg-12345678` is a name, while `web-h1234567` is where a hash belongs.
        let before = text[..found.start()].strip_suffix('-');
        let in_a_name = !shape.is_hash()
            && before.is_some_and(|before| before.ends_with(char::is_alphanumeric));
        (!in_a_name).then(|| Token {
            shape,
            text: found.as_str(),
            range: found.range(),
        })
    })
}

/// The `hash` field. It stands in the names of live objects, so it can never change.
pub fn arn_hash(arn: &str) -> String {
    format!("h{}", &text::sha256_hex(arn)[..7])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_need_a_boundary_at_both_ends() {
        let text = "sg-0123abcd,my-sg-0123abcd vpc-0123456789abcdef01 web-h0123abc -subnet-0123abcd \
                    http://db-01.elb.eu-west-1.amazonaws.com:80/ com.amazonaws.vpce.eu-west-1.vpce-svc-0123abcd";
        let found: Vec<_> = tokens(text)
            .map(|token| (token.shape.field, token.text))
            .collect();
        assert_eq!(
            found,
            [
                ("id", "sg-0123abcd"),
                ("hash", "h0123abc"),
                ("id", "subnet-0123abcd"),
                ("dnsName", "db-01.elb.eu-west-1.amazonaws.com"),
                (
                    "serviceName",
                    "com.amazonaws.vpce.eu-west-1.vpce-svc-0123abcd"
                ),
            ]
        );
    }

    #[test]
    fn the_hash_never_changes() {
        // `printf abc | sha256sum` starts with ba7816b.
        assert_eq!(arn_hash("abc"), "hba7816b");
    }
}
