//! Every function, selector and field, in Go templates, Tera and markers, and the traps in AWS's answers.

mod accounts;
pub mod conformance;
mod policies;
mod traps;

use arnsync_sandbox::{Call, Phase};
use aws_lc_rs::digest::{SHA256, digest};

use crate::harness::*;

/// A function and its arguments, parted by `|`.
fn go(lookup: &str) -> String {
    let (function, arguments) = lookup.split_once('|').unwrap();
    let call = arguments
        .split('|')
        .fold(function.to_owned(), |call, word| format!("{call} {word:?}"));
    if is_plural(lookup) {
        format!("{{{{ join ({call}) \",\" }}}}")
    } else {
        format!("{{{{ {call} }}}}")
    }
}

fn tera(lookup: &str) -> String {
    let (function, arguments) = lookup.split_once('|').unwrap();
    let mut named = Vec::new();
    let mut tags = Vec::new();
    for argument in arguments.split('|') {
        let (word, value) = argument.split_once('=').unwrap_or(("name", argument));
        match word.strip_prefix("tag:") {
            Some(key) => tags.push(format!("{key:?}: {value:?}")),
            None => named.push(format!("{word}={value:?}")),
        }
    }
    named.extend((!tags.is_empty()).then(|| format!("tags={{{}}}", tags.join(", "))));
    let join = if is_plural(lookup) {
        " | join(sep=\",\")"
    } else {
        ""
    };
    format!("{{{{ {function}({}){join} }}}}", named.join(", "))
}

fn marker(lookup: &str) -> String {
    let (function, arguments) = lookup.split_once('|').unwrap();
    let start = format!("# arnsync: {function}");
    arguments
        .split('|')
        .fold(start, |marker, word| format!("{marker} {word:?}"))
}

fn is_plural(lookup: &str) -> bool {
    ["subnets|", "securityGroups|", "targetGroups|"]
        .iter()
        .any(|plural| lookup.starts_with(plural))
}

pub fn in_both_engines<'a>(
    project: &Project,
    lookups: impl Iterator<Item = &'a str>,
) -> Vec<Rendition> {
    let templates: Vec<_> = lookups
        .flat_map(|it| [(GO, go(it)), (TERA, tera(it))])
        .collect();
    project.render_all(&templates)
}

/// Each lookup gives its value, in all three spellings.
#[track_caller]
pub fn assert_answers(project: &Project, cases: &[(&str, &str)]) {
    let marked = "environments/staging/marked.yaml";
    let line = |number, value, lookup| format!("v{number}: \"{value}\" {}\n", marker(lookup));
    let numbered = || cases.iter().enumerate();
    project.write(
        marked,
        String::from_iter(numbered().map(|(n, case)| line(n, "", case.0))),
    );

    let rendered = in_both_engines(project, cases.iter().map(|case| case.0));
    let marked_text = project.read(marked);
    for ((number, (lookup, value)), written) in numbered().zip(marked_text.split_inclusive('\n')) {
        rendered[2 * number..][..2]
            .iter()
            .for_each(|rendition| rendition.gives(value));
        assert_eq!(written, line(number, value, lookup));
    }
    project.run(&["plan"]).exits(0);
    std::fs::remove_file(project.path(marked)).unwrap();
}

/// Each lookup leaves its file in this state, with these words.
#[track_caller]
pub fn assert_misses(project: &Project, state: &str, cases: &[(&str, &str)]) {
    let rendered = in_both_engines(project, cases.iter().map(|case| case.0));
    for (pair, (_, words)) in rendered.chunks(2).zip(cases) {
        pair.iter()
            .for_each(|rendition| rendition.is(state, &[":1: ", words]));
    }
}

pub fn hash(arn: &str) -> String {
    format!("h{}", &hex::encode(digest(&SHA256, arn.as_bytes()))[..7])
}

#[test]
fn every_function_gives_every_field() {
    let project = Project::new();
    let aws = &project.staging;
    let vpc = aws.vpc("main vpc").cidr("10.1.0.0/16");
    let group = aws
        .target_group("web")
        .port(5432)
        .protocol("TCP")
        .target_type("instance")
        .ip_address_type("ipv6");
    let balancer = aws
        .application_load_balancer("Shop")
        .scheme("internet-facing");
    let service = aws.endpoint_service("db");
    let subnet = aws.subnet("a").zone("eu-central-1c").cidr("10.1.2.0/24");
    let security = aws.security_group("web").tag("Name", "réseau & <web>");
    let certificate = aws
        .certificate("example.com")
        .expires("2030-01-31T00:00:00Z");
    let acl = aws.web_acl("public");
    aws.parameter("/shop/colour", "bleu foncé");
    assert_answers(
        &project,
        &[
            ("targetGroup|web", &group.id()),
            ("targetGroup|web|field=arn", &group.id()),
            ("targetGroup|web|field=name", "web"),
            ("targetGroup|web|field=port", "5432"),
            ("targetGroup|web|field=protocol", "TCP"),
            ("targetGroup|web|field=targetType", "instance"),
            ("targetGroup|web|field=ipAddressType", "ipv6"),
            ("targetGroup|web|field=vpcId", &vpc.id()),
            ("targetGroup|web|field=hash", &hash(&group.id())),
            ("vpc|main vpc", &vpc.id()),
            ("vpc|main vpc|field=cidr", "10.1.0.0/16"),
            ("loadBalancer|Shop", &balancer.id()),
            ("loadBalancer|Shop|field=name", "Shop"),
            ("loadBalancer|Shop|field=dnsName", &balancer.dns_name()),
            ("loadBalancer|Shop|field=zoneId", "Z2SANDBOXZONE"),
            ("loadBalancer|Shop|field=scheme", "internet-facing"),
            ("loadBalancer|Shop|field=type", "application"),
            ("loadBalancer|Shop|field=vpcId", &vpc.id()),
            ("endpointService|db", &service.service_name()),
            ("endpointService|db|field=id", &service.id()),
            ("subnet|a", &subnet.id()),
            ("subnet|a|field=zone", "eu-central-1c"),
            ("subnets|a|field=cidr", "10.1.2.0/24"),
            ("securityGroup|web", &security.id()),
            ("securityGroup|réseau & <web>", &security.id()),
            ("securityGroups|réseau & <web>|field=name", "web"),
            ("certificate|example.com", &certificate.id()),
            (
                "certificate|example.com|field=expires",
                "2030-01-31T00:00:00Z",
            ),
            ("webAcl|public", &acl.id()),
            (
                "webAcl|public|field=id",
                acl.id().rsplit('/').next().unwrap(),
            ),
            ("parameter|/shop/colour", "bleu foncé"),
            ("parameter|/shop/colour:1", "bleu foncé"),
        ],
    );
}

#[test]
fn every_kind_is_found_by_its_tags_on_the_last_page() {
    use arnsync_sandbox::Kind::*;
    let project = Project::new();
    project
        .sandbox
        .aws
        .configure(|settings| settings.page_size = Some(1));
    let kinds = [
        (TargetGroup, "targetGroup"),
        (LoadBalancer, "loadBalancer"),
        (Vpc, "vpc"),
        (Subnet, "subnet"),
        (SecurityGroup, "securityGroup"),
        (EndpointService, "endpointService|field=id"),
        (Certificate, "certificate"),
        (WebAcl, "webAcl"),
    ];
    let cases = kinds.map(|(kind, function)| {
        let tagged = |name| {
            project
                .staging
                .create(kind, name)
                .tag("k8s.aws/stack", "db/a=b")
        };
        tagged("other").tag("empty", "not quite");
        (
            format!("{function}|tag:k8s.aws/stack=db/a=b|tag:empty="),
            tagged("wanted").tag("empty", "").id(),
        )
    });
    assert_answers(
        &project,
        &cases
            .each_ref()
            .map(|(lookup, id)| (lookup.as_str(), id.as_str())),
    );
}

#[test]
fn selectors_narrow_and_plurals_keep_their_order() {
    let project = Project::new();
    let aws = &project.staging;
    let main = aws.vpc("main");
    let other = aws.vpc("other");
    let [b, a] = ["b", "a"].map(|zone| aws.subnet("private").zone(&format!("{REGION}{zone}")).id());
    let elsewhere = aws.subnet("private").vpc(&other);
    let mut groups = [&main, &other].map(|vpc| aws.security_group("web").vpc(vpc).id());
    let in_other = groups[1].clone();
    groups.sort();
    let nlb = aws.load_balancer("nlb").vpc(&other);
    aws.target_group("blue").tag("app", "web");
    let green = aws
        .target_group("green")
        .tag("app", "web")
        .vpc(&other)
        .attach(&nlb);
    aws.endpoint_service("db");
    let service = aws.endpoint_service("db").attach(&nlb);
    let odd = aws.vpc("a=b*");
    let virginia = project.sandbox.aws.region(STAGING, "us-east-1").vpc("main");
    assert_answers(
        &project,
        &[
            ("subnets|private|vpc=main|count=2", &format!("{a},{b}")),
            ("subnet|vpc=other", &elsewhere.id()),
            (&format!("subnet|{a}|field=zone"), "eu-central-1a"),
            (&format!("vpc|{}|field=cidr", main.id()), "10.0.0.0/16"),
            ("securityGroups|web", &groups.join(",")),
            (&format!("securityGroup|web|vpc={}", other.id()), &in_other),
            ("loadBalancer|vpc=other", &nlb.id()),
            ("targetGroup|tag:app=web|vpc=other", &green.id()),
            ("targetGroup|tag:app=web|pick=attached", &green.id()),
            ("targetGroup|loadBalancer=nlb", &green.id()),
            (
                "endpointService|db|loadBalancer=nlb",
                &service.service_name(),
            ),
            ("vpc|name=a=b*", &odd.id()),
            ("vpc|main|region=us-east-1", &virginia.id()),
            ("vpc|main", &main.id()),
        ],
    );
}

#[test]
fn certificates_prefer_the_closest_name_and_hide_nowhere() {
    let project = Project::new();
    let aws = &project.staging;
    let wildcard = aws.certificate("*.example.com");
    let shop = aws
        .certificate("shop.example.com")
        .key_type("EC_prime256v1");
    let many = aws
        .certificate("example.org")
        .alternative_name("shop.example.com")
        .alternative_name("api.example.com");
    aws.certificate("new.example.com")
        .state("PENDING_VALIDATION");
    let late = aws
        .certificate("twice.test")
        .key_type("RSA_4096")
        .expires("2031-01-01T00:00:00Z");
    aws.certificate("twice.test")
        .expires("2030-01-01T00:00:00Z");
    assert_answers(
        &project,
        &[
            ("certificate|Shop.Example.com", &shop.id()),
            ("certificate|api.example.com", &many.id()),
            ("certificate|www.example.com", &wildcard.id()),
            ("certificate|new.example.com", &wildcard.id()),
            ("certificate|twice.test|pick=latest", &late.id()),
        ],
    );
    let uncovered = ["certificate|example.com", "certificate|a.b.example.com"];
    assert_misses(
        &project,
        "waiting",
        &uncovered.map(|lookup| (lookup, "nothing matches")),
    );
    assert_misses(
        &project,
        "failed",
        &[("certificate|twice.test", "add `pick=latest`")],
    );
}

#[test]
fn a_certificate_that_the_list_hides_is_not_called_dead() {
    let project = Project::new();
    let certificate = project.staging.certificate("example.com");
    project.write(
        "environments/staging/a.yaml.gotmpl",
        "arn: {{ certificate `example.com` }}\n",
    );
    project.run(&["render"]).exits(0);
    certificate.hidden();
    let plan = project.run(&["plan"]).text();
    assert!(!plan.contains("dead id"), "{plan}");
    certificate.delete();
    project.run(&["plan"]).exits(3).says(&["1 dead id"]);
}

#[test]
fn what_is_absent_or_not_ready_waits() {
    let project = Project::new();
    let aws = &project.staging;
    aws.target_group("web");
    aws.load_balancer("new").state("provisioning");
    aws.load_balancer("broken").state("failed");
    aws.endpoint_service("old").state("Deleting");
    aws.certificate("example.com").state("EXPIRED");
    aws.vpc("new").state("pending");
    aws.subnet("only");
    project.production.target_group("elsewhere");
    assert_misses(
        &project,
        "waiting",
        &[
            ("targetGroup|Web", "did you mean `web`?"),
            ("targetGroup|w*", "nothing matches"),
            (
                "targetGroup|elsewhere",
                "in account 111111111111, eu-central-1",
            ),
            ("targetGroup|web|tag:team=shop", "nothing matches"),
            ("targetGroup|web|vpc=gone", "`vpc gone`"),
            ("targetGroup|web|loadBalancer=new", "nothing matches"),
            ("loadBalancer|new", "is provisioning"),
            ("loadBalancer|broken", "is failed"),
            ("endpointService|old", "is deleting"),
            ("certificate|example.com", "is expired"),
            ("vpc|new", "is pending"),
            ("subnets|only|count=2", "matches only 1 subnet"),
            ("securityGroups|none", "nothing matches"),
            ("webAcl|none", "nothing matches"),
            ("parameter|/none", "nothing matches"),
        ],
    );
}

#[test]
fn ties_secrets_and_mistakes_fail() {
    let project = Project::new();
    let aws = &project.staging;
    let mut twins = [aws.vpc("twin").id(), aws.vpc("twin").id()];
    twins.sort();
    for name in ["blue", "green"] {
        aws.target_group(name).tag("app", "web");
        aws.subnet("private");
    }
    aws.target_group("function").target_type("lambda");
    aws.parameter("/password", "hunter2").secure();
    assert_misses(
        &project,
        "failed",
        &[
            ("vpc|twin", &twins.join(", ")),
            ("subnets|vpc=twin", "matches 2 VPCs"),
            ("subnets|private|count=1", "matches 2 subnets"),
            ("targetGroup|tag:app=web", "add `pick=attached`"),
            (
                "targetGroup|tag:app=web|pick=attached",
                "matches 2 target groups",
            ),
            ("targetGroup|function|field=port", "has no `port`"),
            ("targetGroup|blue|field=prot", "did you mean `port`?"),
            ("targetGroup|blue|vcp=main", "no selector `vcp`"),
            ("targetGroup|blue|region=localhost/", "not an AWS region"),
            ("parameter|/password", "is a SecureString"),
        ],
    );
    let decrypts = |call: &Call| call.request.contains("WithDecryption\":true");
    assert_eq!(project.sandbox.calls().count(decrypts), 0);
}

#[test]
fn tags_come_twenty_at_a_time_and_only_when_they_are_asked_for() {
    let project = Project::new();
    let groups = Vec::from_iter((0..41).map(|n| {
        project
            .staging
            .target_group(&format!("g{n}"))
            .tag("n", &n.to_string())
    }));
    project.staging.load_balancer("nlb");
    project.render_go(["{{ targetGroup `g1` }}"]);
    assert_eq!(project.sandbox.reset_calls().count("DescribeTags"), 0);

    let [last, ..] = project.render_go([
        "{{ targetGroup `tag:n=40` }}",
        "{{ targetGroup `tag:n=0` }}",
        "{{ loadBalancer `nlb` }}",
    ]);
    last.gives(&groups[40].id());
    let calls = project.sandbox.calls();
    assert_eq!(
        [
            calls.count("DescribeTargetGroups"),
            calls.count("DescribeTags")
        ],
        [1, 3]
    );
}

#[test]
fn a_resource_deleted_between_its_listing_and_its_tags_is_left_out() {
    use arnsync_sandbox::Kind::*;
    for (kind, function, action) in [
        (TargetGroup, "targetGroup", "DescribeTags"),
        (LoadBalancer, "loadBalancer", "DescribeTags"),
        (Certificate, "certificate", "ListTagsForCertificate"),
        (WebAcl, "webAcl", "ListTagsForResource"),
    ] {
        let project = Project::new();
        let [gone, kept] =
            ["gone", "kept"].map(|name| project.staging.create(kind, name).tag("app", "web"));
        project
            .sandbox
            .on_next(Phase::Before, action, move |_| gone.delete());
        let [found] = project.render_go([&go(&format!("{function}|tag:app=web"))]);
        found.gives(&kept.id());
    }
}

#[test]
fn a_resource_that_appears_late_is_found_by_the_second_read() {
    let project = Project::new();
    let aws = project.staging.clone();
    project
        .sandbox
        .on_next(Phase::After, "DescribeTargetGroups", move |_| {
            drop(aws.target_group("web"))
        });
    let [late] = project.render_go(["{{ targetGroup `web` }}"]);
    late.gives(&project.staging.target_group("web").id());
}

#[test]
fn a_denied_read_fails_only_the_lookups_that_need_it() {
    let project = Project::new();
    let web = project.staging.target_group("web").tag("app", "web");
    project
        .sandbox
        .aws
        .role(&role(STAGING))
        .deny("DescribeTags")
        .deny("DescribeVpcs");
    let [by_name, by_tag, vpc] = project.render_go([
        "{{ targetGroup `web` }}",
        "{{ targetGroup `tag:app=web` }}",
        "{{ vpc `main` }}",
    ]);
    by_name.gives(&web.id());
    by_tag.is("failed", &["elasticloadbalancing:DescribeTags"]);
    vpc.is("failed", &["ec2:DescribeVpcs"]);
}

#[test]
fn parameters_come_ten_at_a_time_and_can_feed_another_lookup() {
    let project = Project::new();
    let green = project.staging.target_group("green");
    for number in 0..11 {
        project
            .staging
            .parameter(&format!("/live/{number}"), "green");
    }
    let [chained] = project
        .render_go(["{{ range 11 }}{{ targetGroup (parameter (print `/live/` .)) }}{{ end }}"]);
    chained.gives(&green.id().repeat(11));
    assert_eq!(project.sandbox.calls().count("GetParameters"), 2);
}

#[test]
fn a_lookup_that_is_fed_by_a_miss_is_not_reported_as_a_miss_of_its_own() {
    let project = Project::new();
    project.staging.subnet("a");
    let [fed] = project.render_go([
        "{{ subnets (print `vpc=` (targetGroup `gone` `field=vpcId`)) }}\n{{ vpc `also gone` }}",
    ]);
    fed.is("waiting", &["targetGroup gone", "also gone"]);
    assert_eq!(fed.problems.lines().count(), 2, "{}", fed.problems);
}

#[test]
fn other_partitions_work_and_notice_a_recreation() {
    for (partition, region) in [
        ("aws-cn", "cn-north-1"),
        ("aws-us-gov", "us-gov-west-1"),
        ("aws-eusc", "eusc-de-east-1"),
    ] {
        let project = Project::new();
        let config = CONFIG
            .replace(REGION, region)
            .replace("arn:aws:", &format!("arn:{partition}:"));
        project.write(".arnsync.yaml", config);
        project
            .sandbox
            .aws
            .role(&format!("arn:{partition}:iam::{STAGING}:role/arnsync"));
        let aws = project.sandbox.aws.region(STAGING, region);
        let group = aws.target_group("web");
        let service = aws.endpoint_service("db");
        assert_answers(
            &project,
            &[
                ("targetGroup|web", &group.id()),
                ("endpointService|db", &service.service_name()),
            ],
        );
        group.recreate();
        service.recreate();
        project
            .run(&["plan"])
            .exits(2)
            .says(&["recreated", "4 dead ids"]);
    }
}
