//! Drives headless Chromium through WebDriver.
//!
//! `ARNSYNC_SCREENSHOTS=FOLDER` keeps a picture of each page: wide, and narrow in dark mode.

use std::process::Command;

use arnsync_sandbox::{Browser, wait_for};
use base64::Engine;
use serde_json::{Value, json};

use super::programs::{Running, is_root};
use crate::harness::free_port;

pub const ENTER: &str = "\u{e007}";

pub struct Chromium {
    session: String,
    http: Browser,
    _driver: Running,
}

impl Chromium {
    pub fn start() -> Self {
        let port = free_port();
        let driver = Running::start(
            Command::new("chromedriver").arg(format!("--port={port}")),
            port,
        );
        let mut flags = vec![
            "--headless",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-dev-shm-usage",
            "--no-proxy-server",
            "--hide-scrollbars",
        ];
        flags.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        // Chromium does not start as root with its own sandbox.
        flags.extend(is_root().then_some("--no-sandbox"));
        let mut browser = Self {
            session: format!("http://127.0.0.1:{port}/session"),
            http: Browser::default(),
            _driver: driver,
        };
        let wanted = json!({
            "goog:chromeOptions": {"args": flags},
            "goog:loggingPrefs": {"browser": "SEVERE"},
        });
        browser.session += &format!(
            "/{}",
            browser.post("", json!({"capabilities": {"alwaysMatch": wanted}}))["sessionId"]
                .as_str()
                .unwrap()
        );
        browser.look(1280, 800, "light");
        browser
    }

    fn try_post(&self, path: &str, body: Value) -> Result<Value, String> {
        let response = self.http.send(
            "POST",
            &format!("{}{path}", self.session),
            &[],
            body.to_string(),
        );
        if response.status == 200 {
            Ok(response.json()["value"].take())
        } else {
            Err(response.text)
        }
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        self.try_post(path, body).unwrap()
    }

    pub fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.post(
            "/goog/cdp/execute",
            json!({"cmd": command, "params": parameters}),
        )
    }

    fn look(&self, width: u32, height: u32, scheme: &str) {
        self.devtools(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}),
        );
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    pub fn value(&self, expression: &str) -> Value {
        self.try_post(
            "/execute/sync",
            json!({"script": format!("return {expression}"), "args": []}),
        )
        .unwrap_or_default()
    }

    /// Tries again while the element is not there yet, or is being swapped.
    fn on(&self, selector: &str, action: &str, body: Value) {
        wait_for(selector, || {
            let found = self
                .try_post(
                    "/element",
                    json!({"using": "css selector", "value": selector}),
                )
                .ok()?;
            self.try_post(
                &format!(
                    "/element/{}/{action}",
                    found.as_object()?.values().next()?.as_str()?
                ),
                body.clone(),
            )
            .ok()
        });
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({"url": url}));
    }

    pub fn click(&self, selector: &str) {
        // A live update between the mouse's press and its release swallows the click.
        let listen = format!(
            "(window.missed = !!document.querySelector({0})?.closest('#live'), document.addEventListener(
                'click', (event) => {{ window.missed &&= !event.target.closest({0}) }}, {{capture: true, once: true}}))",
            json!(selector)
        );
        wait_for(selector, || {
            self.value(&listen);
            self.on(selector, "click", json!({}));
            (self.value("window.missed") != true).then_some(())
        });
    }

    pub fn keys(&self, selector: &str, text: &str) {
        self.on(selector, "value", json!({"text": text}));
    }

    pub fn sees(&self, text: &str) {
        wait_for(text, || {
            self.value("(document.querySelector('main') ?? document.body).innerText")
                .as_str()?
                .contains(text)
                .then_some(())
        });
    }

    /// The page must fit a phone as well as a desk.
    pub fn inspect(&self, name: &str, text: &str) {
        self.sees(text);
        for (width, scheme, suffix) in [(375, "dark", "narrow"), (1280, "light", "wide")] {
            self.look(width, 800, scheme);
            assert_eq!(
                self.value("document.documentElement.scrollWidth"),
                width,
                "{name} is too wide"
            );
            if let Ok(folder) = std::env::var("ARNSYNC_SCREENSHOTS") {
                let clip = json!({
                    "x": 0,
                    "y": 0,
                    "width": width,
                    "height": self.value("Math.min(document.documentElement.scrollHeight, 1800)"),
                    "scale": 1,
                });
                let picture = self.devtools(
                    "Page.captureScreenshot",
                    json!({"captureBeyondViewport": true, "clip": clip}),
                );
                std::fs::write(
                    format!("{folder}/{name}-{suffix}.png"),
                    base64::prelude::BASE64_STANDARD
                        .decode(picture["data"].as_str().unwrap())
                        .unwrap(),
                )
                .unwrap();
            }
        }
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        self.http.try_send("DELETE", &self.session, &[], "");
    }
}
