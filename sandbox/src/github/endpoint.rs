//! Finds a request's route, and makes the checks that all routes of its kind share.

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::json;

use super::api::{Api, Handler, ROUTES, error, graphql, not_found};
use super::auth::{self, Access, Token};
use super::{GitHub, State, shapes, smart_http};
use crate::calls::{Call, Service};
use crate::faults::Fault;
use crate::http::{self, Answer, Endpoint, Reply, Request};

const GRAPHQL: &str = "/api/graphql";

pub(crate) fn actions() -> impl Iterator<Item = &'static str> {
    let routes = ROUTES.iter().map(|(action, _)| *action);
    routes
        .chain(graphql::MUTATIONS)
        .chain([graphql::QUEUE_QUERY])
        .chain(smart_http::ACTIONS)
}

struct Route {
    action: &'static str,
    handler: Handler,
    parameters: HashMap<&'static str, String>,
}

impl Route {
    fn find(request: &Request) -> Option<Self> {
        let api_path = request.path.strip_prefix("/api/v3");
        let path = api_path.unwrap_or(&request.path);
        ROUTES.iter().find_map(|&(action, handler)| {
            let (method, pattern) = action.split_once(' ')?;
            if method != request.method || matches!(handler, Handler::Page(_)) == api_path.is_some()
            {
                return None;
            }
            // Every route of a repository is also served under its id, where a rename redirects.
            let by_id = || {
                let rest = pattern.strip_prefix("/repos/{owner}/{repo}/")?;
                let (id, tail) = path.strip_prefix("/repositories/")?.split_once('/')?;
                let mut parameters = capture(rest, tail)?;
                parameters.insert("id", id.into());
                Some(parameters)
            };
            Some(Self {
                action,
                handler,
                parameters: capture(pattern, path).or_else(by_id)?,
            })
        })
    }
}

fn capture(pattern: &'static str, path: &str) -> Option<HashMap<&'static str, String>> {
    let wanted: Vec<_> = pattern.split('/').collect();
    // A branch's name may hold slashes.
    let open_ended = pattern.ends_with("{branch}") || pattern.ends_with("{ref}");
    let given: Vec<_> = path
        .splitn(wanted.len() + usize::from(!open_ended), '/')
        .collect();
    if given.len() != wanted.len() {
        return None;
    }
    let mut parameters = HashMap::new();
    for (wanted, given) in wanted.into_iter().zip(given) {
        match wanted
            .strip_prefix('{')
            .and_then(|name| name.strip_suffix('}'))
        {
            Some(name) if !given.is_empty() => drop(parameters.insert(name, http::decode(given))),
            None if wanted == given => {}
            _ => return None,
        }
    }
    Some(parameters)
}

fn repository_name(parameters: &HashMap<&'static str, String>) -> Option<String> {
    Some(format!(
        "{}/{}",
        parameters.get("owner")?,
        parameters.get("repo")?
    ))
}

impl Endpoint for GitHub {
    fn describe(&self, request: &Request) -> Call {
        if let Some(target) = smart_http::Target::of(request) {
            return target.describe(self, request);
        }
        if request.path == GRAPHQL {
            let is_query = graphql::is_queue_query(request);
            let action = match graphql::mutation(request) {
                Some(mutation) => mutation,
                None if is_query => graphql::QUEUE_QUERY,
                None => "POST /graphql",
            };
            let call = Call::new(Service::GitHub, action, request);
            return Call {
                write: !is_query,
                rate_limited: true,
                ..call
            };
        }
        let service = if request.path.starts_with("/api/") {
            Service::GitHub
        } else {
            Service::Web
        };
        let Some(route) = Route::find(request) else {
            return Call::new(
                service,
                &format!("{} {}", request.method, request.path),
                request,
            );
        };
        let in_repository = matches!(route.handler, Handler::Repo(..));
        Call {
            write: in_repository && request.method != "GET",
            rate_limited: in_repository || matches!(route.handler, Handler::Token(_)),
            repository: repository_name(&route.parameters),
            ..Call::new(service, route.action, request)
        }
    }

    fn answer(&self, request: &Request) -> Answer {
        if let Some(target) = smart_http::Target::of(request) {
            return target.answer(self, request);
        }
        if request.path.starts_with("/api/") {
            check_headers(request)?;
        }
        let mut state = self.state.lock();
        if request.path == GRAPHQL && request.method == "POST" {
            let token = state.authenticate(request)?;
            let api = Api::new(request, HashMap::new(), &state, Some(token.clone()))?;
            let access = if graphql::is_queue_query(request) {
                Access::Read
            } else {
                Access::Write
            };
            return Ok(state.metered(&token, access, |state| graphql::answer(state, &api)));
        }
        let Route {
            handler,
            parameters,
            ..
        } = Route::find(request).ok_or_else(not_found)?;
        let token = match handler {
            Handler::Page(_) | Handler::Open(_) => None,
            Handler::App(_) => auth::check_jwt(request).map(|()| None)?,
            Handler::Token(_) | Handler::Repo(..) => Some(state.authenticate(request)?),
        };
        let api = Api::new(request, parameters, &state, token.clone())?;
        let run = |state: &mut State| state.run(handler, &api).unwrap_or_else(|refusal| refusal);
        let access = if request.method == "GET" {
            Access::Read
        } else {
            Access::Write
        };
        Ok(match &token {
            Some(token) => state.metered(token, access, run),
            None => run(&mut state),
        })
    }

    fn refuse(&self, request: &Request, fault: Fault) -> Reply {
        let reply = match fault {
            Fault::Status(status) => error(status, "Server Error"),
            Fault::RateLimit { reset_in } => {
                let reset = Timestamp::now()
                    .as_second()
                    .saturating_add_unsigned(reset_in);
                let mut reply = auth::primary_limit(self.state.lock().settings.rate_limit, reset);
                if request.path == GRAPHQL {
                    let limited =
                        json!({"type": "RATE_LIMITED", "message": "API rate limit exceeded"});
                    reply.status = 200;
                    reply.body = json!({"errors": [limited]}).to_string().into();
                }
                reply
            }
            Fault::SecondaryRateLimit {
                status,
                retry_after,
            } => auth::secondary_limit(status, retry_after),
            Fault::ExpiredToken => auth::bad_credentials(),
            Fault::AccessDenied => auth::not_accessible(),
            _ => auth::secondary_limit(429, Some(1)),
        };
        if smart_http::Target::of(request).is_some() {
            smart_http::reword(reply)
        } else {
            reply
        }
    }
}

fn check_headers(request: &Request) -> Result<(), Reply> {
    if request.header("user-agent").is_none_or(str::is_empty) {
        return Err(Reply::text(
            403,
            "Please make sure your request has a User-Agent header",
        ));
    }
    match request.header("x-github-api-version") {
        None | Some("2022-11-28") => Ok(()),
        Some(_) => Err(error(400, "Unsupported 'X-GitHub-Api-Version'")),
    }
}

impl State {
    fn run(&mut self, handler: Handler, api: &Api) -> Answer {
        let (need, handler) = match handler {
            Handler::Repo(need, handler) => (need, handler),
            Handler::Page(handler)
            | Handler::Open(handler)
            | Handler::App(handler)
            | Handler::Token(handler) => return handler(self, api),
        };
        let id = self.locate(api, Some(api.token()))?;
        api.token().require(need)?;
        if api.request.method != "GET" && self.repositories[&id].archived {
            return Err(error(403, "Repository was archived so is read-only."));
        }
        self.change(id, |repository| handler(repository, api))
    }

    /// The repository that the path names, or the redirect from a name that it once had.
    pub fn locate(&self, api: &Api, token: Option<&Token>) -> Result<u64, Reply> {
        let name = repository_name(&api.parameters);
        let repository = match &name {
            Some(name) => self.named(name),
            None => self.repositories.get(&api.number("id")?),
        };
        let repository = repository
            .filter(|repository| token.is_none_or(|token| self.reaches(token, repository)))
            .ok_or_else(not_found)?;
        if name.is_none_or(|name| name.eq_ignore_ascii_case(&repository.name)) {
            return Ok(repository.id);
        }
        let Request {
            method,
            path,
            query,
            ..
        } = api.request;
        let mut url = format!("{}/repositories/{}", shapes::api(&self.web), repository.id);
        url.extend(path.split('/').skip(6).flat_map(|segment| ["/", segment]));
        if !query.is_empty() {
            url = format!("{url}?{query}");
        }
        let status = if method == "GET" { 301 } else { 307 };
        let body = json!({"message": "Moved Permanently", "url": url});
        Err(Reply::json(status, &body).header("location", url))
    }
}
