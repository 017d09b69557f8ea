//! Files that are no plan, and plans as people really save them.

use super::*;

const SHOW: &str = "terraform show -json";

#[test]
fn each_kind_of_wrong_file_is_named_with_the_right_command_and_never_quoted() {
    let project = Project::new();
    let utf16: Vec<u8> = "\u{feff}{\"hunter2\": 1}"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let cases: [(&[u8], &str); 15] = [
        (b"PK\x03\x04\x14\x00hunter2\xff", "binary format"),
        (
            br#"{"meta": {}, "encrypted_data": "hunter2"}"#,
            "binary format",
        ),
        (
            br#"{"version": 4, "lineage": "hunter2", "resources": []}"#,
            "a Terraform state",
        ),
        (
            br#"{"format_version": "1.0", "values": {"a": "hunter2"}}"#,
            "a Terraform state",
        ),
        (
            b"{\"@level\": \"info\", \"@message\": \"hunter2\"}\n{\"@level\": \"info\"}\n",
            "`terraform plan -json`",
        ),
        (&utf16, "not UTF-8"),
        (&utf16[2..], "not UTF-8"),
        (
            b"{\"resource_changes\": [], \"a\": \"hunter2 caf\xe9\"}",
            "not UTF-8",
        ),
        (
            br#"{"format_version": "1.2", "errored": true, "a": "hunter2"}"#,
            "ended with an error",
        ),
        (
            br#"{"format_version": "2.0", "resource_changes": "hunter2"}"#,
            "`format_version` 2.x",
        ),
        (
            br#"{"format_version": "1.2", "resource_changes": ["hunter2"]}"#,
            "not as Terraform writes them",
        ),
        (br#"{"format_version": "1.2", "a": "hunter2"#, "cut off"),
        (
            b"Terraform will perform the following actions: hunter2",
            "not a plan in JSON",
        ),
        (br#""hunter2""#, "not a plan in JSON"),
        (b"\n", "is empty"),
    ];
    for (content, cause) in cases {
        project.write("tfplan", content);
        let outcome =
            project
                .run(&["impact", "tfplan"])
                .exits(1)
                .says(&["--> tfplan", cause, SHOW]);
        assert!(!outcome.text().contains("hunter2"), "{outcome:?}");
    }
    project.write(
        "tfplan",
        "[command]/opt/terraform-bin show -json tfplan\n{}",
    );
    project
        .run(&["impact", "tfplan"])
        .exits(1)
        .says(&["terraform_wrapper: false"]);
    project
        .run(&["impact", "nowhere.json"])
        .exits(1)
        .says(&["cannot read", "nowhere.json"]);
    project.write("tfplan", b"PK\x03\x04");
    let piped = std::fs::File::open(project.path("tfplan")).unwrap();
    Outcome::of(project.command(&["impact", "-"]).stdin(piped))
        .exits(1)
        .says(&[
            "standard input",
            "`terraform show -json tfplan > plan.json`",
        ]);
}

#[test]
fn a_bom_line_breaks_and_plans_that_follow_one_another_are_read() {
    let project = Project::new();
    let web = project.staging.target_group("web");
    project.write(VALUES, marked("a", &web.id(), "targetGroup web"));
    let nothing_to_do =
        json!({"format_version": "1.2", "terraform_version": "1.11.5", "planned_values": {}});
    let replacing = plan([Entry::target_group(&web).replaced()]);
    let text = format!("\u{feff}{nothing_to_do}\n{replacing:#}\n").replace('\n', "\r\n");
    project.write("all.json", text);
    project
        .run(&["impact", "all.json"])
        .exits(2)
        .says(&["1 place: 1 heals"]);
}

#[test]
fn an_address_stays_text_in_markdown_and_in_a_jobs_log() {
    let project = Project::new();
    let web = project.staging.target_group("web");
    project.write(VALUES, marked("a", &web.id(), "targetGroup web"));
    let address = "aws_lb_target_group.web[\"` @team | <b>\n::error::x\"]";
    let plan = plan([Entry::target_group(&web).deleted().at(address)]);
    impact(&project, &plan, &["--format=markdown"]).says(&[
        "`` aws_lb_target_group.web[\"` @team | <b> ::error::x\"] `` is deleted",
        "`web[\"' @team \\| <b> ::error::x\"]`",
    ]);
    let mut job = project.command(&["impact", "plan.json", "--format=github"]);
    let log = Outcome::of(job.env("GITHUB_ACTIONS", "true")).stdout;
    let commands: Vec<&str> = log
        .lines()
        .filter(|line| line.trim().starts_with("::"))
        .collect();
    assert_eq!(commands.len(), 1, "{log}");
    assert_has(
        commands[0],
        &["::warning file=environments/staging/values.yaml,line=1,title="],
    );
}
