//! The pages, as a client without scripts sees them. `peers::browser` drives a real browser.

use arnsync_sandbox::{API_TOKEN, Response, Server};
use serde_json::{Value, json};

use crate::harness::*;

fn submit(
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

fn attribute(page: &str, before: &str) -> String {
    let value = page
        .split_once(before)
        .unwrap_or_else(|| panic!("no {before} in {page}"))
        .1
        .split('"')
        .next()
        .unwrap();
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

fn pages(world: &World) -> [String; 5] {
    [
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
    let extended = cookie.replacen("=1", "=9", 1);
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
fn set_up_creates_a_private_app_stores_it_and_closes() {
    let stage = Stage::new("").without_app();
    let mut server = stage.start();
    let link = server.logged("link").unwrap();
    let token = link.split_once("token=").unwrap().1;
    let get = |server: &Server, path: &str| server.send("GET", path, &[], "");
    assert_eq!(
        [
            "/setup",
            "/setup?token=wrong",
            "/setup/callback?code=1&state=",
            "/",
            "/healthz",
            &link[server.url.len()..]
        ]
        .map(|path| get(&server, path).status),
        [403, 403, 403, 503, 200, 200]
    );

    let answer = |roles: &str| {
        submit(
            &server,
            "/setup",
            &[],
            &[
                ("token", token),
                ("organisation", "acme"),
                ("public_url", &server.url),
                ("repositories", "acme/*\r\n"),
                ("roles", roles),
            ],
        )
    };
    assert_has(&answer("admin").text, &["Name each role by its ARN"]);
    let confirm = answer(&role(STAGING)).text;
    let form = url::form_urlencoded::Serializer::new(String::new())
        .append_pair(
            "manifest",
            &attribute(&confirm, "name=\"manifest\" value=\""),
        )
        .finish();
    let github = server
        .browser
        .send(
            "POST",
            &attribute(&confirm, "method=\"post\" action=\""),
            &[],
            form,
        )
        .text;
    let [code, state] =
        ["code", "state"].map(|name| attribute(&github, &format!("name={name} value=\"")));
    let done = get(
        &server,
        &format!("/setup/callback?code={code}&state={state}"),
    )
    .text;
    let api_token = done
        .split_once("class=\"id\">")
        .unwrap()
        .1
        .split('<')
        .next()
        .unwrap()
        .to_owned();

    let manifest = stage.sandbox.github.manifest().unwrap();
    assert_eq!(manifest["public"], false);
    assert_eq!(
        manifest["default_permissions"],
        json!({
            "checks": "write",
            "contents": "write",
            "merge_queues": "read",
            "metadata": "read",
            "pull_requests": "write",
        })
    );
    arnsync_sandbox::wait_for("the first pull request", || stage.repo.open_pulls().pop());
    assert_eq!(get(&server, &link[server.url.len()..]).status, 404);
    let file = stage.data.path().join("setup.json");
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777,
        0o600
    );
    assert!(!server.log().contains(&api_token));

    server.kill();
    let server = stage.start();
    stage
        .repo
        .commit("main", "Add api", [(API_TEMPLATE, template("web"))]);
    server.settle();
    assert_eq!(
        (
            stage.repo.changed_files(1).len(),
            server.call(&api_token, "/api/v1/runs", &Value::Null).status
        ),
        (2, 200)
    );
}

#[test]
fn version_1_of_the_set_up_file_is_read() {
    let stage = Stage::new("").without_app();
    let github = &stage.sandbox.github;
    let stored = json!({
        "version": 1,
        "appId": github.app_id(),
        "privateKey": github.private_key(),
        "webhookSecret": null,
        "apiToken": "a",
        "publicUrl": "https://arnsync.example.com",
        "grants": [
            {"repositories": ["acme/*"], "roles": ["*"], "ownerId": github.owner_id("acme")},
        ],
    });
    std::fs::write(stage.data.path().join("setup.json"), stored.to_string()).unwrap();
    assert!(stage.serve().is_current(BRANCH));
}
