//! A new operator's first day in Chromium: from a fresh server to the first repair.

use arnsync_sandbox::{DeliveryMode, Fault, Server, wait_for};
use serde_json::json;

use super::chromium::{Chromium, ENTER};
use crate::harness::*;

#[derive(Clone, Copy, PartialEq)]
enum Webhooks {
    Arrive,
    CannotArrive,
}

/// Goes through set-up, with a few wrong turns. Gives the API token.
fn set_up(browser: &Chromium, stage: &Stage, server: &Server, webhooks: Webhooks) -> String {
    browser.open(&server.logged("link").unwrap());
    browser.keys("[name=organisation]", "acme");
    browser.keys("[name=repositories]", "acme/shop.git");
    browser.keys("[name=roles]", "arn:aws:iam::11111111111:role/arnsync");
    browser.click(match webhooks {
        Webhooks::Arrive => "[name=onboard]",
        Webhooks::CannotArrive => "[name=no_webhooks]",
    });
    browser.click("#continue");
    browser.inspect("setup-faults", "Write all 12 digits");
    browser.value("document.querySelectorAll('textarea').forEach(field => field.value = '')");
    browser.keys("[name=repositories]", "acme/shop");
    browser.keys("[name=roles]", "arn:aws:iam::{account}:role/arnsync");
    browser.click("#continue");
    browser.sees("Create arnsync-acme on GitHub");
    browser.click("#back");
    browser.inspect("setup-again", "Did you already create the App");
    browser.click("#continue");
    browser.sees("Create arnsync-acme on GitHub");
    browser.click("main button");
    browser.sees("Create GitHub App");
    browser.post("/back", json!({}));
    browser.post("/refresh", json!({}));
    browser.inspect("setup-confirm", "Create arnsync-acme on GitHub");

    let conversion = "POST /app-manifests/{code}/conversions";
    stage.sandbox.fail_next(1, conversion, Fault::Status(502));
    browser.click("main button");
    browser.click("body > form button");
    browser.inspect("setup-unstored", "has not stored it");
    browser.click("main button");
    browser.sees("The App is ready");
    browser.post("/refresh", json!({}));
    browser.inspect("setup-done", "The App is ready");
    let token = browser.value("document.getElementById('api-token').innerText");
    token.as_str().unwrap().to_owned()
}

fn first_day(webhooks: Webhooks) {
    let stage = Stage::new("").without_app();
    let github = &stage.sandbox.github;
    let pasted = |arn: String| format!("targetGroupARN: {arn}\n");
    let in_production = stage.production.target_group("web").id();
    let files = [
        (WEB, pasted(stage.web.id())),
        ("environments/production/web.yaml", pasted(in_production)),
    ];
    let shop = github.create_repo("acme/shop", files);
    let role = stage.sandbox.aws.role(&role(PRODUCTION)).trusting(false);
    github.uninstall("acme");
    if webhooks == Webhooks::CannotArrive {
        github.webhooks.set_mode(DeliveryMode::Drop);
    }
    let server = stage.start();
    let browser = Chromium::start();
    let token = set_up(&browser, &stage, &server, webhooks);
    let has_hook = github.manifest().unwrap()["hook_attributes"].is_object();
    assert_eq!(has_hook, webhooks == Webhooks::Arrive);

    browser.click("a.button");
    browser.keys("[name=token]", &format!("{token}{ENTER}"));
    browser.inspect("no-repositories", "Install the App");
    browser.click("#install");
    browser.click("body > form button");
    browser.inspect("repositories", "No configuration");
    browser.sees("No grant");

    if webhooks == Webhooks::CannotArrive {
        server.settle();
        assert!(shop.pulls().is_empty());
        browser.click(&format!("#onboard-{}", shop.id()));
    }
    let onboarding = wait_for("the onboarding pull request", || shop.open_pulls().pop());
    assert_has(&onboarding.body, &["`production` cannot assume"]);
    assert_eq!(
        shop.changed_files(onboarding.number),
        [".arnsync.yaml", ".arnsync/staging.yaml"]
    );
    shop.merge(onboarding.number);
    if webhooks == Webhooks::CannotArrive {
        browser.click("#look");
    }
    browser.inspect("repositories-refused", "does not let this server in");
    role.trusting(true);
    browser.click("#look");
    wait_for("the role to work", || {
        let text = browser.value("document.body.innerText");
        (!text.as_str()?.contains("does not let this server in")).then_some(())
    });

    browser.click(&format!("#environments-{}", shop.id()));
    browser.click(&format!("#row-{}-staging", shop.id()));
    browser.inspect("first-environment", "In sync");
    server.settle();
    let recreated = stage.web.recreate();
    browser.click("#refresh");
    browser.inspect("first-repair", &recreated);
    let repair = wait_for("the repair", || shop.open_pulls().pop());
    browser.sees(&format!("#{}", repair.number));
    shop.merge(repair.number);
    assert_eq!(shop.file("main", WEB), Some(pasted(recreated)));
    if webhooks == Webhooks::CannotArrive {
        browser.click("#refresh");
    }
    wait_for("the environment to be in sync", || {
        let badge = browser.value("document.querySelector('h1 .badge').innerText");
        (badge == "In sync").then_some(())
    });
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn with_webhooks() {
    first_day(Webhooks::Arrive);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn without_webhooks() {
    first_day(Webhooks::CannotArrive);
}
