//! A real PostgreSQL behind a network that swallows everything for a while.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arnsync_sandbox::wait_for;

use super::programs::Postgres;
use crate::harness::*;

/// Passes connections on to PostgreSQL. One that has met an outage stays open and silent for ever, as
/// after a failover.
struct Network {
    url: String,
    down: Arc<AtomicBool>,
}

impl Network {
    fn to(postgres: &Postgres) -> Self {
        let mut url = url::Url::parse(&postgres.url).unwrap();
        let target = ("127.0.0.1", url.port().unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port()))
            .unwrap();
        let network = Self {
            url: url.into(),
            down: Arc::default(),
        };
        let down = network.down.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(target) else {
                    return;
                };
                forward(&client, &server, down.clone());
                forward(&server, &client, down.clone());
            }
        });
        network
    }
}

fn forward(from: &TcpStream, to: &TcpStream, down: Arc<AtomicBool>) {
    let mut from = from.try_clone().unwrap();
    let mut to = to.try_clone().unwrap();
    to.set_nodelay(true).unwrap();
    std::thread::spawn(move || {
        let mut buffer = [0; 8192];
        let mut lost = false;
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            lost |= down.load(Ordering::Relaxed);
            if !lost && to.write_all(&buffer[..count]).is_err() {
                return;
            }
        }
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn work_goes_on_after_a_query_got_no_answer_and_a_signal_always_stops_the_server() {
    let postgres = Postgres::start();
    let network = Network::to(&postgres);
    // Locks keep a query unanswered on a connection that is alive. Silence does so on all of them.
    let mut world = Stage::new("").set("DATABASE_URL", &network.url).serve();
    let outage = |world: &World| {
        network.down.store(true, Ordering::Relaxed);
        assert_eq!(world.server.send("GET", "/readyz", &[], "").status, 503);
        assert_eq!(world.server.send("GET", "/healthz", &[], "").status, 200);
    };

    let lock = "BEGIN; LOCK TABLE jobs; SELECT pg_sleep(600)";
    let mut psql = std::process::Command::new("psql");
    let mut holder = psql
        .args([&postgres.url, "--command", lock])
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    wait_for("the workers to give up on a query", || {
        world
            .server
            .log()
            .contains("the database gave no answer")
            .then_some(())
    });
    holder.kill().unwrap();
    holder.wait().unwrap();
    postgres.restart();

    outage(&world);
    network.down.store(false, Ordering::Relaxed);
    wait_for("readiness", || {
        (world.server.send("GET", "/readyz", &[], "").status == 200).then_some(())
    });
    world.web.recreate();
    world.refresh();
    assert!(world.is_current(BRANCH));

    outage(&world);
    world.server.terminate();
    assert!(world.server.wait().success());
}
