//! gomplate's `path` and `filepath`, as on Unix. They work on text and never touch a disk.

use super::row::{Outcome, Row};
use crate::render::error::fail;
use crate::render::go::value::Value;

pub const TABLE: &[Row] = &[
    ("path.Base filepath.Base", "PATH", |_, a| {
        Ok(base(&a[0].text()).into())
    }),
    ("path.Clean filepath.Clean", "PATH", |_, a| {
        Ok(clean(&a[0].text()).into())
    }),
    ("path.Dir filepath.Dir", "PATH", |_, a| {
        Ok(clean(split(&a[0].text())[0]).into())
    }),
    ("path.Ext filepath.Ext", "PATH", |_, a| {
        let path = a[0].text();
        let [_, name] = split(&path);
        Ok(name.rfind('.').map_or("", |dot| &name[dot..]).into())
    }),
    ("path.IsAbs filepath.IsAbs", "PATH", |_, a| {
        Ok(a[0].text().starts_with('/').into())
    }),
    ("path.Join filepath.Join", "[PART...]", |_, a| {
        let parts: Vec<_> = a
            .iter()
            .map(Value::text)
            .filter(|part| !part.is_empty())
            .collect();
        Ok(if parts.is_empty() {
            "".into()
        } else {
            clean(&parts.join("/")).into()
        })
    }),
    ("path.Match filepath.Match", "PATTERN PATH", |_, a| {
        // Go has neither `**` nor `{a,b}`.
        let mut pattern: Vec<char> = a[0]
            .text()
            .replace('{', "[{]")
            .replace('}', "[}]")
            .chars()
            .collect();
        pattern.dedup_by(|a, b| (*a, *b) == ('*', '*'));
        match globset::GlobBuilder::new(&String::from_iter(pattern))
            .literal_separator(true)
            .build()
        {
            Ok(glob) => Ok(glob.compile_matcher().is_match(&*a[1].text()).into()),
            Err(error) => fail!("{error}"),
        }
    }),
    ("path.Split filepath.Split", "PATH", |_, a| {
        Ok(Value::list(split(&a[0].text())))
    }),
    ("filepath.Rel", "BASE PATH", |_, a| {
        relative(&clean(&a[0].text()), &clean(&a[1].text()))
    }),
    ("filepath.FromSlash filepath.ToSlash", "PATH", |_, a| {
        Ok(a[0].text().into())
    }),
    ("filepath.VolumeName", "PATH", |_, _| Ok("".into())),
];

pub fn split(path: &str) -> [&str; 2] {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
        .into()
}

fn base(path: &str) -> &str {
    match split(path.trim_end_matches('/')) {
        _ if path.is_empty() => ".",
        [_, ""] => "/",
        [_, name] => name,
    }
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}

pub fn clean(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut kept = Vec::new();
    for part in parts(path) {
        match (part, kept.last()) {
            ("..", None) if root == "/" => {}
            ("..", Some(&last)) if last != ".." => drop(kept.pop()),
            _ => kept.push(part),
        }
    }
    if kept.is_empty() && root.is_empty() {
        ".".to_owned()
    } else {
        format!("{root}{}", kept.join("/"))
    }
}

fn relative(base: &str, path: &str) -> Outcome {
    let shared = parts(base)
        .zip(parts(path))
        .take_while(|(a, b)| a == b)
        .count();
    if base.starts_with('/') != path.starts_with('/') || parts(base).nth(shared) == Some("..") {
        fail!("`{path}` cannot be made relative to `{base}`");
    }
    let steps: Vec<_> = parts(base)
        .skip(shared)
        .map(|_| "..")
        .chain(parts(path).skip(shared))
        .collect();
    Ok(clean(&steps.join("/")).into())
}
