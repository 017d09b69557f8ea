//! The set-up form's answers, and the faults that would make a grant match nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use crate::base::text;
use crate::base::web_url::WebUrl;
use crate::server::settings::Wildcard;

/// GitHub's limit for an App's name.
pub const MAX_NAME_CHARACTERS: usize = 34;
const MAX_OWNER_CHARACTERS: usize = 39;
const MAX_LIST_ITEMS: usize = 200;
const MAX_ITEM_BYTES: usize = 600;
const EXAMPLE_ROLE: &str = "arn:aws:iam::111111111111:role/arnsync";

/// The fields of the form, as they were typed. A box that is ticked has a value.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answers {
    pub organisation: String,
    pub name: String,
    pub public_url: String,
    pub no_webhooks: Option<String>,
    pub team_reviewers: Option<String>,
    pub repositories: String,
    pub roles: String,
    pub onboard: Option<String>,
}

/// What is wrong with each field, by the field's name.
pub type Faults = BTreeMap<&'static str, String>;

/// Answers without faults.
pub struct Choices {
    /// Empty for the person's own account.
    pub organisation: String,
    pub public_url: WebUrl,
    pub repositories: Vec<String>,
    pub roles: Vec<String>,
    pub onboard: bool,
}

impl Answers {
    /// Checks every field, so that one round shows all faults.
    pub fn check(&self) -> Result<Choices, Faults> {
        let organisation = self.organisation.trim();
        let repositories = words(&self.repositories.replace(',', " "));
        // A role's name may hold a comma.
        let roles = words(&self.roles.replace(",arn:", " arn:"));
        let public_url = check_address(self.public_url.trim());
        let organisation_fault = check_organisation(organisation).err();
        let owner = Some(organisation).filter(|_| organisation_fault.is_none());
        let repositories_fault = check_each(&repositories, check_repository)
            .and_then(|()| check_owners(&repositories, owner.unwrap_or_default()));
        let faults = [
            ("organisation", organisation_fault),
            ("name", check_name(self.name.trim()).err()),
            ("public_url", public_url.clone().err()),
            ("repositories", repositories_fault.err()),
            ("roles", check_each(&roles, check_role).err()),
        ];
        let faults: Faults = faults
            .into_iter()
            .filter_map(|(field, fault)| Some((field, fault?)))
            .collect();
        match public_url {
            Ok(public_url) if faults.is_empty() => Ok(Choices {
                organisation: organisation.to_owned(),
                public_url,
                repositories,
                roles,
                onboard: self.onboard.is_some(),
            }),
            _ => Err(faults),
        }
    }
}

impl Choices {
    /// The first grant, as `setup.json` has it.
    pub fn grant(&self) -> Value {
        json!({"repositories": self.repositories, "roles": self.roles, "onboard": self.onboard})
    }

    /// The repositories that an App of this owner can never be installed on.
    pub fn foreign_to(&self, owner: &str) -> Vec<&str> {
        foreign(&self.repositories, owner)
    }
}

/// Splits a list, which may have been pasted from YAML with its dashes and quotes.
fn words(list: &str) -> Vec<String> {
    list.split_whitespace()
        .map(|word| word.trim_matches([',', '"', '\'', '`']))
        .filter(|word| !matches!(*word, "" | "-"))
        .map(str::to_owned)
        .collect()
}

fn check_each(items: &[String], check: fn(&str) -> Result<(), String>) -> Result<(), String> {
    if items.is_empty() {
        return Err("Name at least one.".to_owned());
    }
    if items.len() > MAX_LIST_ITEMS || items.iter().any(|item| item.len() > MAX_ITEM_BYTES) {
        return Err(format!(
            "Name at most {MAX_LIST_ITEMS}, each of at most {MAX_ITEM_BYTES} characters. `*` stands \
             for many."
        ));
    }
    for item in items {
        check(item)?;
        Wildcard::try_from(item.clone())?;
    }
    Ok(())
}

fn is_owner_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "-_".contains(character)
}

fn check_organisation(name: &str) -> Result<(), String> {
    if name.len() <= MAX_OWNER_CHARACTERS && name.chars().all(is_owner_character) {
        return Ok(());
    }
    Err("Write the name as it stands in the organisation's address, such as `acme`.".to_owned())
}

fn check_name(name: &str) -> Result<(), String> {
    if name.chars().count() <= MAX_NAME_CHARACTERS {
        return Ok(());
    }
    Err(format!(
        "GitHub allows an App's name {MAX_NAME_CHARACTERS} characters."
    ))
}

fn check_address(text: &str) -> Result<WebUrl, String> {
    let address: WebUrl = text.parse().map_err(
        |_| "Write an address such as `https://arnsync.example.com`, without a password or query.",
    )?;
    let url = Url::parse(&address.0).map_err(|error| error.to_string())?;
    let origin = url.origin().ascii_serialization();
    if origin != address.0 {
        return Err(format!(
            "arnsync cannot be served under a path. Write `{origin}`, or give it a host name of its own."
        ));
    }
    Ok(address)
}

fn check_repository(text: &str) -> Result<(), String> {
    // The start of a clone URL or of a page's address, and then the owner and the name.
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:[a-z+]+://[^/]+/|[^/@]+@[^/:]+:|[^/]+\.[^/]+/)([^/]+/[^/?#]+)").unwrap()
    });
    let in_address = ADDRESS.captures(text).and_then(|found| found.get(1));
    let plain = in_address.map_or(text, |found| found.as_str());
    let plain = plain.trim_end_matches('/').trim_end_matches(".git");
    let is_name = plain.split_once('/').is_some_and(|(owner, name)| {
        let in_owner = |character| is_owner_character(character) || character == '*';
        let in_name = |character| in_owner(character) || character == '.';
        !owner.is_empty()
            && !name.is_empty()
            && owner.chars().all(in_owner)
            && name.chars().all(in_name)
    });
    if !is_name {
        Err("Name each repository as owner/name, such as `acme/gitops` or `acme/*`.".to_owned())
    } else if plain != text {
        Err(format!("Write only the owner and the name: `{plain}`."))
    } else {
        Ok(())
    }
}

fn owner_of(repository: &str) -> &str {
    repository.split('/').next().unwrap_or_default()
}

fn foreign<'a>(repositories: &'a [String], owner: &str) -> Vec<&'a str> {
    let is_own = |repository: &str| {
        let glob = Wildcard::try_from(owner_of(repository).to_owned());
        glob.is_ok_and(|glob| glob.matches_in_any_case(owner))
    };
    let all = repositories.iter().map(String::as_str);
    all.filter(|repository| !is_own(repository)).collect()
}

/// A private App can be installed only by its owner, so every repository must be that owner's.
fn check_owners(repositories: &[String], organisation: &str) -> Result<(), String> {
    if organisation.is_empty() {
        let owners: BTreeSet<String> = repositories
            .iter()
            .map(|repository| owner_of(repository).to_lowercase())
            .filter(|owner| !owner.contains('*'))
            .collect();
        return match owners.len() {
            0 | 1 => Ok(()),
            _ => Err(format!(
                "The App can serve only one owner, but these are {}.",
                text::quoted_list(&Vec::from_iter(owners))
            )),
        };
    }
    match foreign(repositories, organisation).as_slice() {
        [] => Ok(()),
        others => Err(format!(
            "The App will belong to `{organisation}`, so it cannot be installed on {}. Correct the \
             repository or the organisation.",
            text::quoted_list(others)
        )),
    }
}

fn check_role(text: &str) -> Result<(), String> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^arn:(?:aws(?:-[a-z-]+)?\*?|\*):iam::([^:]+):role/([^:]*[^:/])$").unwrap()
    });
    let Some(parts) = FORM.captures(text) else {
        return Err(format!(
            "Name each role by its ARN, such as `{EXAMPLE_ROLE}`, with two colons after `iam`. \
             `{text}` is not one."
        ));
    };
    let (_, [account, name]) = parts.extract();
    let digits = account.bytes().filter(u8::is_ascii_digit).count();
    let stars = account.matches('*').count();
    let is_account = digits + stars == account.len() && (digits == 12 || stars > 0 && digits < 12);
    if !is_account && account != "{account}" {
        return Err(format!(
            "`{account}` is not an account's id. Write all 12 digits, with any leading zero and \
             without hyphens, or `{{account}}` for any account."
        ));
    }
    let in_name =
        |character: char| character.is_ascii_alphanumeric() || "_+=,.@-/*".contains(character);
    if !name.replace("{account}", "").chars().all(in_name) {
        return Err(format!(
            "No role can be named `{name}`. Write `*` for a part that varies, such as the \
             environment's name."
        ));
    }
    Ok(())
}
