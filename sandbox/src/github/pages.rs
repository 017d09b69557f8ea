//! The few pages that a browser is sent to: creating an App from a manifest, and a pull request.

use serde_json::{Value, json};
use url::Url;

use super::api::{Api, created, not_found};
use super::shapes::{self, with};
use super::{APP_SLUG, CLIENT_SECRET, PERSON, State, keys, webhooks};
use crate::http::{Answer, Reply, escape, form};
use crate::support::random_hex;

pub fn page(status: u16, title: &str, content: &str) -> Reply {
    let title = escape(title);
    let html = format!(
        "<!doctype html><html lang=en><meta charset=utf-8><title>{title}</title>\
         <style>body{{font-family:sans-serif;margin:2rem}}pre{{white-space:pre-wrap}}</style>\
         <p>The sandbox's stand-in for GitHub<h1>{title}</h1>{content}"
    );
    Reply::new(status, "text/html; charset=utf-8", html)
}

/// Shows the manifest, with a button that leads back to its `redirect_url`.
pub fn new_app(state: &mut State, api: &Api) -> Answer {
    let invalid = |why: &str| page(422, "Invalid GitHub App configuration", why);
    let text = form(&api.request.body)
        .remove("manifest")
        .unwrap_or_default();
    let manifest: Value =
        serde_json::from_str(&text).map_err(|_| invalid("The manifest is not JSON."))?;
    let url = |value: &Value| Url::parse(value.as_str()?).ok();
    url(&manifest["url"]).ok_or_else(|| invalid("url wasn't supplied."))?;
    let back = url(&manifest["redirect_url"])
        .ok_or_else(|| invalid("redirect_url must be a valid URL."))?;
    if manifest["name"]
        .as_str()
        .is_some_and(|name| name.chars().count() > 34)
    {
        return Err(invalid("Name is too long (maximum is 34 characters)."));
    }
    let mut events = manifest["default_events"].as_array().into_iter().flatten();
    if events.any(|event| event == "installation" || event == "installation_repositories") {
        return Err(invalid(
            "Default events unsupported: every App gets installation events.",
        ));
    }
    let code = random_hex(40);
    let given_state = api.request.query("state").map(|value| ("state", value));
    let fields: String = (given_state.into_iter().chain([("code", code.clone())]))
        .map(|(name, value)| {
            format!(
                "<input type=hidden name={name} value=\"{}\">",
                escape(&value)
            )
        })
        .collect();
    let content = format!(
        "<pre>{}</pre><form action=\"{}\">{fields}<button>Create GitHub App</button></form>",
        escape(&format!("{manifest:#}")),
        escape(back.as_str()),
    );
    let owner = Some(api.parameter("org"))
        .filter(|org| !org.is_empty())
        .unwrap_or(PERSON);
    state.manifests.insert(code, (owner.to_owned(), manifest));
    Ok(page(200, "Create GitHub App", &content))
}

/// The sandbox's one App takes on the manifest's permissions and, if it is on loopback, its webhook URL.
pub fn convert(state: &mut State, api: &Api) -> Answer {
    let (owner, manifest) = state
        .manifests
        .remove(api.parameter("code"))
        .ok_or_else(not_found)?;
    let permissions = serde_json::from_value(manifest["default_permissions"].clone());
    state.settings.permissions = permissions.unwrap_or_default();
    state
        .settings
        .permissions
        .insert("metadata".into(), "read".into());
    let hook = &manifest["hook_attributes"];
    if let Some(url) = hook["url"]
        .as_str()
        .filter(|url| webhooks::is_loopback(url) && hook["active"] != false)
    {
        state.webhooks.deliver_to(url);
    }
    let secrets = json!({
        "owner": shapes::user(&state.web, &owner),
        "pem": keys::APP.pem(), "client_secret": CLIENT_SECRET,
        "webhook_secret": hook["url"].is_string().then(|| state.webhooks.secret()),
    });
    state.manifest = Some(manifest);
    state.app_owner = owner;
    created(with(shapes::app(&state.web, &state.settings), secrets))
}

pub fn install_app(_: &mut State, api: &Api) -> Answer {
    if api.parameter("app_slug") != APP_SLUG {
        return Err(not_found());
    }
    let form = "<form method=post><button>Install</button></form>";
    Ok(page(200, "Install the App", form))
}

/// Installs the App for its owner, and sends the browser to the manifest's `setup_url`.
pub fn install(state: &mut State, _: &Api) -> Answer {
    let id = state.install(&state.app_owner.clone());
    let done = page(200, "The App is installed", "");
    let manifest = state.manifest.clone().unwrap_or_default();
    let Some(url) = manifest["setup_url"].as_str() else {
        return Ok(done);
    };
    let location = format!("{url}?installation_id={id}&setup_action=install");
    Ok(Reply::text(302, "").header("location", location))
}

pub fn pull(state: &mut State, api: &Api) -> Answer {
    let repository = &state.repositories[&state.locate(api, None)?];
    let pull = repository.pull(api.pull(repository)?);
    let content = format!(
        "<pre>{}</pre><hr><pre>{}</pre>",
        escape(&pull.body),
        escape(&repository.patch(pull))
    );
    Ok(page(
        200,
        &format!("{} #{}", pull.title, pull.number),
        &content,
    ))
}
