//! "Who uses this?": the server's index of ids in the API, the dashboard, the metrics and `arnsync status`.

use arnsync_sandbox::{API_TOKEN, Fault, Server, Service};
use serde_json::{Value, json};
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{SqlSafeStr, SqlitePool};

use crate::dashboard::sign_in;
use crate::harness::*;

const SERVICE: &str = "environments/staging/service.json";
const SETTINGS: &str = "environments/staging/.env";
const FOREIGN: &str =
    "arn:aws:elasticloadbalancing:eu-central-1:987650000001:targetgroup/theirs/5f1c0e7a9b3d2468";

fn encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

/// Each `file:line` that the API finds for the text.
fn places(server: &Server, text: &str) -> Vec<String> {
    let page = server.api(&format!("/ids?q={}", encoded(text)));
    let items = page["items"].as_array().unwrap().iter();
    items
        .map(|item| format!("{}:{}", item["file"].as_str().unwrap(), item["line"]))
        .collect()
}

/// A page as a signed-in person reads it, without its tags.
fn page_text(server: &Server, path: &str) -> String {
    let cookie = sign_in(server, API_TOKEN);
    let response = server.send("GET", path, &[("cookie", &cookie)], "");
    assert_eq!(response.status, 200, "{}", response.text);
    let text = regex::Regex::new("<[^>]*>")
        .unwrap()
        .replace_all(&response.text, "");
    text.replace("&#x2F;", "/").replace("&#39;", "'")
}

fn environment_page(world: &World) -> String {
    page_text(
        &world.server,
        &format!("/environments/{}/staging", world.repo.id()),
    )
}

fn status(server: &Server, arguments: &[&str]) -> Outcome {
    let mut command = arnsync();
    command
        .env("ARNSYNC_API_TOKEN", API_TOKEN)
        .env("ARNSYNC_SERVER", &server.url);
    Outcome::of(command.arg("status").args(arguments))
}

/// Beside the template for `web`, two files use the security group `edge`. One also has `api`'s ARN, and
/// the other an ARN of another account.
fn with_pasted_ids() -> World {
    let world = World::in_sync("");
    let group = world.staging.security_group("edge").id();
    let api = world.staging.target_group("api").id();
    world.push([
        (
            SERVICE,
            format!("{{\n  \"group\": \"{group}\",\n  \"arn\": \"{api}\"\n}}\n"),
        ),
        (SETTINGS, format!("GROUP={group}\nTHEIRS={FOREIGN}\n")),
    ]);
    world.refresh();
    world
}

#[test]
fn an_id_is_found_by_its_text_name_file_template_or_lookup() {
    let world = with_pasted_ids();
    let find = |text: &str| places(&world.server, text);
    let settings = world.repo.file("main", SETTINGS).unwrap();
    let group = settings.split(['=', '\n']).nth(1).unwrap().to_owned();
    let users = [format!("{SETTINGS}:1"), format!("{SERVICE}:2")];
    let as_arn = format!("arn:aws:ec2:{REGION}:{STAGING}:security-group/{group}");
    for text in [
        &group,
        &format!(" {} ", group.to_uppercase()),
        &as_arn,
        "EDGE",
        "{{ securityGroup \"edge\" }}",
    ] {
        assert_eq!(find(text), users, "{text}");
    }
    for text in [
        "web.yaml.gotmpl",
        "targetGroup web",
        "arn: {{ targetGroup \"web\" | quote }}",
        "{{- targetGroup `web` -}}",
        "targetGroup: {{ targetGroup(name=\"web\") }}",
        "arn: x # arnsync: targetGroup web",
    ] {
        assert_eq!(find(text), [format!("{WEB}:2")], "{text}");
    }
    assert_eq!(find("service.json").len(), 2);
    for text in [
        "%",
        "w_b",
        "\0",
        "state:live",
        "{{ vpc \"edge\" }}",
        "{{ targetGroup \"wide\" }}",
    ] {
        assert_eq!(find(text), [""; 0], "{text}");
    }

    let page = page_text(&world.server, &format!("/search?q={group}"));
    assert_has(&page, &[&users[0], &users[1], "Watched"]);
    assert!(!page.contains("may miss"), "{page}");
}

#[test]
fn a_markers_lookup_is_found_as_it_is_written() {
    let stage = Stage::new("");
    let arn = stage.staging.target_group("staging-api").id();
    let line = format!("arn: {arn} # arnsync: targetGroup {{environment}}-api\n");
    stage.repo.commit("main", "Mark", [(API, &line)]);
    let world = stage.serve();
    let page = world.server.api(&format!(
        "/ids?q={}",
        encoded("targetGroup {environment}-api")
    ));
    assert_eq!(page["items"][0]["keptBy"], "marker");
    assert_eq!(page["items"][0]["lookup"], "targetGroup staging-api");
}

#[test]
fn pages_hold_every_id_once_and_bad_questions_are_refused() {
    let world = with_pasted_ids();
    let all = world.server.api("/ids")["items"].take();
    assert_eq!(all.as_array().unwrap().len(), 5);
    let mut paged = Vec::new();
    let mut path = "/ids?limit=2".to_owned();
    loop {
        let page = world.server.api(&path);
        paged.extend(page["items"].as_array().unwrap().clone());
        let Some(next) = page["next"].as_str() else {
            break;
        };
        path = format!("/ids?limit=2&cursor={next}");
    }
    assert_eq!(json!(paged), all);
    let unchecked = world
        .server
        .api("/ids?state=unchecked&repository=acme/gitops&environment=staging");
    assert_eq!(unchecked["items"].as_array().unwrap().len(), 1);
    assert_eq!(unchecked["items"][0]["id"], FOREIGN);

    let long = format!("q={}", "a".repeat(3000));
    for (query, status) in [
        ("cursor=x", 400),
        ("limit=0", 400),
        ("state=gone", 400),
        (&long, 400),
        ("repository=acme/other", 404),
        ("environment=stagin", 404),
    ] {
        let response = world
            .server
            .call(API_TOKEN, &format!("/api/v1/ids?{query}"), &Value::Null);
        assert_eq!(response.status, status, "{query}: {}", response.text);
    }
}

#[test]
fn a_dead_id_has_its_line_and_coverage_has_its_reasons_everywhere() {
    let world = with_pasted_ids();
    let coverage = "1 kept, 3 watched, 1 unchecked";
    assert_has(
        &page_text(&world.server, "/"),
        &["In sync where checked", coverage],
    );
    status(&world.server, &[]).exits(0).says(&[
        "In sync where checked",
        coverage,
        "another account",
    ]);

    let api = world.staging.target_group("api");
    let dead = api.id();
    let successor = api.recreate();
    world.refresh();
    let place = format!("{SERVICE}:3");
    let facts = [coverage, "another account", &place, &dead, &successor];
    assert_has(&environment_page(&world), &facts);
    let run = &world.server.api("/runs")["items"][0]["id"];
    assert_has(&page_text(&world.server, &format!("/runs/{run}")), &facts);
    assert_has(&page_text(&world.server, "/search?state=dead"), &[&place]);
    assert_eq!(places(&world.server, &successor), [place.as_str()]);

    let printed = status(&world.server, &[]).exits(1);
    insta::assert_snapshot!("status", crate::output::steady(&printed));
    let printed = status(&world.server, &["--format", "json", "-e", "staging"])
        .exits(1)
        .json();
    assert_eq!(printed["ids"][0]["line"], 3);
    status(&world.server, &["-e", "stagin"])
        .exits(1)
        .says(&["did you mean `staging`?"]);

    for (name, count) in [
        ("ids{state=\"dead\"", 1.0),
        ("ids{state=\"live\"", 3.0),
        ("ids{state=\"notFound\"", 0.0),
        ("id_coverage{coverage=\"kept\"", 1.0),
        ("id_coverage{coverage=\"watched\"", 3.0),
        ("id_coverage{coverage=\"unchecked\"", 1.0),
        ("unexamined_environments", 0.0),
    ] {
        assert_eq!(world.server.metric(name), count, "{name}");
    }
}

/// Each entry of `notSearched`, as `repository environment: reason`.
fn gaps(server: &Server) -> String {
    let page = server.api("/ids?q=nothing-has-this");
    let gaps = page["notSearched"].as_array().unwrap().iter();
    gaps.map(|gap| {
        format!(
            "{} {}: {}\n",
            gap["repository"], gap["environment"], gap["reason"]
        )
        .replace('"', "")
    })
    .collect()
}

#[test]
fn a_search_names_what_it_could_not_search() {
    let world = with_pasted_ids();
    assert_eq!(gaps(&world.server), "");

    let github = &world.sandbox.github;
    github.create_repo("acme/broken", [config("hedaer: 1\n")]);
    github.create_repo("acme/plain", [("README.md", "")]);
    github.create_repo(
        "acme/refused",
        [(
            ".arnsync.yaml",
            CONFIG.replace("role/arnsync", "role/admin"),
        )],
    );
    let mut latin1 =
        format!("GROUP={}\nNAME=", world.staging.security_group("edge").id()).into_bytes();
    latin1.push(0xe9);
    world.repo.commit(
        "main",
        "Latin-1",
        [("environments/staging/old.properties", latin1)],
    );
    world.refresh();
    assert_has(
        &gaps(&world.server),
        &[
            "acme/broken null: the repository cannot be scanned: .arnsync.yaml:5",
            "acme/gitops staging: 1 file could not be searched",
            "acme/plain null: the repository has no .arnsync.yaml",
            "acme/refused staging: no run has read its ids yet",
        ],
    );
    assert_has(&environment_page(&world), &["old.properties"]);
    assert_has(
        &page_text(&world.server, "/search?q=nothing-has-this"),
        &["may miss ids in", "acme/refused / staging"],
    );
    assert_eq!(world.server.metric("unsearched_files"), 1.0);
    assert_eq!(world.server.metric("unexamined_environments"), 1.0);
    status(&world.server, &["--repository", "acme/broken"])
        .exits(1)
        .says(&["cannot be scanned", "hedaer"]);
}

#[test]
fn a_file_that_was_passed_over_is_on_the_environments_page() {
    let world = World::in_sync("");
    let copy = "environments/staging/copy.yaml";
    world.push([(copy, world.repo.file("main", WEB).unwrap())]);
    world.refresh();
    assert_eq!(world.state()["warnings"][0]["file"], copy);
    assert_has(&environment_page(&world), &["not kept up to date", copy]);
}

#[test]
fn after_a_failure_the_old_ids_are_found_and_called_old() {
    let world = with_pasted_ids();
    world
        .sandbox
        .fail("DescribeTargetGroups", Fault::ExpiredToken);
    world.sandbox.fail("AssumeRole", Fault::AccessDenied);
    assert_eq!(world.refresh()["status"], "failed");
    assert_eq!(places(&world.server, "edge").len(), 2);
    assert_has(
        &gaps(&world.server),
        &["staging: its ids are those of an earlier run"],
    );
    assert_has(&environment_page(&world), &["those of an earlier run"]);

    world.sandbox.clear_hooks();
    world.refresh();
    assert_eq!(gaps(&world.server), "");
    world.push([config("hedaer: 1\n")]);
    assert_has(
        &environment_page(&world),
        &["those of an earlier run", "hedaer"],
    );

    world.push([(".arnsync.yaml", CONFIG.replace("staging", "qa"))]);
    assert_eq!(places(&world.server, "edge"), [""; 0]);
}

/// Makes the database that the first release left, with its environment in sync and no job due.
async fn write_released_database(stage: &Stage) {
    let file = stage.data.path().join("arnsync.db");
    let pool = SqlitePool::connect(&format!("sqlite://{}?mode=rwc", file.display()))
        .await
        .unwrap();
    let tables = include_str!("../../migrations/sqlite/20261225000000_start.sql").into_sql_str();
    let migration = Migration::new(
        20261225000000,
        "".into(),
        MigrationType::Simple,
        tables,
        false,
    );
    Migrator::with_migrations(vec![migration])
        .run(&pool)
        .await
        .unwrap();
    for statements in [
        include_str!("../formats/rows-20261225000000.sql"),
        r#"DELETE FROM jobs;
           UPDATE runs SET ended_at = unixepoch() * 1000; -- Or they would be pruned after 30 days.
           UPDATE environments SET status = 'inSync', outcome = '{"status":"inSync","summary":"1 current"}'"#,
    ] {
        sqlx::raw_sql(statements).execute(&pool).await.unwrap();
    }
    pool.close().await;
}

#[test]
fn rows_of_the_first_release_claim_nothing_about_pasted_ids() {
    let stage = Stage::new("");
    tokio::runtime::Runtime::new()
        .unwrap()
        .block_on(write_released_database(&stage));
    // With GitHub away, no new run replaces the rows.
    stage.sandbox.fail(Service::GitHub, Fault::Status(503));
    let server = stage.start();

    assert_eq!(
        gaps(&server),
        "acme/gitops dev: no run has read its ids yet\n"
    );
    assert_has(
        &page_text(&server, "/"),
        &["In sync where checked", "environments not examined: 1"],
    );
    let page = page_text(&server, "/environments/7/dev");
    assert_has(
        &page,
        &[
            "In sync where checked",
            "no run has read its ids",
            "vpc main",
        ],
    );
    assert!(!page.contains("No ids were found"), "{page}");
    assert_has(
        &page_text(&server, "/search?q=vpc-0123abcd"),
        &["may miss ids in", "a.yaml"],
    );
    assert_has(
        &page_text(&server, "/runs/1"),
        &["not examined", "AWS no longer has vpc-0123abcd"],
    );
    status(&server, &[])
        .exits(0)
        .says(&["In sync where checked", "not examined"]);
    assert_eq!(server.metric("unexamined_environments"), 1.0);
}
