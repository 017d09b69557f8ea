//! Alerts: when they are sent, what they say, and that they arrive once.

use arnsync_sandbox::{Fault, Inbox, Phase, Service, wait_for};
use aws_lc_rs::hmac;
use serde_json::json;

use crate::harness::*;

const SIGNING_KEY: &str = "sandbox-signing-key";

/// Adds one receiver. `more` continues its entry.
pub fn notifying(stage: Stage, format: &str, more: &str) -> (Stage, Inbox) {
    let inbox = stage.sandbox.inbox();
    let entry = format!("[{{name: on-call, format: {format}, urlVariable: ON_CALL_URL, {more}}}]");
    let stage = stage
        .set("ARNSYNC_NOTIFY", entry)
        .set("ON_CALL_URL", &inbox.url)
        .set("ARNSYNC_NOTIFY_SECRET", SIGNING_KEY)
        .set("ARNSYNC_PUBLIC_URL", "https://arnsync.example.com");
    (stage, inbox)
}

fn in_sync(format: &str, more: &str) -> (World, Inbox) {
    let (stage, inbox) = notifying(Stage::new(""), format, more);
    let world = stage.serve();
    world.merge(1);
    (world, inbox)
}

/// The events so far, once nothing is left to deliver.
fn events(world: &World, inbox: &Inbox) -> Vec<String> {
    world.settle();
    wait_for("the deliveries", || {
        (world.server.metric("queued_alerts") == 0.0).then_some(())
    });
    let alerts = inbox.alerts().into_iter();
    alerts
        .map(|alert| alert.json()["event"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_recreation_sends_one_signed_alert_and_one_recovery() {
    let (mut world, inbox) = in_sync("webhook", "");
    let dead = world.web.id();
    world.web.recreate();
    world.refresh();

    let alert = inbox.alert(0);
    let key = hmac::Key::new(hmac::HMAC_SHA256, SIGNING_KEY.as_bytes());
    let signature = hex::encode(hmac::sign(&key, alert.body.as_bytes()));
    assert_eq!(alert.signature, Some(format!("sha256={signature}")));
    let body = alert.json();
    let id = &body["ids"][0];
    assert_eq!(
        json!([
            body["repository"],
            body["environment"],
            id["id"],
            id["file"],
            id["line"],
            id["repairedBy"]
        ]),
        json!([REPOSITORY, "staging", dead, WEB, 2, 2])
    );
    assert_has(
        body["pullRequest"]["url"].as_str().unwrap(),
        &["/acme/gitops/pull/2"],
    );

    world.refresh();
    assert_eq!(events(&world, &inbox), ["dead"]);
    world.restart();
    world.refresh();
    world.merge(2);
    world.refresh();
    assert_eq!(events(&world, &inbox), ["dead", "recovered"]);
}

#[test]
fn one_more_dead_id_is_news_and_a_read_that_fails_is_no_recovery() {
    let (world, inbox) = in_sync("webhook", "statuses: [dead]");
    let groups = ["edge", "inner"].map(|name| world.staging.security_group(name));
    let pasted = format!("A={}\nB={}\n", groups[0].id(), groups[1].id());
    world.push([("environments/staging/.env", pasted)]);
    for group in &groups {
        group.delete();
        world.refresh();
    }
    assert_eq!(events(&world, &inbox), ["dead", "dead"]);

    for action in ["DescribeSecurityGroups", "DescribeTargetGroups"] {
        let fault = world.sandbox.fail(action, Fault::AccessDenied);
        world.refresh();
        world.sandbox.remove_hook(fault);
    }
    world.dispatch(true);
    assert_eq!(events(&world, &inbox), ["dead", "dead"]);
}

/// Dispatches staging, and makes an attempt fail.
fn refresh_through_an_error(world: &World) -> serde_json::Value {
    // One run asks three times.
    world
        .sandbox
        .fail_next(3, "DescribeTargetGroups", Fault::Status(502));
    let result = world.refresh();
    assert!(
        world
            .server
            .metric("runs_total{kind=\"sync\",outcome=\"error\"")
            > 0.0
    );
    result
}

#[test]
fn a_failure_is_told_with_its_file_but_one_that_passes_is_not() {
    let (world, inbox) = in_sync("webhook", "");
    refresh_through_an_error(&world);
    assert_eq!(events(&world, &inbox), [""; 0]);

    world.push([(WEB_TEMPLATE, "arn: {{ targetGrup }}\n".to_owned())]);
    assert_has(&inbox.alert(0).body, &["web.yaml.gotmpl:1", "targetGrup"]);
    world.push([(WEB_TEMPLATE, template("web"))]);
    assert_eq!(events(&world, &inbox), ["failed", "recovered"]);
}

#[test]
fn an_error_that_passes_is_not_told_while_a_file_waits() {
    let (world, inbox) = in_sync("webhook", "");
    let syncs = || world.server.metric("runs_total{kind=\"sync\"");
    let before = syncs();
    world.push([(API_TEMPLATE, template("api"))]);
    wait_for("several attempts", || {
        (syncs() > before + 3.0).then_some(())
    });
    assert_eq!(refresh_through_an_error(&world)["status"], "waiting");
    assert_eq!(events(&world, &inbox), [""; 0]);
}

#[test]
fn a_receiver_hears_only_what_its_filters_let_through() {
    let (stage, inbox) = notifying(Stage::new(""), "webhook", "");
    let entry = |name: &str, filter: &str| {
        format!(
            "- {{name: {name}, format: webhook, url: '{}', {filter}}}\n",
            inbox.url
        )
    };
    let entries = [
        entry("a", "repositories: [acme/other]"),
        entry("b", "environments: ['prod*']"),
        entry("c", "statuses: [failed]"),
        entry(
            "d",
            "repositories: ['ACME/*'], environments: [staging], statuses: [dead]",
        ),
    ];
    let world = stage.set("ARNSYNC_NOTIFY", entries.concat()).serve();
    world.merge(1);
    world.web.recreate();
    world.refresh();
    assert_eq!(events(&world, &inbox), ["dead"]);
}

#[test]
fn a_receiver_that_is_down_delays_no_run_and_gets_everything_in_order_later() {
    let (world, inbox) = in_sync("webhook", "");
    world.sandbox.fail_next(1, Service::Alerts, Fault::Drop);
    world
        .sandbox
        .fail_next(1, Service::Alerts, Fault::Status(500));
    let gate = world.sandbox.hold_next(Phase::Before, Service::Alerts);
    world.web.recreate();
    world.refresh();
    gate.wait();
    world.merge(2);
    assert_eq!(world.state()["status"], "inSync");
    gate.release();

    assert_eq!(events(&world, &inbox), ["dead", "recovered"]);
    let log = world.server.log_with("cannot deliver an alert");
    assert_has(&log, &["on-call"]);
    assert!(!log.contains("sandbox-inbox-secret"), "{log}");
}

#[test]
fn names_with_markup_or_mentions_stay_text_in_slack() {
    let (world, inbox) = in_sync("slack", "");
    let file = "environments/staging/`<!channel> @here *a|b* &.env";
    world.push([(file, format!("ARN={}\n", world.web.id()))]);
    world.web.recreate();
    world.refresh();

    let text = inbox.alert(0).json()["text"].as_str().unwrap().to_owned();
    assert_has(
        &text,
        &[
            "`staging` in `acme/gitops` has 2 dead ids.",
            "`environments/staging/'&lt;!channel&gt; @here *a|b* &amp;.env`",
            "#L1|line 1>. No pull request repairs it.",
            "/pull/2|#2> repairs it.",
            "<https://arnsync.example.com/environments/",
        ],
    );
    assert!(
        text.split('<').skip(1).all(|link| link.starts_with("http")),
        "{text}"
    );
}

#[test]
fn a_receiver_that_could_get_nothing_is_refused_without_showing_its_address() {
    for (entry, message) in [
        (
            "format: slack, url: 'https://example.com/s3cret', repositories: [gitops]",
            "`owner/name`",
        ),
        ("format: slack", "give either `url` or `urlVariable`"),
        ("format: slack, urlVariable: UNSET_URL", "set UNSET_URL"),
        (
            "format: slack, urlVariable: 'https://example.com/s3cret'",
            "does not name a variable",
        ),
        (
            "format: slack, url: example.com/s3cret",
            "start it with https://",
        ),
        (
            "format: webhook, url: 'https://example.com/s3cret'",
            "set ARNSYNC_NOTIFY_SECRET",
        ),
        ("format: teams, url: 'https://example.com/s3cret'", "slack"),
    ] {
        let stage = Stage::new("").set("ARNSYNC_NOTIFY", format!("[{{name: a, {entry}}}]"));
        let refused = stage.run(&["serve"]).exits(1).says(&[message]);
        assert!(!refused.text().contains("s3cret"), "{}", refused.text());
    }
}

#[test]
fn a_file_that_cannot_be_read_or_a_suspension_is_no_recovery() {
    let (world, inbox) = in_sync("webhook", "");
    let group = world.staging.security_group("edge");
    let file = "environments/staging/.env";
    let text = format!("GROUP={}\n", group.id());
    world.push([(file, text.clone())]);
    group.delete();
    world.refresh();

    let latin_1 = [text.as_bytes(), b"# caf\xe9\n"].concat();
    world
        .repo
        .commit("main", "Save as Latin-1", [(file, latin_1)]);
    world.settle();
    world.push([(file, text)]);
    assert_eq!(events(&world, &inbox), ["dead"]);

    world.sandbox.github.suspend("acme");
    world.settle();
    world.sandbox.github.unsuspend("acme");
    world.settle();
    world.refresh();
    assert_eq!(world.state()["status"], "dead");
    assert!(!events(&world, &inbox).contains(&"recovered".to_owned()));
}

#[test]
fn a_rate_limit_does_not_hold_back_the_news_of_a_dead_id() {
    let (world, inbox) = in_sync("webhook", "");
    world
        .sandbox
        .fail("POST /pulls", Fault::RateLimit { reset_in: 3000 });
    world.web.recreate();
    world
        .repo
        .commit("main", "Touch", [("environments/staging/notes.txt", "")]);
    assert_eq!(inbox.alert(0).json()["event"], "dead");
}

#[test]
fn runs_that_never_end_are_a_failure() {
    let (stage, inbox) = notifying(Stage::new(""), "webhook", "");
    stage.sandbox.fail("DescribeTargetGroups", Fault::Hang);
    let stage = stage.set("ARNSYNC_RUN_TIMEOUT", "2s");
    let server = stage.start();
    assert_has(&inbox.alert(0).body, &["failed", "runTimeout"]);
    assert_eq!(server.api("/environments")["items"][0]["status"], "failed");
}

#[test]
fn an_address_in_the_wrong_place_is_not_shown() {
    for entry in [
        "URL",
        "- URL",
        "[{url:URL}]",
        "- name: a\n  address: URL",
        "[{name: a, url: 'URL}]",
    ] {
        let stage = Stage::new("").set(
            "ARNSYNC_NOTIFY",
            entry.replace("URL", "https://example.com/s3cret"),
        );
        let refused = stage.run(&["serve"]).exits(1).says(&["ARNSYNC_NOTIFY"]);
        assert!(!refused.text().contains("s3cret"), "{}", refused.text());
    }
}
