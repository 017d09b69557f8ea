//! Certificates that are about to expire, and names that will not come back.

use arnsync_sandbox::{Region, Resource};
use jiff::{SignedDuration, Timestamp};

use crate::harness::*;

const VALUES: &str = "environments/staging/values.yaml";
const DOMAIN: &str = "shop.example.com";

/// Issues a further certificate for the domain.
fn certificate(aws: &Region, days_left: i64) -> Resource {
    let time = Timestamp::now() + SignedDuration::from_hours(24 * days_left);
    let certificate = aws.certificate(DOMAIN);
    certificate.expires(&time.to_string())
}

#[test]
fn a_certificate_that_is_about_to_expire_is_reported_in_any_file() {
    let project = Project::new();
    let [near, far] = [2, 32].map(|days| certificate(&project.staging, days).id());
    project.write("environments/staging/.env", format!("A={near}\nB={far}\n"));
    let warning = [".env:1", "expires on 20"];
    let renewal = format!("{far} has its names");
    let plan = project
        .run(&["plan"])
        .exits(0)
        .says(&warning)
        .says(&[&renewal, "1 expiring certificate"]);
    let ids = project.run(&["ids"]).exits(0).says(&warning);
    let check = project
        .run(&["check"])
        .exits(0)
        .says(&warning)
        .says(&["[certificate-expiring]"]);
    for outcome in [plan, ids, check] {
        assert!(!outcome.text().contains(".env:2"), "{outcome:?}");
    }
}

#[test]
fn pick_latest_and_links_move_to_the_renewal_only_near_expiry() {
    for (days_left, moves) in [(2, true), (29, true), (32, false)] {
        let project = Project::new();
        let [old, _, new] =
            [days_left, 100, 200].map(|days| certificate(&project.staging, days).id());
        let marked = |arn: &str| {
            format!(
                "a: {arn} # arnsync: certificate {DOMAIN} pick=latest\nb: {old} # arnsync: certificate {DOMAIN}\n"
            )
        };
        project.write(VALUES, marked(&old));
        project.write("environments/staging/.env", format!("A={old}\n"));
        let links =
            format!("version: 1\nlinks:\n  - lookup: certificate {DOMAIN}\n    id: {old}\n");
        project.write(".arnsync/staging.yaml", links);
        project.run(&["render"]).exits(0);
        let expected = if moves { &new } else { &old };
        assert_eq!(project.read(VALUES), marked(expected));
        assert_eq!(
            project.read("environments/staging/.env"),
            format!("A={expected}\n")
        );
        project.run(&["plan"]).exits(0);
    }
}

#[test]
fn a_later_certificate_that_lacks_a_name_or_is_not_issued_is_no_renewal() {
    let project = Project::new();
    let with_both_names =
        |days| certificate(&project.staging, days).alternative_name("pay.example.com");
    let old = with_both_names(2).id();
    certificate(&project.staging, 300);
    let new = with_both_names(200).state("PENDING_VALIDATION");
    project.write(
        VALUES,
        format!("a: {old} # arnsync: certificate {DOMAIN} pick=latest\n"),
    );
    project.run(&["plan"]).exits(0).says(&["expires on"]);
    new.state("ISSUED");
    project
        .run(&["plan"])
        .exits(2)
        .says(&[&format!("+a: {}", new.id())]);
}

#[test]
fn the_server_warns_until_the_renewal_is_merged() {
    let world = World::in_sync("");
    let old = certificate(&world.staging, 2).id();
    world.push([(
        VALUES,
        format!("a: {old} # arnsync: certificate {DOMAIN} pick=latest\n"),
    )]);
    let check = world.check("main", "arnsync/staging");
    assert_has(
        &format!("{check:?}"),
        &["neutral", "A certificate expires soon", &old],
    );
    world.assert_quiet();

    let new = certificate(&world.staging, 200).id();
    world.refresh();
    assert_has(&world.repo.file(BRANCH, VALUES).unwrap(), &[&new]);
    world.merge(world.pull().number);
    assert!(!world.state().to_string().contains("expir"));
}

#[test]
fn a_generated_name_that_has_gone_is_told_its_successor_and_a_prefix() {
    let project = Project::new();
    let name = |counter: u8| format!("chkout2026122514501202620000000{counter}");
    project.write(
        VALUES,
        format!("a: '' # arnsync: targetGroup {} field=port\n", name(1)),
    );
    let advice = |pieces: &[&str]| {
        let plan = project.run(&["plan"]).exits(3).says(pieces);
        plan.says(&[
            "will not come back",
            "`targetGroup prefix=chkout field=port`",
        ]);
    };
    advice(&["once there is one"]);
    project.staging.target_group(&name(2));
    advice(&[&format!("`{}` has taken its place", name(2))]);
    project.staging.target_group(&name(3));
    advice(&[&name(2), &name(3), "tells them apart"]);
}

#[test]
fn a_star_is_explained_unless_it_is_part_of_a_domain() {
    let project = Project::new();
    project.staging.target_group("web1");
    for (lookup, advice) in [
        (
            "targetGroup web*",
            "no wildcards, so `*` matches only itself; write `targetGroup prefix=web`",
        ),
        ("targetGroup prefix=web*", "write `targetGroup prefix=web`"),
        ("targetGroup *-web", "give the whole name"),
        ("targetGroup tag:app=web*", "give the tag's whole value"),
        ("certificate *.example.com", "once the certificate is there"),
    ] {
        project.write(VALUES, format!("a: '' # arnsync: {lookup}\n"));
        project.run(&["plan"]).exits(3).says(&[advice]);
    }
}
