//! Layouts, each with the environments that a person would write.

use super::*;
use crate::base::patterns::Patterns;

/// Each word is a file. `=1` gives it a certificate of account 1, `=1us` one in another region, `=sg` an id
/// without an account, `=ecr` an image, `=s3` a bucket, and `=eks` the clusters of `dev` and `prod`.
fn files(words: &str) -> Vec<File> {
    let file = |word: &str| {
        let (path, content) = word.split_once('=').unwrap_or((word, ""));
        let text = match content {
            "" => String::new(),
            "sg" => "a: sg-0a11b22c33d44e55f".to_owned(),
            "s3" => "a: s3://kelp-assets/a".to_owned(),
            "eks" => [("1", "dev"), ("2", "prod"), ("3", "pre-prod")]
                .map(|(account, name)| {
                    format!(
                        "- arn:aws:eks:eu-west-1:31000000000{account}:cluster/kelp-{name}-eks\n"
                    )
                })
                .concat(),
            "ecr" => "a: 310000000009.dkr.ecr.eu-west-1.amazonaws.com/web:1".to_owned(),
            _ => {
                let (account, region) = match content.strip_suffix("us") {
                    Some(account) => (account, "us-east-2"),
                    None => (content, "eu-west-1"),
                };
                let certificate = "certificate/0a1b2c3d-0001-4a5b-8c6d-7e8f9a0b1c2d";
                format!("a: arn:aws:acm:{region}:31000000000{account}:{certificate}")
            }
        };
        File::of(RepoPath::new(path).unwrap(), &text)
    };
    words.split_whitespace().map(file).collect()
}

/// `name=account` for each environment, and all patterns. It fails unless the patterns, as a
/// configuration would read them, give each environment exactly its files.
fn detected(words: &str) -> (String, String) {
    let files = files(words);
    let layout = Layout::detect(&files);
    let found = || layout.environments.values();
    let shared: BTreeSet<&String> = found().flat_map(|found| &found.shared_path).collect();
    let mut names = Vec::new();
    let mut all = BTreeSet::new();
    for (name, found) in &layout.environments {
        let own: Vec<&String> = match &found.own_path {
            Some(own) => own.iter().collect(),
            None => shared.iter().copied().collect(),
        };
        let mut settings = crate::config::FileSettings::default();
        for pattern in &own {
            let pattern = pattern.replace(ENVIRONMENT, name.as_str());
            Patterns::add(&mut settings.path, &pattern).unwrap();
        }
        for file in files.iter().filter(|file| file.aside.is_none()) {
            let path = &file.path;
            let is_listed = found.files.contains(path);
            assert_eq!(settings.owns(path.as_str()), is_listed, "{name}: {path}");
        }
        all.extend(own.into_iter().cloned());
        let account = found.account.value.as_ref();
        let account = account.map_or("?", |account| &account.as_str()[11..]);
        names.push(format!("{name}={account}"));
    }
    (names.join(" "), Vec::from_iter(all).join(" "))
}

#[track_caller]
fn assert_layouts(cases: &[(&str, &str, &str)]) {
    for (words, names, patterns) in cases {
        let expected = ((*names).to_owned(), (*patterns).to_owned());
        assert_eq!(detected(words), expected, "{words}");
    }
}

#[test]
fn names_tell_environments_before_there_are_ids() {
    assert_layouts(&[
        (
            "environments/blue/a.yaml environments/base/a.yaml charts/a/values.yaml",
            "blue=?",
            "environments/{environment}",
        ),
        (
            "apps/a/overlays/x/k.yaml apps/b/overlays/y/k.yaml apps/a/base/k.yaml",
            "x=? y=?",
            "apps/*/overlays/{environment}",
        ),
        (
            "clusters/prod/a.yaml apps/prod/a.yaml apps/base/a.yaml",
            "prod=?",
            "apps/{environment} clusters/{environment}",
        ),
        (
            "charts/a/values-prod.yaml charts/b/values-prod-eu.yaml.gotmpl charts/b/values-ha.yaml",
            "prod=? prod-eu=?",
            "charts/*/values-{environment}.yaml",
        ),
        (
            "tf/staging.tfvars tf/dev.auto.tfvars",
            "dev=? staging=?",
            "tf/{environment}.auto.tfvars tf/{environment}.tfvars",
        ),
        (
            "qa/a.yaml apps/dev-portal/product.yaml apps/qa-tools.yaml",
            "qa=?",
            "{environment}",
        ),
        ("values.yaml", "", ""),
    ]);
}

#[test]
fn accounts_and_regions_tell_clusters_apart() {
    assert_layouts(&[
        (
            "walrus/a.yaml=1 orca/a.yaml=1 narwhal/a.yaml=2 narwhal/bot-prod.yaml seal/a.yaml=sg",
            "narwhal=2 orca=1 seal=? walrus=1",
            "{environment}",
        ),
        (
            "walrus/a.yaml=1 narwhal/a.yaml=1us",
            "narwhal=1 walrus=1",
            "{environment}",
        ),
        (
            "c/a/prod/x/v.yaml=1 c/a/prod/y/v.yaml=2 c/b/staging/z/v.yaml=3 c/b/prod/x/v.yaml c/b/prod/k.yaml=sg",
            "x=1 y=2 z=3",
            "c/*/*/{environment}",
        ),
        (
            "web/values-blue.yaml=1 web/values-green.yaml=2 web/values.yaml",
            "blue=1 green=2",
            "web/values-{environment}.yaml",
        ),
        (
            "web/.env.blue=1 web/.env.production=2 web/.env.example=3",
            "blue=1 production=2",
            "web/.env.{environment}",
        ),
        (
            "envs/prod/eu-west-1/a.yaml=1 envs/prod/us-east-2/a.yaml=1us envs/dev/a.yaml=2",
            "dev=2 prod-eu-west-1=1 prod-us-east-2=1",
            "envs/prod/eu-west-1 envs/prod/us-east-2 envs/{environment}",
        ),
    ]);
}

#[test]
fn applications_and_stray_names_make_no_environments() {
    assert_layouts(&[
        (
            "apps/a/v.yaml=1 apps/b/v.yaml=1 apps/dns/v.yaml=2",
            "default=1",
            ".",
        ),
        (
            "a/v.yaml=1 b/v.yaml=1 c/v.yaml=1 d/v.yaml=1 dns/v.yaml=2",
            "default=1",
            ".",
        ),
        (
            "k8s/a.yaml=1 k8s/a-prod.yaml docs/staging/a.yaml=2",
            "default=1",
            ".",
        ),
        ("clusters/walrus/a.yaml apps/a.yaml=1", "walrus=1", "."),
        ("k8s/a.yaml=ecr", "default=9", "."),
        (
            "v/values-prod.yaml=1 v/values-dev.yaml=2 v/values-ha.yaml=1 v/values-test.yaml=2",
            "dev=2 prod=1 test=2",
            "v/values-{environment}.yaml",
        ),
        (
            "clusters/a.yaml clusters/b.yaml config/a/v.yaml=sg config/b/v.yaml",
            "a=?",
            "clusters/{environment}.yaml config/{environment}",
        ),
        (
            "dev/a.yaml=ecr prod/a.yaml=ecr",
            "dev=? prod=?",
            "{environment}",
        ),
    ]);
}

#[test]
fn a_folder_of_all_clusters_files_is_no_cluster() {
    assert_layouts(&[(
        "c/all/x/v.yaml=1 c/all/y/v.yaml=2 c/all/gcp/v.yaml=s3 \
         t/aws/projects/x.tfvars=1 t/aws/projects/y.tfvars=2 t/aws/backends/gcp.hcl=s3",
        "x=1 y=2",
        "c/all/{environment} t/aws/projects/{environment}.tfvars",
    )]);
}

#[test]
fn a_bucket_makes_a_cluster_only_with_another_id() {
    assert_layouts(&[(
        "c/a/x/v.yaml=1 c/a/y/v.yaml=2 c/a/z/v.yaml=s3 c/a/gcp/v.yaml=s3 c/b/z/v.yaml=sg",
        "x=1 y=2 z=?",
        "c/*/{environment}",
    )]);
}

#[test]
fn a_stage_with_a_folder_for_each_account_is_split() {
    assert_layouts(&[(
        "envs/prod/x/a.yaml=1 envs/prod/y/a.yaml=2 envs/dev/z/a.yaml=3",
        "dev=3 prod-x=1 prod-y=2",
        "envs/prod/x envs/prod/y envs/{environment}",
    )]);
}

#[test]
fn a_cluster_that_is_named_after_an_environment_tells_its_account() {
    assert_layouts(&[(
        "v/dev.env=s3 v/prod.env=s3 v/qa.env=s3 kubeconfig.sh=eks",
        "dev=1 prod=2 qa=?",
        "v/{environment}.env",
    )]);
}

#[test]
fn layouts_combine() {
    assert_layouts(&[
        (
            "apps/a-prod.yaml infra/production.tfvars=1 infra/dev.tfvars=2",
            "dev=2 production=1",
            "apps/a-prod.yaml infra/{environment}.tfvars",
        ),
        (
            "prod/a.yaml=1 production/a.yaml=1",
            "prod=1 production=1",
            "{environment}",
        ),
        (
            "clusters/walrus/a.yaml=1 clusters/orca/a.yaml=2 v/values-prod.yaml=1 v/values-dev.yaml=2",
            "orca=2 walrus=1",
            "clusters/{environment} v/values-dev.yaml v/values-prod.yaml",
        ),
        (
            "v/values-prod.yaml=1 v/values-dev.yaml=2 edge/x/a.yaml=3 edge/y/a.yaml=4",
            "dev=2 prod=1 x=3 y=4",
            "edge/{environment} v/values-{environment}.yaml",
        ),
    ]);
}

#[test]
fn globs_stay_few_and_never_overlap() {
    assert_layouts(&[
        (
            "k/a-dev.yaml=1 k/b-dev.yaml k/c-dev.yaml k/d-prod.yaml=2 k/e-prod.yaml",
            "dev=1 prod=2",
            "k/*-{environment}.yaml",
        ),
        (
            "a/dev/v.yaml=1 b/dev/v.yaml c/dev/v.yaml d/prod/v.yaml=2 e/prod/v.yaml",
            "dev=1 prod=2",
            "*/{environment}",
        ),
        (
            "k/a/v-dev.yaml=1 k/[b]/v-prod.yaml=2 k/prod/v-dev.yaml",
            "dev=1 prod=2",
            "k/?b?/v-{environment}.yaml k/a/v-{environment}.yaml k/{environment}",
        ),
    ]);
}
