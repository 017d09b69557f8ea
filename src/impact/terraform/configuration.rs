//! What a plan's `configuration` adds: where each provider works, and which variables are sensitive.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::attributes::Tree;
use super::document::Plan;
use crate::base::arn::{AccountId, Arn, Region};

/// A shorter value would be found inside ordinary words.
const MIN_SECRET_BYTES: usize = 4;

/// The keys of `count` and `for_each` in an address.
static INSTANCE_KEYS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\[(?:[0-9]+|"(?:\\.|[^"\\])*")\]"#).expect("the pattern is valid")
});

#[derive(Default, Deserialize)]
#[serde(default)]
struct Configuration {
    provider_config: BTreeMap<String, Value>,
    root_module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Module {
    resources: Vec<Block>,
    module_calls: BTreeMap<String, ModuleCall>,
    variables: BTreeMap<String, Variable>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ModuleCall {
    module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block {
    address: String,
    provider_config_key: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Variable {
    sensitive: bool,
}

impl Configuration {
    /// A plan without a readable one still has its changes.
    fn of(plan: &Plan) -> Self {
        let json = plan.configuration.map_or("null", RawValue::get);
        serde_json::from_str(json).unwrap_or_default()
    }
}

/// Tells the account and region of resources that state none, such as those that do not exist yet.
#[derive(Default)]
pub(super) struct Providers {
    /// The provider of each resource block, by its address without instance keys.
    keys: HashMap<String, String>,
    locations: HashMap<String, Evidence>,
}

/// The accounts and regions that a provider's settings and existing resources state.
#[derive(Default)]
struct Evidence {
    accounts: BTreeSet<AccountId>,
    regions: BTreeSet<Region>,
}

impl Providers {
    pub fn of(plan: &Plan) -> Self {
        let configuration = Configuration::of(plan);
        let mut providers = Self::default();
        providers.add_module("", configuration.root_module);
        for (key, provider) in configuration.provider_config {
            let settings = &provider["expressions"];
            let role = settings["assume_role"]
                .as_array()
                .and_then(|roles| roles.last());
            let role =
                role.and_then(|role| Arn::parse(role["role_arn"]["constant_value"].as_str()?));
            let region = settings["region"]["constant_value"].as_str();
            let evidence = providers.locations.entry(key).or_default();
            evidence
                .accounts
                .extend(role.and_then(|role| role.account.parse().ok()));
            evidence
                .regions
                .extend(region.and_then(|region| region.parse().ok()));
        }
        for resource in &plan.resources {
            let arn = Tree::of(resource.change.before).texts("arn").pop();
            let Some(arn) = arn.as_deref().and_then(Arn::parse) else {
                continue;
            };
            let key = providers.key_of(&resource.address).to_owned();
            let evidence = providers.locations.entry(key).or_default();
            evidence.accounts.extend(arn.account.parse().ok());
            evidence.regions.extend(arn.region.parse().ok());
        }
        providers
    }

    fn add_module(&mut self, path: &str, module: Module) {
        for block in module.resources {
            let address = format!("{path}{}", block.address);
            self.keys.insert(address, block.provider_config_key);
        }
        for (name, call) in module.module_calls {
            self.add_module(&format!("{path}module.{name}."), call.module);
        }
    }

    /// Resources that have left the configuration share the empty key.
    fn key_of(&self, address: &str) -> &str {
        let block = INSTANCE_KEYS.replace_all(address, "");
        self.keys.get(&*block).map_or("", String::as_str)
    }

    /// The account of a resource's provider, if all evidence agrees.
    pub fn account_of(&self, address: &str) -> Option<AccountId> {
        only(&self.locations.get(self.key_of(address))?.accounts)
    }

    /// The region of a resource's provider, if all evidence agrees.
    pub fn region_of(&self, address: &str) -> Option<Region> {
        only(&self.locations.get(self.key_of(address))?.regions)
    }
}

fn only<T: Clone + Ord>(values: &BTreeSet<T>) -> Option<T> {
    values.first().filter(|_| values.len() == 1).cloned()
}

/// The strings in the plan's sensitive variables.
pub(super) fn sensitive_values(plan: &Plan) -> Vec<String> {
    let variables = Tree::of(plan.variables);
    let declared = Configuration::of(plan).root_module.variables;
    let mut pending: Vec<Value> = declared
        .iter()
        .filter(|(_, variable)| variable.sensitive)
        .map(|(name, _)| variables.get(name))
        .collect();
    let mut secrets = Vec::new();
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) if text.len() >= MIN_SECRET_BYTES => secrets.push(text),
            Value::Array(items) => pending.extend(items),
            Value::Object(members) => pending.extend(members.into_values()),
            _ => {}
        }
    }
    secrets
}
