//! `docs/rules.md`, compiled in, so that a finding can always point at its rule.

use crate::config::Rule;

pub const PAGE: &str = include_str!("../../docs/rules.md");

/// Where the source is published: `repository` in Cargo.toml. Without one, only a server has the page.
const REPOSITORY: &str = env!("CARGO_PKG_REPOSITORY");

/// The path at which a server shows the page.
pub const ROUTE: &str = "/rules";

/// The rule's section of the page, in Markdown, without its heading.
pub fn section(rule: Rule) -> &'static str {
    let (_, rest) = PAGE
        .split_once(&format!("\n### {rule}\n"))
        .unwrap_or_default();
    rest.split("\n##").next().unwrap_or_default().trim()
}

/// The address of the rule's section, if the page has one. `server` is a server's public URL.
pub fn url(rule: Rule, server: Option<&str>) -> Option<String> {
    match server {
        Some(server) => Some(format!("{}{ROUTE}#{rule}", server.trim_end_matches('/'))),
        None if REPOSITORY.is_empty() => None,
        None => Some(format!("{REPOSITORY}/blob/HEAD/docs/rules.md#{rule}")),
    }
}

/// That address, or else the command that prints the section.
pub fn pointer(rule: Rule, server: Option<&str>) -> String {
    url(rule, server).unwrap_or_else(|| format!("arnsync check --explain {rule}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_page_has_one_section_for_each_rule() {
        let headings: Vec<&str> = PAGE
            .lines()
            .filter_map(|line| line.strip_prefix("### "))
            .collect();
        assert_eq!(headings, Rule::IDS);
        for rule in Rule::ALL {
            assert!(section(*rule).contains("Fix: "), "{rule}");
        }
    }
}
