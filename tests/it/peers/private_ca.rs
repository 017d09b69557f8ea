//! A GitHub whose certificate comes from a private CA, trusted through the variables that the chart sets.

use std::process::Command;

use super::programs::Running;
use crate::harness::*;

const MAKE_CERTIFICATES: &str = "\
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=ca -keyout ca.key -out ca.crt \
    && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=github -CA ca.crt -CAkey ca.key \
       -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1 -keyout site.key -out site.crt";

/// Takes TLS on the first port, and passes it on in the clear to the second.
const TLS_PROXY: &str = "
import asyncio, ssl, sys
async def copy(reader, writer):
    while data := await reader.read(65536):
        writer.write(data)
    writer.close()
async def serve(reader, writer):
    far_reader, far_writer = await asyncio.open_connection('127.0.0.1', sys.argv[2])
    await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer), return_exceptions=True)
async def main():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain('site.crt', 'site.key')
    server = await asyncio.start_server(serve, '127.0.0.1', sys.argv[1], ssl=context)
    await server.serve_forever()
asyncio.run(main())
";

#[test]
#[ignore = "needs openssl and python3"]
fn the_api_and_git_trust_a_private_ca_only_when_it_is_named() {
    let stage = Stage::new("");
    let folder = stage.data.path().to_owned();
    Outcome::of(
        Command::new("bash")
            .current_dir(&folder)
            .args(["-c", MAKE_CERTIFICATES]),
    )
    .exits(0);
    let github = &stage.sandbox.github;
    let behind_tls = |plain: String| {
        let mut url = url::Url::parse(&plain).unwrap();
        let port = free_port();
        let mut python = Command::new("python3");
        python.current_dir(&folder).args(["-c", TLS_PROXY]);
        python.args([port, url.port().unwrap()].map(|port| port.to_string()));
        url.set_scheme("https").unwrap();
        url.set_port(Some(port)).unwrap();
        (url, Running::start(&mut python, port))
    };
    let (web, _web_proxy) = behind_tls(github.web_url());
    let (api, _api_proxy) = behind_tls(github.api_url());
    let stage = stage
        .set("ARNSYNC_GITHUB_WEB_URL", web)
        .set("ARNSYNC_GITHUB_API_URL", api);
    stage.run(&["doctor"]).exits(1).says(&["certificate"]);

    stage
        .set("SSL_CERT_FILE", folder.join("ca.crt").display())
        .set("SSL_CERT_DIR", "/etc/ssl/certs")
        .run(&["doctor"])
        .exits(0)
        .says(&[".arnsync.yaml is valid"]);
}
