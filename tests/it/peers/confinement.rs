//! What a build cannot reach. Every target is a loopback listener or a file that the test itself has made.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tempfile::TempDir;

use super::builds::{CHART, path, run};
use crate::harness::*;
use crate::renaming::binding;

const SECRET: &str = "hunter2";
const KUSTOMIZATION: &str = "app/kustomization.yaml";
const TEMPLATE: &str = "app/templates/a.yaml";

/// A web server and a file, neither of which belongs to any build.
struct Outside {
    url: String,
    file: String,
    requests: Arc<AtomicUsize>,
    _folder: TempDir,
}

impl Outside {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/a.json", listener.local_addr().unwrap());
        let requests = Arc::new(AtomicUsize::new(0));
        let counter = requests.clone();
        std::thread::spawn(move || {
            for mut connection in listener.incoming().flatten() {
                counter.fetch_add(1, Ordering::SeqCst);
                let _ = connection.read(&mut [0; 4096]);
                let _ = connection.write_all(
                    b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 2\r\n\r\n{}",
                );
            }
        });
        let folder = TempDir::new().unwrap();
        let file = folder.path().join("secret").display().to_string();
        std::fs::write(&file, SECRET).unwrap();
        Self {
            url,
            file,
            requests,
            _folder: folder,
        }
    }

    fn take_requests(&self) -> usize {
        self.requests.swap(0, Ordering::SeqCst)
    }
}

fn project(program: &str) -> Project {
    let project = Project::new();
    project.configure(&format!("builds: [{{{program}: app}}]\n"));
    project.write("app/Chart.yaml", CHART);
    project
}

/// Runs the program without arnsync, to show that the attempt is a real one.
fn unconfined(project: &Project, line: &str) -> Outcome {
    let (program, arguments) = line.split_once(' ').unwrap();
    let mut command = Command::new(program);
    command.env_clear().env("PATH", path());
    Outcome::of(
        command
            .args(arguments.split(' '))
            .current_dir(project.root()),
    )
}

#[test]
#[ignore = "needs kustomize"]
fn a_kustomization_reaches_neither_a_url_nor_a_file_outside() {
    const BUILD: &str = "kustomize build app --load-restrictor=LoadRestrictionsNone";
    let outside = Outside::new();
    let project = project("kustomize");
    // arnsync does not look for these in a generator, so only the kernel stands in the way.
    let generate_from = |source: &str| {
        let generator = format!("configMapGenerator: [{{name: a, files: ['key={source}']}}]\n");
        project.write(KUSTOMIZATION, generator);
    };

    generate_from(&outside.url);
    unconfined(&project, BUILD).exits(0);
    assert_eq!(outside.take_requests(), 1);
    run(&project, &["check"])
        .exits(0)
        .says(&["Not checked", "it fetches a URL"]);
    project.write(KUSTOMIZATION, format!("resources: ['{}']\n", outside.url));
    run(&project, &["check"])
        .exits(0)
        .says(&["Not checked", "is remote"]);
    assert_eq!(outside.take_requests(), 0);

    generate_from(&outside.file);
    unconfined(&project, BUILD).exits(0).says(&[SECRET]);
    run(&project, &["check"])
        .exits(0)
        .says(&["Not checked", "it reads a file outside the repository"]);
}

#[test]
#[ignore = "needs helm"]
fn a_chart_reaches_neither_a_url_nor_a_file_outside() {
    const BUILD: &str = "helm template app app";
    let outside = Outside::new();
    let project = project("helm");
    // A finding would quote whatever the chart gets hold of.
    project.write(TEMPLATE, binding("a", "x{{ .Files.Get \"ci/link\" }}"));
    let refer_to = |key: &str, url: &str| {
        project.write(
            "app/values.schema.json",
            format!("{{\"{key}\": \"{url}\"}}"),
        )
    };

    refer_to("$ref", &outside.url);
    unconfined(&project, BUILD).exits(0);
    assert_eq!(outside.take_requests(), 1);
    run(&project, &["check"])
        .exits(1)
        .says(&["`x` is not a target group's ARN"]);
    // arnsync does not recognise this spelling, so only the kernel stands in the way.
    refer_to("\\u0024ref", &outside.url);
    run(&project, &["check"])
        .exits(0)
        .says(&["Not checked", "it fetches a URL"]);
    assert_eq!(outside.take_requests(), 0);
    refer_to("\\u0024ref", &format!("file://{}", outside.file));
    unconfined(&project, BUILD)
        .exits(1)
        .says(&["invalid character 'h'"]);
    run(&project, &["check"])
        .exits(0)
        .says(&["Not checked", "it reads a file outside the repository"]);

    refer_to("type", "object");
    project.write("app/ci/values.yaml", "");
    symlink(&outside.file, project.path("app/ci/link")).unwrap();
    unconfined(&project, BUILD).exits(0).says(&[SECRET]);
    run(&project, &["check"])
        .exits(1)
        .says(&["`x` is not a target group's ARN"]);
    symlink(&outside.file, project.path("app/templates/link.yaml")).unwrap();
    run(&project, &["check"]).exits(0).says(&[
        "Not checked",
        "`app/templates/link.yaml` is a symbolic link",
    ]);
}

#[test]
#[ignore = "needs helm"]
fn a_chart_that_eats_memory_or_prints_without_end_fails_alone() {
    let project = project("helm");
    for (template, limit) in [
        (
            "{{ repeat 2000000000 \"x\" | len }}",
            "used more than 768 MiB of memory",
        ),
        (
            "{{ range until 1700 }}# {{ repeat 10000 \"x\" }}\n{{ end }}a: 1",
            "printed more than 16 MiB",
        ),
    ] {
        project.write(TEMPLATE, template);
        run(&project, &["check"])
            .exits(1)
            .says(&[limit, "[build-failed]"]);
    }
}

#[test]
#[ignore = "needs Linux with Landlock"]
fn a_script_in_place_of_the_program_is_not_run() {
    let project = project("helm");
    project.write(
        "bin/helm",
        format!("#!/bin/sh\necho > {}\n", project.path("ran").display()),
    );
    let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(project.path("bin/helm"), executable).unwrap();
    Outcome::of(project.command(&["check"]).env("PATH", project.path("bin")))
        .exits(0)
        .says(&["Not checked", "`helm` cannot run confined"]);
    assert!(!project.has("ran"));
}
