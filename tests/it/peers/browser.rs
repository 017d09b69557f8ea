//! Set-up and the dashboard in headless Chromium.

use arnsync_sandbox::wait_for;
use serde_json::json;

use super::chromium::{Chromium, ENTER};
use crate::harness::*;

#[test]
#[ignore = "needs chromium and chromedriver"]
fn from_set_up_to_a_repaired_dead_id() {
    let stage = Stage::new(AND_PRODUCTION).without_app();
    stage.repo.commit(
        "main",
        "A typo",
        [("environments/production/web.yaml.gotmpl", template("wbe"))],
    );
    stage.production.target_group("web");
    let server = stage.start();
    let browser = Chromium::start();

    browser.post("/url", json!({"url": server.logged("link")}));
    browser.keys("[name=organisation]", "acme");
    browser.keys("[name=repositories]", "acme/*");
    browser.keys("[name=roles]", "arn:aws:iam::*:role/arnsync");
    browser.inspect("setup-1", "Set up arnsync");
    browser.click("#continue");
    browser.inspect("setup-2", "Create arnsync-acme on GitHub");
    browser.click("main button");
    browser.click("body > form button");
    browser.inspect("setup-3", "The App is ready");
    let token = browser.value("document.getElementById('api-token').innerText");
    browser.click("a.button");
    browser.inspect("sign-in", "API token");
    browser.keys(
        "[name=token]",
        &format!("{}{ENTER}", token.as_str().unwrap()),
    );

    // From here on the overview changes with no reload.
    browser.sees("#1");
    stage.repo.merge(1);
    server.settle();
    let dead = stage.web.id();
    stage.web.delete();
    stage
        .repo
        .commit("main", "Touch", [("environments/staging/notes.txt", "")]);
    let group = stage.staging.security_group("edge").id();
    let theirs = "arn:aws:elasticloadbalancing:eu-central-1:987650000001:targetgroup/partner/5f1c0e7a9b3d2468";
    let pasted = format!("GROUP={group}\nOLD_GROUP=sg-0f55e44d33c22b11a\nPARTNER={theirs}\n");
    stage.repo.commit(
        "main",
        "Paste",
        [("environments/staging/apps/checkout/.env", pasted)],
    );
    browser.sees("1 not found");
    browser.inspect("overview", "1 dead id");

    browser.click("nav a[href='/search']");
    browser.inspect("ids", "apps/checkout/.env:2");

    browser.keys("body", "/");
    assert_eq!(browser.value("document.activeElement.id"), "search");
    browser.keys("#search", &format!("{dead}{ENTER}"));
    browser.inspect("search", WEB);
    browser.keys("h2 a", ENTER);
    browser.sees("AWS no longer has");

    // With the retries out of the way, only the button can bring the repair.
    stage.web.recreate();
    wait_for("the retry", || stage.repo.open_pulls().pop());
    server.settle();
    let new = stage.web.recreate();
    browser.keys("#refresh", ENTER);
    browser.inspect("environment", &new);
    assert!(stage.is_current(BRANCH));

    browser.click("a[href^='/runs/']");
    browser.inspect("run", "Read AWS and render");
    browser.click("nav a[href='/runs']");
    browser.inspect("runs", "Opened a pull request");
    browser.click("nav a[href='/rules']");
    browser.inspect("rules", "tgb-schema");
    let errors = browser.post("/se/log", json!({"type": "browser"}));
    assert!(
        errors
            .as_array()
            .unwrap()
            .iter()
            .all(|error| error["message"].as_str().unwrap().contains("favicon")),
        "{errors:#}"
    );

    browser.click(".brand");
    browser.click(".leave button");
    browser.sees("API token");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_fleet_is_listed_worst_first_with_its_coverage() {
    let world = World::in_sync("");
    world.production.target_group("web");
    let github = &world.sandbox.github;
    let theirs = "arn:aws:elasticloadbalancing:eu-central-1:987650000001:targetgroup/partner/5f1c0e7a9b3d2468";
    for (name, services) in [("payments", 12), ("identity", 5), ("search", 8)] {
        let mut files = vec![(".arnsync.yaml".to_owned(), config(AND_PRODUCTION).1)];
        for (environment, region) in [
            ("staging", &world.staging),
            ("production", &world.production),
        ] {
            for service in 0..services {
                let service = format!("{name}-{service}");
                let arn = region.target_group(&service).id();
                let group = region.security_group(&service).id();
                let folder = format!("environments/{environment}/{service}");
                files.push((
                    format!("{folder}/values.yaml"),
                    format!("arn: {arn} # arnsync: targetGroup {service}\n"),
                ));
                files.push((format!("{folder}/.env"), format!("GROUP={group}\n")));
            }
        }
        if name == "search" {
            files.push((
                "environments/production/partner.env".to_owned(),
                format!("ARN={theirs}\n"),
            ));
        }
        github.create_repo(&format!("acme/{name}"), files);
    }
    world.settle();
    world.production.target_group("payments-3").recreate();
    world
        .server
        .dispatch(&json!({"repository": "acme/payments"}));
    world.push([(API_TEMPLATE, template("web"))]);

    let browser = Chromium::start();
    browser.post("/url", json!({"url": world.server.url}));
    browser.keys(
        "[name=token]",
        &format!("{}{ENTER}", arnsync_sandbox::API_TOKEN),
    );
    browser.inspect("fleet", "51 kept, 50 watched, 1 unchecked");
    let first = browser.value("document.querySelector('tbody tr').innerText");
    assert_has(
        first.as_str().unwrap(),
        &["Dead id", "acme/payments", "12 kept, 12 watched"],
    );

    browser.click("tbody tr a");
    browser.inspect("fleet-environment", "payments-3/values.yaml:1");
    browser.keys("#search", &format!("nothing-has-this{ENTER}"));
    browser.inspect("search-empty", "No id that was searched matches");
}
