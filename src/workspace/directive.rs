//! The comments that turn a rule off or down for one line.

use crate::base::text;
use crate::config::{Rule, RuleSetting};

pub(super) const IGNORE: &str = "arnsync-ignore:";

const DIRECTIVES: [(&str, RuleSetting); 2] = [
    (IGNORE, RuleSetting::Off),
    ("arnsync-warn:", RuleSetting::Warning),
];

/// The line before its comment. A `#` in quotes counts too, since a directive may stand in embedded text.
fn code(line: &str) -> &str {
    let start = line.match_indices(['#', '/']).map(|(at, _)| at).find(|at| {
        let sign = ["#", "//", "/*"]
            .iter()
            .any(|sign| line[*at..].starts_with(sign));
        sign && (*at == 0 || line[..*at].ends_with([' ', '\t']))
    });
    &line[..start.unwrap_or(line.len())]
}

/// What comments say about one rule.
#[derive(Clone, PartialEq, Eq)]
pub enum Directive {
    Absent,
    Set(RuleSetting),
    /// A comment nearly names the rule.
    Misspelled {
        fix: String,
    },
}

/// Reads the comments on a line, counted from 1, and just above it.
pub fn at(lines: &[&str], line: usize, rule: Rule) -> Directive {
    let own = line.checked_sub(1).and_then(|row| lines.get(row));
    // A comment inside a block would become part of its value, so one on the block's header counts.
    let above = line.checked_sub(2).and_then(|row| lines.get(row));
    let above = above.filter(|above| {
        let code = code(above).trim().trim_end_matches(['-', '+']);
        code.is_empty() || code.ends_with(['|', '>'])
    });
    let mut slip = None;
    for text in own.into_iter().chain(above) {
        let comment = &text[code(text).len()..];
        for (directive, setting) in DIRECTIVES {
            let Some((_, rest)) = comment.split_once(directive) else {
                continue;
            };
            // A reason may follow the last id.
            for id in rest
                .split(',')
                .filter_map(|part| part.split_whitespace().next())
            {
                match Rule::named(id) {
                    Some(named) if named == rule => return Directive::Set(setting),
                    None if text::near(id, [rule.id()]).len() == 1 => slip = Some(id),
                    _ => {}
                }
            }
        }
    }
    slip.map_or(Directive::Absent, |id| Directive::Misspelled {
        fix: format!("the comment says `{id}`, but the rule is `{rule}`"),
    })
}
