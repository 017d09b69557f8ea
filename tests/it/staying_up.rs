//! A server whose disk, database, runs or callers stall: it goes on, or its probes say that it cannot.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use arnsync_sandbox::{Phase, Server, wait_for};
use serde_json::json;

use crate::harness::*;

/// The statuses of `/healthz` and `/readyz`.
fn probes(server: &Server) -> [u16; 2] {
    ["/healthz", "/readyz"].map(|path| server.send("GET", path, &[], "").status)
}

fn why_not_ready(server: &Server) -> String {
    server.send("GET", "/readyz", &[], "").text
}

#[test]
fn a_deleted_database_fails_both_probes_until_a_restart() {
    let mut world = World::proposed("");
    assert_eq!(probes(&world.server), [200, 200]);
    for file in ["arnsync.db", "arnsync.db-wal", "arnsync.db-shm"] {
        std::fs::remove_file(world.data.path().join(file)).unwrap();
    }
    assert_eq!(probes(&world.server), [503, 503]);
    assert_has(&why_not_ready(&world.server), &["SQLite file was deleted"]);

    world.restart();
    world.settle();
    assert_eq!(probes(&world.server), [200, 200]);
    assert_eq!(world.state()["status"], "proposed");
}

/// A limit on the size of files stands in for a full disk, since it needs no privilege.
#[test]
#[cfg(target_os = "linux")]
fn a_disk_that_takes_no_more_fails_readiness_until_there_is_room() {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    let stage = Stage::new("");
    let usual = stage.command();
    // A write past the limit must fail, and not end the process.
    let mut command = std::process::Command::new("/bin/sh");
    command
        .args(["-c", "trap '' XFSZ; exec \"$0\" \"$@\""])
        .arg(usual.get_program())
        .env_clear()
        .envs(
            usual
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
    let server = Server::start(&stage.sandbox, &mut command);
    server.settle();
    let pid = Pid::from_raw(server.pid().try_into().unwrap());
    let room = getrlimit(Resource::Fsize);

    prlimit(
        pid,
        Resource::Fsize,
        Rlimit {
            current: Some(1),
            ..room
        },
    )
    .unwrap();
    assert_eq!(probes(&server), [200, 503]);
    assert_has(
        &why_not_ready(&server),
        &["cannot write in the data folder"],
    );
    prlimit(pid, Resource::Fsize, room).unwrap();
    assert_eq!(probes(&server), [200, 200]);
}

#[test]
fn a_run_that_is_stuck_fails_both_probes_until_it_ends() {
    let stage = Stage::new("").set("ARNSYNC_RUN_TIMEOUT", "2s");
    let gate = stage
        .sandbox
        .hold_next(Phase::Before, "DescribeTargetGroups");
    let server = stage.start();
    gate.wait();
    wait_for("the probes to fail", || {
        (probes(&server) == [503, 503]
            && why_not_ready(&server).contains("stuck past `runTimeout`"))
        .then_some(())
    });
    gate.release();
    wait_for("the work to go on", || stage.repo.open_pulls().pop());
    wait_for("the probes to pass", || {
        (probes(&server) == [200, 200]).then_some(())
    });
    assert_eq!(stage.repo.pulls().len(), 1);
}

/// Starts a webhook of 25 MiB, sends some of it, and falls silent.
fn stall(server: &Server, megabytes: usize) -> TcpStream {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    let head = format!(
        "POST /webhooks/github HTTP/1.1\r\nHost: a\r\nX-Hub-Signature-256: sha256=0\r\n\
         Expect: 100-continue\r\nContent-Length: {}\r\n\r\n",
        25 << 20
    );
    stream.write_all(head.as_bytes()).unwrap();
    // The server says this once it is reading the body.
    let mut go_on = [0; 25];
    stream.read_exact(&mut go_on).unwrap();
    assert_eq!(&go_on, b"HTTP/1.1 100 Continue\r\n\r\n");
    stream.write_all(&vec![b' '; megabytes << 20]).unwrap();
    stream
}

fn has_no_answer(stream: &TcpStream) -> bool {
    stream.set_nonblocking(true).unwrap();
    stream
        .peek(&mut [0])
        .is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
}

fn send_large_webhook(world: &World) -> u16 {
    let body = json!({"action": "created", "padding": "x".repeat(6 << 20)}).to_string();
    let secret = world.sandbox.github.webhook_secret();
    let key = aws_lc_rs::hmac::Key::new(aws_lc_rs::hmac::HMAC_SHA256, secret.as_bytes());
    let signature = format!(
        "sha256={}",
        hex::encode(aws_lc_rs::hmac::sign(&key, body.as_bytes()))
    );
    let headers = [
        ("x-hub-signature-256", signature.as_str()),
        ("x-github-event", "installation"),
    ];
    world
        .server
        .send("POST", "/webhooks/github", &headers, body)
        .status
}

#[test]
fn stalled_bodies_do_not_hold_up_a_large_webhook() {
    let world = World::proposed("");
    let stalled = [0; 4].map(|megabytes| stall(&world.server, megabytes));
    assert_eq!(send_large_webhook(&world), 202);
    assert!(
        stalled.iter().all(has_no_answer),
        "it did not wait for them to time out"
    );
}

#[test]
fn when_stalled_bodies_fill_the_memory_the_oldest_makes_room() {
    let world = World::proposed("");
    let [mut oldest, others @ ..] = [24; 4].map(|megabytes| stall(&world.server, megabytes));
    // The server may not have read all that was sent yet, and then has room to spare.
    wait_for("the oldest to be dropped", || {
        assert_eq!(send_large_webhook(&world), 202);
        (!has_no_answer(&oldest)).then_some(())
    });
    oldest.set_nonblocking(false).unwrap();
    let mut status = [0; 12];
    oldest.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 408");
    assert!(
        others.iter().all(has_no_answer),
        "only the oldest was dropped"
    );
}

#[test]
fn a_signal_stops_a_server_that_is_waiting_for_its_database() {
    let database = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!(
        "postgres://arnsync@{}/arnsync",
        database.local_addr().unwrap()
    );
    let stage = Stage::new("").set("DATABASE_URL", url);
    let mut server = stage
        .command()
        .arg("serve")
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let _silent = database.accept().unwrap();
    let pid = rustix::process::Pid::from_child(&server);
    rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
    assert!(server.wait().unwrap().success());
}
