//! Keeps the manual true: its commands run, its output is what they print, and its links resolve.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use arnsync_sandbox::{Kind, Region, Sandbox};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream};
use regex::{Captures, Regex};
use tempfile::TempDir;

use crate::harness::*;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The files below `folder` that git does not ignore, with paths from the project's root.
fn files_in(folder: &str) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(root().join(folder))
        .require_git(false)
        .build();
    walk.map(|entry| entry.unwrap().into_path())
        .filter(|path| path.is_file())
        .map(|path| path.strip_prefix(root()).unwrap().to_owned())
        .collect()
}

fn pages_in(folder: &str) -> Vec<PathBuf> {
    let mut pages = files_in(folder);
    pages.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages
}

fn markdown(page: impl AsRef<Path>) -> Vec<Event<'static>> {
    let text = fs::read_to_string(root().join(page)).unwrap();
    TextMergeStream::new(Parser::new_ext(&text, Options::ENABLE_TABLES))
        .map(Event::into_static)
        .collect()
}

/// One command in a page's `sh` or `console` block.
struct Step {
    command: String,
    /// The lines below it in a `console` block. An `sh` block shows no output.
    output: Option<String>,
}

impl Step {
    /// The status that its comment names, as in `# exits with 2`, or else 0.
    fn exit_code(&self) -> i32 {
        let named = self.command.split_once("exits with ");
        named.map_or(0, |(_, rest)| rest[..1].parse().unwrap())
    }

    fn is_unfinished(&self) -> bool {
        let in_heredoc = self.command.contains("<<EOF") && !self.command.ends_with("\nEOF");
        in_heredoc || self.command.ends_with('\\')
    }
}

fn steps(page: impl AsRef<Path>) -> Vec<Step> {
    let mut steps = Vec::new();
    for pair in markdown(page).windows(2) {
        if let [
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))),
            Event::Text(block),
        ] = pair
        {
            match &**language {
                "sh" => steps.extend(script_steps(block)),
                "console" => steps.extend(console_steps(block)),
                _ => {}
            }
        }
    }
    steps
}

fn script_steps(block: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for line in block.lines() {
        match steps.last_mut().filter(|step| step.is_unfinished()) {
            Some(step) => step.command += &format!("\n{line}"),
            None if line.is_empty() => {}
            None => steps.push(Step {
                command: line.to_owned(),
                output: None,
            }),
        }
    }
    steps
}

fn console_steps(block: &str) -> Vec<Step> {
    let block = format!("\n{block}");
    let exchanges = block.split("\n$ ").skip(1);
    exchanges
        .map(|exchange| exchange.split_once('\n').unwrap_or((exchange, "")))
        .map(|(command, output)| Step {
            command: command.to_owned(),
            output: Some(output.to_owned()),
        })
        .collect()
}

/// Numbers random ids in the order of their first appearance, so that an old id still differs from a new one.
#[derive(Default)]
struct IdNumbers(BTreeMap<String, usize>);

impl IdNumbers {
    fn mask(&mut self, text: &str) -> String {
        let random = Regex::new(r"\b([0-9a-f]{16,17}|h[0-9a-f]{7})\b").unwrap();
        let masked = random.replace_all(text.trim_end(), |id: &Captures| {
            let next = self.0.len();
            format!("<id {}>", self.0.entry(id[0].to_owned()).or_insert(next))
        });
        masked.into_owned()
    }
}

/// A person who types a page's commands, with the sandbox in place of AWS and GitHub.
struct Reader {
    sandbox: Sandbox,
    aws: Region,
    home: TempDir,
    directory: PathBuf,
    /// The tutorial's shell variable `ARN`.
    arn: String,
}

impl Reader {
    /// Commands that install or start other programs, or point them at moto. `.ci/run` runs those of cargo.
    const PREPARATIONS: [&str; 8] = [
        "cargo ",
        "python3 -m venv ",
        ". ",
        "pip install ",
        "MOTO_ACCOUNT_ID=",
        "export ",
        "VPC=",
        "create_web() ",
    ];

    /// Commands that run as they are written. None of them can leave this machine.
    const LOCAL: [&str; 7] = [
        "arnsync ",
        "cat ",
        "echo ",
        "mkdir ",
        "git init ",
        "git add ",
        "git commit ",
    ];

    fn new() -> Self {
        let sandbox = Sandbox::start();
        let home = TempDir::new().unwrap();
        let program = Path::new(arnsync().get_program()).canonicalize().unwrap();
        fs::create_dir(home.path().join("bin")).unwrap();
        std::os::unix::fs::symlink(program, home.path().join("bin/arnsync")).unwrap();
        Self {
            aws: sandbox.aws.region(STAGING, REGION),
            sandbox,
            directory: home.path().to_owned(),
            home,
            arn: String::new(),
        }
    }

    /// Runs a page's commands in order, and gives those of arnsync by name.
    fn follow(&mut self, page: &str) -> BTreeSet<String> {
        let mut shown_ids = IdNumbers::default();
        let mut printed_ids = IdNumbers::default();
        let mut subcommands = BTreeSet::new();
        for step in steps(page) {
            let command = step.command.as_str();
            if !Self::LOCAL.iter().any(|start| command.starts_with(start)) {
                assert_eq!(step.output, None, "{page}: cannot check `{command}`");
                self.stand_in_for(command);
                continue;
            }
            let outcome = self.shell(command);
            let printed = outcome
                .stdout
                .replace(&self.sandbox.github.web_url(), "https://github.com");
            let context = format!("{page}: `{command}` printed:\n{printed}");
            assert_eq!(outcome.code, step.exit_code(), "{context}");
            if let Some(shown) = &step.output {
                assert!(
                    printed_ids.mask(&printed) == shown_ids.mask(shown),
                    "{context}\nBut the page shows:\n{shown}"
                );
            }
            if let Some(arguments) = command.strip_prefix("arnsync ") {
                subcommands.extend(arguments.split(' ').next().map(str::to_owned));
            }
        }
        subcommands
    }

    /// Does in the sandbox what the command does to the shell, moto or GitHub.
    fn stand_in_for(&mut self, command: &str) {
        let starts = |start: &str| command.starts_with(start);
        if starts("cd ") {
            let moved = self.shell(&format!("{command}\npwd")).exits(0);
            self.directory = moved.stdout.trim_end().into();
        } else if starts("ARN=$(create_web)") {
            self.arn = self.aws.target_group("web").port(8080).id();
        } else if starts("aws elbv2 delete-target-group ") {
            self.aws.get(Kind::TargetGroup, "web").delete();
        } else if starts("git remote add origin ") {
            let url = format!("{}/{REPOSITORY}.git", self.sandbox.github.web_url());
            self.shell(&format!("git remote add origin {url}")).exits(0);
        } else if starts("git push ") {
            let paths = self.shell("git ls-files").exits(0).stdout;
            let committed = |path: &str| self.shell(&format!("git show HEAD:{path}")).exits(0);
            let files = paths.lines().map(|path| (path, committed(path).stdout));
            self.sandbox.github.create_repo(REPOSITORY, files);
        } else {
            let is_preparation = Self::PREPARATIONS.into_iter().any(starts);
            assert!(is_preparation, "teach this test to run `{command}`");
        }
    }

    /// Runs one command, with its standard error among its output as in a terminal.
    fn shell(&self, command: &str) -> Outcome {
        let github = &self.sandbox.github;
        let home = self.home.path().display();
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-ec", &format!("exec 2>&1\n{command}")])
            .current_dir(&self.directory)
            .stdin(Stdio::null())
            .env_clear()
            .envs(self.sandbox.aws.env_as(STAGING))
            .envs([
                ("HOME", home.to_string()),
                (
                    "PATH",
                    format!("{home}/bin:{}", std::env::var("PATH").unwrap()),
                ),
                ("ARN", self.arn.clone()),
                ("GITHUB_SERVER_URL", github.web_url()),
                ("GITHUB_API_URL", github.api_url()),
                ("GITHUB_TOKEN", github.personal_token()),
            ])
            .envs([
                ("AWS_REGION", REGION),
                ("ARNSYNC_GITHUB_WRITE_INTERVAL", "0"),
                ("GIT_CONFIG_NOSYSTEM", "1"),
                ("GIT_AUTHOR_NAME", "Reader"),
                ("GIT_AUTHOR_EMAIL", "reader@example.com"),
                ("GIT_COMMITTER_NAME", "Reader"),
                ("GIT_COMMITTER_EMAIL", "reader@example.com"),
            ]);
        Outcome::of(&mut shell)
    }
}

#[test]
fn the_readmes_commands_find_a_dead_id_and_adopt_it() {
    let mut reader = Reader::new();
    let web = reader.aws.target_group("web");
    let folder = reader.home.path().join("gitops/environments/staging");
    let values = folder.join("values.yaml");
    let vpc = reader.aws.vpc("main").id();
    fs::create_dir_all(&folder).unwrap();
    let pasted = format!("vpcID: {vpc}\ntargetGroupARN: {}\n", web.id());
    fs::write(&values, pasted).unwrap();
    reader.shell("git init --quiet gitops").exits(0);
    web.recreate();

    let ran = reader.follow("README.md");

    assert!(ran.contains("ids") && ran.contains("plan"), "{ran:?}");
    assert_has(
        &fs::read_to_string(values).unwrap(),
        &["# arnsync: vpc main", "# arnsync: targetGroup web"],
    );
}

#[test]
fn the_tutorial_goes_from_an_empty_folder_to_a_pull_request() {
    let mut reader = Reader::new();

    reader.follow("docs/tutorial.md");

    let repo = reader.sandbox.github.repo(REPOSITORY);
    let pull = repo.pull(1);
    // With `--nocapture`, this gives the text of the README's picture.
    println!("# {}\n\n{}", pull.title, pull.body);
    assert_has(&pull.title, &["Repair `web` in staging"]);
    assert_has(&repo.diff(1), &[&reader.arn, "+  name: web-h"]);
}

/// The first column of the troubleshooting guide's tables.
fn troubleshooting_messages() -> Vec<String> {
    let mut messages = Vec::new();
    for row in markdown("docs/guides/troubleshooting.md").windows(3) {
        if let [Event::Start(Tag::TableRow), _, Event::Code(message)] = row {
            messages.push(message.to_string());
        }
    }
    messages
}

#[test]
fn the_guides_use_only_commands_and_flags_that_exist() {
    let call = Regex::new(r"(?:^|\| )arnsync ([^#|>\n]+)").unwrap();
    let mut pages = pages_in("docs/guides");
    pages.extend(["README.md", "docs/tutorial.md"].map(PathBuf::from));
    let messages = troubleshooting_messages();
    let mut calls = BTreeSet::new();
    for page in pages {
        let mut texts: Vec<String> = steps(&page).into_iter().map(|step| step.command).collect();
        for event in markdown(&page) {
            if let Event::Code(text) = event {
                texts.push(text.to_string());
            }
        }
        texts.retain(|text| !messages.contains(text));
        let found = texts.iter().filter_map(|text| call.captures(text));
        calls.extend(found.map(|call| call[1].trim().to_owned()));
    }
    assert!(calls.len() > 20, "{calls:#?}");
    for call in calls {
        // The arguments before `--help` are still parsed, but nothing runs.
        let outcome = Outcome::of(arnsync().args(call.split_whitespace()).arg("--help"));
        assert_eq!(outcome.code, 0, "arnsync {call}\n{}", outcome.text());
    }
}

#[test]
fn each_message_in_the_troubleshooting_guide_is_in_the_source() {
    let mut files = [files_in("src"), files_in("templates/github")].concat();
    files.retain(|path| !path.to_string_lossy().contains("tests"));
    let texts = files
        .iter()
        .filter_map(|path| fs::read_to_string(root().join(path)).ok());
    let continuation = Regex::new(r"\\\n\s*").unwrap();
    let source: String = texts
        .map(|text| continuation.replace_all(&text, "").into_owned())
        .collect();

    let mut messages = troubleshooting_messages();
    assert!(messages.len() > 20, "{messages:#?}");
    // `…` stands for the part of a message that varies.
    messages.retain(|message| !message.split('…').all(|part| source.contains(part.trim())));
    assert!(messages.is_empty(), "no longer printed: {messages:#?}");
}

/// The targets of a page's links and images, apart from those on the web.
fn relative_links(page: &Path) -> Vec<String> {
    let targets = markdown(page).into_iter().filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            Some(dest_url.to_string())
        }
        _ => None,
    });
    targets.filter(|target| !target.contains(':')).collect()
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> BTreeSet<String> {
    let mut anchors = BTreeSet::new();
    let mut heading = String::new();
    for event in markdown(page) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading.push_str(&text),
            Event::End(TagEnd::Heading(_)) => {
                let mut slug = heading.to_lowercase().replace(' ', "-");
                slug.retain(|c| c.is_alphanumeric() || c == '-' || c == '_');
                let mut anchor = slug.clone();
                let mut repeats = 0;
                while !anchors.insert(anchor) {
                    repeats += 1;
                    anchor = format!("{slug}-{repeats}");
                }
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let mut pages = pages_in("");
    pages.retain(|page| !page.starts_with("templates"));
    assert!(pages.len() > 30, "{pages:#?}");
    let mut broken = Vec::new();
    for page in pages {
        for link in relative_links(&page) {
            let (file, anchor) = link.split_once('#').unwrap_or((link.as_str(), ""));
            let target = match file {
                "" => page.clone(),
                _ => page.parent().unwrap().join(file),
            };
            let exists = root().join(&target).exists();
            let resolves = exists && (anchor.is_empty() || anchors(&target).contains(anchor));
            if !resolves {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page_of_the_manual() {
    let links = relative_links(Path::new("README.md"));
    let mut pages = pages_in("docs");
    // These have an index of their own.
    pages.retain(|page| !page.starts_with("docs/deploy"));
    pages.retain(|page| !links.iter().any(|link| page == Path::new(link)));
    assert!(pages.is_empty(), "add these to README.md: {pages:#?}");
}
