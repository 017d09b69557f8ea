//! Where a file's comments stand. It goes line by line, so templates and files that do not parse have them too.

use std::ops::Range;

use crate::base::repo_path::RepoPath;
use crate::base::text;

/// How one family of formats writes comments.
struct Syntax {
    /// These start a comment at the start of a line, or after white space.
    anywhere: &'static [&'static str],
    /// These start a comment only where nothing but white space precedes them.
    line_start: &'static [&'static str],
    /// The opening and closing signs of comments that may span lines.
    blocks: &'static [(&'static str, &'static str)],
}

const HASH: Syntax = Syntax {
    anywhere: &["#"],
    // Values often embed a file of another format.
    line_start: &["//"],
    blocks: &[],
};
const C_LIKE: Syntax = Syntax {
    anywhere: &["#", "//"],
    line_start: &[],
    blocks: &[("/*", "*/")],
};
const PROPERTIES: Syntax = Syntax {
    anywhere: &[],
    line_start: &["#", "!"],
    blocks: &[],
};
const INI: Syntax = Syntax {
    anywhere: &["#"],
    line_start: &[";", "//"],
    blocks: &[],
};
const MARKUP: Syntax = Syntax {
    anywhere: &[],
    line_start: &[],
    blocks: &[("<!--", "-->")],
};
const SQL: Syntax = Syntax {
    anywhere: &["--"],
    line_start: &[],
    blocks: &[("/*", "*/")],
};

const GO_BLOCKS: &[(&str, &str)] = &[("{{/*", "*/"), ("{{- /*", "*/")];
const TERA_BLOCKS: &[(&str, &str)] = &[("{#", "#}")];

/// The bytes of each comment, in order.
pub fn find(path: &RepoPath, text: &str) -> Vec<Range<usize>> {
    let (name, template_blocks) = match path.file_name().rsplit_once('.') {
        Some((output, "tera")) => (output, TERA_BLOCKS),
        Some((output, "gotmpl" | "tmpl" | "tpl")) => (output, GO_BLOCKS),
        // Helm's templates end in `.yaml`.
        _ => (path.file_name(), GO_BLOCKS),
    };
    let syntax = match name.rsplit('.').next().unwrap_or_default() {
        "tf" | "tfvars" | "hcl" | "json" | "jsonc" | "json5" | "jsonnet" | "libsonnet" | "cue"
        | "js" | "mjs" | "ts" | "go" | "java" | "groovy" | "kt" | "rs" | "Jenkinsfile" => &C_LIKE,
        "properties" => &PROPERTIES,
        "ini" | "cfg" | "conf" => &INI,
        "xml" | "html" | "md" => &MARKUP,
        "sql" => &SQL,
        _ => &HASH,
    };
    let mut comments = Vec::new();
    let mut at = text.len() - text::without_bom(text).len();
    while at < text.len() {
        let line_end = text[at..].find('\n').map_or(text.len(), |end| at + end);
        at = scan_line(text, at..line_end, syntax, template_blocks, &mut comments);
    }
    comments
}

/// Adds the comments that start in a line, and returns where to go on.
fn scan_line(
    text: &str,
    line: Range<usize>,
    syntax: &Syntax,
    template_blocks: &[(&str, &str)],
    comments: &mut Vec<Range<usize>>,
) -> usize {
    let first = line.end - text[line.clone()].trim_start().len();
    let mut at = first;
    while let Some(skipped) = text.as_bytes()[at..line.end]
        .iter()
        .position(may_start_something)
    {
        at += skipped;
        let rest = &text[at..line.end];
        let before = &text[line.start..at];
        let starts_with = |signs: &[&str]| signs.iter().any(|sign| rest.starts_with(sign));
        let starts_a_word = at == first || before.ends_with(char::is_whitespace);
        if starts_a_word && starts_with(syntax.anywhere)
            || at == first && starts_with(syntax.line_start)
        {
            comments.push(at..line.end);
            break;
        }
        // In `path/*.json` the sign belongs to a glob.
        let own_blocks = syntax
            .blocks
            .iter()
            .filter(|(open, _)| starts_a_word || *open != "/*");
        let mut blocks = own_blocks.chain(template_blocks);
        if let Some((open, close)) = blocks.find(|(open, _)| rest.starts_with(open)) {
            let inside = at + open.len();
            let end = text[inside..]
                .find(close)
                .map_or(text.len(), |end| inside + end + close.len());
            comments.push(at..end);
            if end > line.end {
                return end;
            }
            at = end;
            continue;
        }
        // YAML doubles a single quote inside a string, which reads here as two strings in a row.
        let may_open_quote =
            starts_a_word || before.ends_with(['[', '{', '(', ',', ':', '=', '\'']);
        let quoted = may_open_quote.then(|| quoted_length(rest)).flatten();
        at += quoted.unwrap_or(1);
    }
    line.end + 1
}

/// Whether any comment or quoted string starts with this byte.
fn may_start_something(byte: &u8) -> bool {
    matches!(
        byte,
        b'#' | b'/' | b'!' | b';' | b'<' | b'-' | b'{' | b'"' | b'\''
    )
}

/// The length of the quoted string that `rest` starts with. One that is not closed takes all of `rest`.
fn quoted_length(rest: &str) -> Option<usize> {
    let mut bytes = rest.bytes().enumerate();
    let (_, quote) = bytes
        .next()
        .filter(|(_, first)| matches!(first, b'"' | b'\''))?;
    while let Some((at, byte)) = bytes.next() {
        if byte == quote {
            return Some(at + 1);
        }
        if byte == b'\\' && quote == b'"' {
            bytes.next();
        }
    }
    Some(rest.len())
}
