//! The dashboard in Chromium, as a team uses it.

use arnsync_sandbox::{Server, wait_for};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::chromium::{Chromium, ENTER};
use crate::harness::*;
use crate::sign_in::{SECRET_WORD, two_teams};

fn sign_in(browser: &Chromium, server: &Server, login: &str) {
    browser.open(&format!("{}/sign-in", server.url));
    browser.inspect("sign-in-github", "Sign in with GitHub");
    browser.click("#github");
    browser.keys("[name=login]", &format!("{login}{ENTER}"));
    browser.sees("Environments");
}

fn await_banner(browser: &Chromium, id: &str, is_shown: bool) {
    let expression = format!("!document.getElementById('{id}').hidden");
    wait_for(id, || {
        (browser.value(&expression) == is_shown).then_some(())
    });
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn two_people_sign_in_and_each_sees_only_their_own() {
    let (stage, other, _) = two_teams();
    let world = stage.serve();
    world.merge(1);
    other.merge(1);
    world.settle();
    let browser = Chromium::start();

    for (login, own, foreign) in [
        ("writer", "gitops", SECRET_WORD),
        ("reader", SECRET_WORD, "gitops"),
    ] {
        sign_in(&browser, &world.server, login);
        browser.inspect(login, "1 in all");
        let paths = [
            "/",
            "/repositories",
            "/runs",
            "/search",
            "/search?q=targetgroup",
            "/api/v1/ids",
            "/api/v1/runs",
        ];
        for path in paths {
            browser.open(&format!("{}{path}", world.server.url));
            let page = browser
                .value("document.documentElement.outerHTML")
                .to_string();
            assert!(
                page.contains(own) && !page.contains(foreign),
                "{login} at {path}: {page}"
            );
        }
        browser.open(&format!("{}/repositories", world.server.url));
        browser.inspect(&format!("{login}-repositories"), "Served");
    }

    // Another tab leaves with the one that signs out, also from a page that does not update itself.
    let tabs = [(); 2].map(|()| browser.post("/window/new", json!({"type": "tab"})));
    for tab in &tabs {
        browser.post("/window", json!({"handle": tab["handle"]}));
        browser.open(&format!("{}/search", world.server.url));
        browser.sees(SECRET_WORD);
    }
    browser.click(".leave button");
    browser.sees("Sign in with GitHub");
    browser.post("/window", json!({"handle": tabs[0]["handle"]}));
    browser.sees("Sign in with GitHub");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_page_stays_current_or_says_why_it_does_not() {
    let (stage, ..) = two_teams();
    let long_name = "x".repeat(90);
    stage.repo.rename(&format!("acme/payroll-{long_name}"));
    let file = format!("environments/staging/{long_name}.env");
    stage.repo.commit(
        "main",
        "Paste",
        [(file, format!("ARN={}\n", stage.web.id()))],
    );
    let world = stage.serve();
    world.merge(1);
    let browser = Chromium::start();
    sign_in(&browser, &world.server, "writer");
    browser.inspect("long-overview", "In sync");
    browser.click("tbody tr a");

    browser.keys("#filter", "half a wo");
    let second = world.web.recreate();
    world.refresh();
    browser.sees(&second);
    let typing = browser.value("[document.activeElement.id, document.activeElement.value]");
    assert_eq!(typing, json!(["filter", "half a wo"]));
    browser.inspect("long-environment", "Pull request #2 repairs it.");

    browser.value("document.activeElement.blur()");
    browser.value("getSelection().selectAllChildren(document.querySelector('.facts'))");
    let third = world.web.recreate();
    world.refresh();
    await_banner(&browser, "paused", true);
    assert_has(
        &browser.value("getSelection().toString()").to_string(),
        &[STAGING],
    );
    browser.value("getSelection().removeAllRanges()");
    browser.sees(&third);
    await_banner(&browser, "paused", false);

    browser.click("a.resource");
    browser.inspect("long-resource", "proposed in #2");
    let server = Pid::from_raw(world.server.pid().try_into().unwrap()).unwrap();
    kill_process(server, Signal::STOP).unwrap();
    await_banner(&browser, "offline", true);
    kill_process(server, Signal::CONT).unwrap();
    await_banner(&browser, "offline", false);

    world.push([config("regoin: x\n")]);
    browser.click("h2 a");
    browser.inspect("long-stale", "The repository cannot be read.");
    let runs = world
        .server
        .api(&format!("/runs?repository={}", world.repo.name()));
    let run = format!("/runs/{}", runs["items"][0]["id"]);
    for (path, text) in [
        ("/runs", "Opened"),
        ("/search?q=web", "Lookups in"),
        ("/repositories", "regoin"),
        (run.as_str(), "Stages"),
        ("/?page=x", "page=x"),
    ] {
        browser.open(&format!("{}{path}", world.server.url));
        browser.inspect(&format!("long{}", path.replace(['/', '?', '='], "-")), text);
    }
}
