//! The API's description, with its shapes taken from the types that it serves.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use super::dispatch::{Accepted, DispatchRequest};
use super::ids::{IdPage, IdQuery};
use super::impact::ImpactRequest;
use super::read::{ListQuery, Page, Repository, WithFiles};
use crate::impact::ImpactReport;
use crate::server::http::error::HttpError;
use crate::store::{Dispatch, EnvironmentRow, RunRow};

pub fn openapi() -> Value {
    let mut types = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .into_generator();
    let types = &mut types;
    let listing = ListQuery::json_schema(types).to_value();
    let id_search = IdQuery::json_schema(types).to_value();
    let path = |names: &[&str]| {
        names
            .iter()
            .map(|name| {
                json!({
                    "name": name,
                    "in": "path",
                    "required": true,
                    "schema": {"type": "string"},
                })
            })
            .collect::<Value>()
    };

    let mut dispatch = operation::<Accepted>(types, "dispatch", "Ask for a run", "202", json!([]));
    dispatch["requestBody"] =
        json!({"required": true, "content": content::<DispatchRequest>(types)});
    let mut follow = operation::<Dispatch>(
        types,
        "getDispatch",
        "Follow a dispatch, for a day",
        "200",
        path(&["id"]),
    );
    let mut impact = operation::<ImpactReport>(
        types,
        "predictImpact",
        "What a Terraform plan does to the ids in git",
        "200",
        json!([]),
    );
    impact["requestBody"] = json!({"required": true, "content": content::<ImpactRequest>(types)});
    for open_to_jobs in [&mut dispatch, &mut follow, &mut impact] {
        open_to_jobs["security"] = json!([{"apiToken": []}, {"githubActions": []}]);
    }
    let repositories = operation::<Page<Repository>>(
        types,
        "listRepositories",
        "The repositories that are served",
        "200",
        json!([]),
    );
    let environments = operation::<Page<EnvironmentRow>>(
        types,
        "listEnvironments",
        "Environments, worst first",
        "200",
        query_parameters(&listing, &[]),
    );
    let environment = operation::<WithFiles<EnvironmentRow>>(
        types,
        "getEnvironment",
        "An environment with its files and lookups",
        "200",
        path(&["repositoryId", "environment"]),
    );
    let ids = operation::<IdPage>(
        types,
        "listIds",
        "Each place where an id stands",
        "200",
        query_parameters(&id_search, &[]),
    );
    let runs = operation::<Page<RunRow>>(
        types,
        "listRuns",
        "Runs, newest first",
        "200",
        query_parameters(&listing, &["status"]),
    );
    let run = operation::<WithFiles<RunRow>>(
        types,
        "getRun",
        "A run with its diffs and errors",
        "200",
        path(&["id"]),
    );
    let paths = json!({
        "/api/v1/dispatch": {"post": dispatch},
        "/api/v1/dispatches/{id}": {"get": follow},
        "/api/v1/repositories": {"get": repositories},
        "/api/v1/environments": {"get": environments},
        "/api/v1/environments/{repositoryId}/{environment}": {"get": environment},
        "/api/v1/ids": {"get": ids},
        "/api/v1/impact": {"post": impact},
        "/api/v1/runs": {"get": runs},
        "/api/v1/runs/{id}": {"get": run},
    });
    json!({
        "openapi": "3.1.0",
        "info": {"title": "arnsync", "version": "1"},
        "security": [{"apiToken": []}],
        "paths": paths,
        "components": {
            "schemas": types.take_definitions(true),
            "securitySchemes": {
                "apiToken": {
                    "type": "http",
                    "scheme": "bearer",
                    "description": "The server's ARNSYNC_API_TOKEN. For all but a dispatch, also its ARNSYNC_READ_TOKEN.",
                },
                "githubActions": {
                    "type": "http",
                    "scheme": "bearer",
                    "bearerFormat": "JWT",
                    "description": "A job's OIDC token, with the server's publicUrl as its audience.",
                },
            },
        },
    })
}

/// The fields of a query string's schema as parameters, but for those in `without`.
fn query_parameters(schema: &Value, without: &[&str]) -> Value {
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties
        .filter(|(name, _)| !without.contains(&name.as_str()))
        .map(|(name, schema)| json!({"name": name, "in": "query", "schema": schema}))
        .collect()
}

fn operation<T: JsonSchema>(
    types: &mut SchemaGenerator,
    id: &str,
    summary: &str,
    status: &str,
    parameters: Value,
) -> Value {
    let responses = json!({
        status: {"description": summary, "content": content::<T>(types)},
        "default": {"description": "The request is not served", "content": content::<HttpError>(types)},
    });
    json!({"operationId": id, "summary": summary, "parameters": parameters, "responses": responses})
}

fn content<T: JsonSchema>(types: &mut SchemaGenerator) -> Value {
    json!({"application/json": {"schema": types.subschema_for::<T>()}})
}
