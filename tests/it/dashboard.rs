//! The pages, as a client without scripts sees them. `peers::browser` drives a real browser.

use arnsync_sandbox::{API_TOKEN, Response, Server};

use crate::harness::*;

pub fn submit(
    server: &Server,
    path: &str,
    headers: &[(&str, &str)],
    fields: &[(&str, &str)],
) -> Response {
    let body = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs(fields)
        .finish();
    server.send(
        "POST",
        path,
        &[
            headers,
            &[("content-type", "application/x-www-form-urlencoded")],
        ]
        .concat(),
        body,
    )
}

pub fn sign_in(server: &Server, token: &str) -> String {
    let response = submit(server, "/sign-in", &[], &[("token", token)]);
    assert_has(response.header("set-cookie"), &["HttpOnly", "SameSite=Lax"]);
    response
        .header("set-cookie")
        .split(';')
        .next()
        .unwrap()
        .to_owned()
}

pub fn attribute(page: &str, before: &str) -> String {
    let value = page
        .split_once(before)
        .unwrap_or_else(|| panic!("no {before} in {page}"))
        .1
        .split('"')
        .next()
        .unwrap();
    unescape(value)
}

fn unescape(value: &str) -> String {
    [
        ("&quot;", "\""),
        ("&#x2F;", "/"),
        ("&#39;", "'"),
        ("&amp;", "&"),
    ]
    .iter()
    .fold(value.to_owned(), |value, (entity, text)| {
        value.replace(entity, text)
    })
}

/// A page as a person reads it: without its tags, and with single spaces.
pub fn readable(page: &str) -> String {
    let blocks = regex::Regex::new("</?(td|dt|dd|div|p|h[12]|li|pre|small|tr)( [^>]*)?>").unwrap();
    let tags = regex::Regex::new("<[^>]*>").unwrap();
    let text = unescape(&tags.replace_all(&blocks.replace_all(page, " "), ""));
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Someone who has signed in.
pub struct Visitor<'a> {
    pub server: &'a Server,
    pub cookie: String,
}

impl<'a> Visitor<'a> {
    pub fn operator(server: &'a Server) -> Self {
        let cookie = sign_in(server, API_TOKEN);
        Self { server, cookie }
    }

    pub fn get(&self, path: &str) -> Response {
        let headers = [("cookie", self.cookie.as_str())];
        self.server.send("GET", path, &headers, "")
    }

    #[track_caller]
    pub fn reads(&self, path: &str) -> String {
        let response = self.get(path);
        assert_eq!(response.status, 200, "{path}: {}", response.text);
        readable(&response.text)
    }

    /// Sends one of the dashboard's forms.
    pub fn press(&self, path: &str, fields: &[(&str, &str)]) -> Response {
        let token = attribute(&self.get("/").text, "name=\"form_token\" value=\"");
        let fields = [fields, &[("form_token", &token)]].concat();
        submit(self.server, path, &[("cookie", &self.cookie)], &fields)
    }
}

fn pages(world: &World) -> [String; 7] {
    [
        "/resource?id=%22%3E%3Cscript%3Ealert".into(),
        "/repositories".into(),
        "/".into(),
        format!("/environments/{}/staging", world.repo.id()),
        "/runs".into(),
        "/runs/1".into(),
        "/search?q=script".into(),
    ]
}

#[test]
fn no_page_is_shown_without_signing_in() {
    let world = World::proposed("");
    let cookie = sign_in(&world.server, API_TOKEN);
    let extended = format!("{cookie}0");
    for path in pages(&world) {
        for cookie in ["", "arnsync_session=1.2.3", &extended] {
            let response = world.server.send("GET", &path, &[("cookie", cookie)], "");
            assert_eq!(
                (response.status, response.text.as_str()),
                (303, ""),
                "{path}"
            );
        }
        assert_eq!(
            world
                .server
                .send("GET", &path, &[("cookie", &cookie)], "")
                .status,
            200,
            "{path}"
        );
    }
    assert_eq!(
        submit(&world.server, "/sign-in", &[], &[("token", "wrong")]).status,
        401
    );
    for (next, location) in [
        ("/runs?before=3", "/runs?before=3"),
        ("//example.com", "/"),
        ("/\\example.com", "/"),
        ("https://example.com", "/"),
    ] {
        assert_eq!(
            submit(
                &world.server,
                "/sign-in",
                &[],
                &[("token", API_TOKEN), ("next", next)]
            )
            .header("location"),
            location
        );
    }
    assert_has(
        &world.server.send("GET", "/rules", &[], "").text,
        &["<h3 id=\"tgb-schema\">"],
    );
}

#[test]
fn refresh_works_only_from_our_own_form() {
    let world = World::in_sync("");
    let cookie = sign_in(&world.server, API_TOKEN);
    let token = attribute(
        &world
            .server
            .send("GET", "/", &[("cookie", &cookie)], "")
            .text,
        "name=\"form_token\" value=\"",
    );
    world.web.recreate();
    let press = |cookie: &str, site: &str, token: &str| {
        let fields = [
            ("form_token", token),
            ("repository", &world.repo.id().to_string()),
            ("environment", "staging"),
        ];
        let status = submit(
            &world.server,
            "/refresh",
            &[("cookie", cookie), ("sec-fetch-site", site)],
            &fields,
        )
        .status;
        world.settle();
        (status, world.repo.open_pulls().len())
    };
    let another_session = sign_in(&world.server, API_TOKEN);
    assert_eq!(
        [
            press(&cookie, "same-origin", ""),
            press(&cookie, "cross-site", &token),
            press(&another_session, "same-origin", &token)
        ],
        [(403, 0); 3]
    );
    assert_eq!(press(&cookie, "same-origin", &token), (303, 1));
}

#[test]
fn markup_in_names_stays_text_on_every_page() {
    const MARKUP: &str = "\"><script>alert(1)<";
    let stage = Stage::new("");
    stage.web.tag("team", MARKUP);
    let files = [
        (
            format!("environments/staging/{MARKUP}.yaml.gotmpl"),
            format!("# {MARKUP}\na: {{{{ targetGroup `tag:team={MARKUP}` }}}}\n"),
        ),
        (
            API_TEMPLATE.to_owned(),
            format!("a: {{{{ vpc `name={MARKUP}` }}}}\n"),
        ),
    ];
    stage.repo.commit("main", "Markup", files);
    stage.sandbox.github.create_repo(
        "acme/broken",
        [(".arnsync.yaml", format!("'{MARKUP}': 1\n"))],
    );
    let world = stage.serve();
    let cookie = sign_in(&world.server, API_TOKEN);
    let typed = url::form_urlencoded::byte_serialize(MARKUP.as_bytes()).collect::<String>();
    for path in pages(&world)
        .into_iter()
        .filter(|path| path != "/runs")
        .chain([format!("/search?q={typed}"), format!("/?filter={typed}")])
    {
        let response = world.server.send("GET", &path, &[("cookie", &cookie)], "");
        assert!(
            response.text.contains("&lt;script&gt;alert") && !response.text.contains("<script>"),
            "{path}: {}",
            response.text
        );
        assert_has(
            response.header("content-security-policy"),
            &["script-src 'self'"],
        );
    }
}

#[test]
fn a_search_leads_from_a_name_or_a_dead_id_to_its_files() {
    let world = World::in_sync("");
    let old = world.web.id();
    world.web.recreate();
    world.refresh();
    let cookie = sign_in(&world.server, API_TOKEN);
    let finds = |text: &str| {
        world
            .server
            .send(
                "GET",
                &format!("/search?q={text}"),
                &[("cookie", &cookie)],
                "",
            )
            .text
            .contains("web.yaml")
    };
    assert_eq!(
        [
            &old,
            &world.web.id(),
            "targetgroup+WEB",
            "%25",
            "w_b",
            "%00"
        ]
        .map(finds),
        [true, true, true, false, false, false]
    );
}

#[test]
fn a_sign_in_over_plain_http_says_why_it_cannot_be_kept() {
    let stage = Stage::new("").set("ARNSYNC_PUBLIC_URL", "https://arnsync.example.com");
    let server = stage.start();
    let from = |origin: &str| {
        let headers = [("origin", origin)];
        submit(&server, "/sign-in", &headers, &[("token", API_TOKEN)])
    };
    let plain = from("http://arnsync.example.com");
    assert_eq!((plain.status, plain.header("set-cookie")), (400, ""));
    assert_has(
        &readable(&plain.text),
        &["plain HTTP", "Sign in at https://arnsync.example.com"],
    );
    let secure = from("https://arnsync.example.com");
    assert_has(secure.header("set-cookie"), &["; Secure"]);

    // A forwarded port is the way in while the address does not work.
    let forwarded = from("http://localhost:8080");
    assert_eq!(forwarded.status, 303);
    assert!(!forwarded.header("set-cookie").contains("Secure"));
}
