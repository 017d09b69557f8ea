//! The page of rules that findings link to. It is the manual's, so it needs no sign-in.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::json;

use super::html::{PageResponse, render};
use super::session::Session;
use crate::check::manual;

pub async fn page(session: Result<Session, PageResponse>) -> Result<PageResponse, PageResponse> {
    let anchored = manual::PAGE
        .lines()
        .map(|line| match line.strip_prefix("### ") {
            Some(rule) => format!("{line} {{#{rule}}}\n"),
            None => format!("{line}\n"),
        });
    let markdown: String = anchored.collect();
    // The manual's other pages are not served, so a link to one becomes its text.
    let mut elsewhere = false;
    let events = Parser::new_ext(
        &markdown,
        Options::ENABLE_TABLES | Options::ENABLE_HEADING_ATTRIBUTES,
    )
    .filter(|event| match event {
        Event::Start(Tag::Link { dest_url, .. }) => {
            elsewhere = dest_url.contains(".md") && !dest_url.starts_with("http");
            !elsewhere
        }
        Event::End(TagEnd::Link) => !elsewhere,
        _ => true,
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    let variables = json!({"manual": html});
    match session {
        Ok(session) => session.render("rules.html", variables),
        Err(_) => render("rules.html", variables),
    }
}
