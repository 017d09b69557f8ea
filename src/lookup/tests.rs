//! Matching and liveness, over inventories that are written by hand.

use serde_json::{Value, json};

use super::{Inventory, Liveness, Miss, Need, Part, Query, Read};
use crate::catalog::{Function, Kind, Shape};

const OWN: &str = "111111111111";
const SHARED: &str = "333333333333";

fn empty() -> Inventory {
    let mut inventory = Inventory::new(OWN.parse().unwrap(), "eu-west-1".parse().unwrap());
    inventory
        .accounts
        .insert("shared".to_owned(), SHARED.parse().unwrap());
    inventory
}

/// Answers a read with these resources.
fn answer(inventory: &mut Inventory, need: &Need, resources: Value) {
    let listing = inventory.listing_for_mut(need);
    listing.add(serde_json::from_value(resources).unwrap());
    listing.set_state(need.part.clone(), Read::Done);
}

fn listed(kind: Kind, resources: Value) -> Inventory {
    let mut inventory = empty();
    let list = inventory.need(kind, Part::List);
    answer(&mut inventory, &list, resources);
    inventory
}

fn resolve(inventory: &Inventory, lookup: &str) -> Result<Vec<String>, Miss> {
    let words: Vec<&str> = lookup.split(' ').collect();
    let query = Query::parse(Function::named(words[0]).unwrap(), &words[1..]).unwrap();
    inventory.resolve(&query).map(|answer| answer.values)
}

#[track_caller]
fn unread(liveness: Liveness) -> Need {
    match liveness {
        Liveness::Unread(need) => need,
        other => panic!("{other:?}"),
    }
}

#[test]
fn every_selector_must_match_and_a_tie_is_refused() {
    let inventory = listed(
        Kind::Subnet,
        json!([
            {"id": "subnet-1", "names": ["app-b"], "fields": {"zone": "b"}, "tags": {"tier": "app"}},
            {"id": "subnet-2", "names": ["app-a"], "fields": {"zone": "a"}},
            {"id": "subnet-3", "names": ["app-c"], "unusable": "pending"},
            {"id": "subnet-4", "names": ["ap"]},
        ]),
    );
    assert_eq!(
        resolve(&inventory, "subnets prefix=app").unwrap(),
        ["subnet-2", "subnet-1"]
    );
    assert_eq!(
        resolve(&inventory, "subnet prefix=app tag:tier=app").unwrap(),
        ["subnet-1"]
    );
    assert!(matches!(
        resolve(&inventory, "subnet prefix=app"),
        Err(Miss::Refused { .. })
    ));
    for waits in [
        "subnet app-c",
        "subnet app",
        "subnet ap prefix=app",
        "subnets prefix=app count=3",
    ] {
        assert!(
            matches!(resolve(&inventory, waits), Err(Miss::NoMatch { .. })),
            "{waits}"
        );
    }
    assert!(matches!(
        resolve(&inventory, "subnet ap account=shared"),
        Err(Miss::Unread(_))
    ));
}

#[test]
fn every_identifying_field_finds_its_resource() {
    let reader = "db.cluster-ro-abc123.eu-west-1.rds.amazonaws.com";
    let inventory = listed(
        Kind::DbCluster,
        json!([{"id": "writer", "fields": {"readerHost": reader}}]),
    );
    let found = inventory.liveness(Shape::of(reader).unwrap(), reader);
    assert!(matches!(found, Liveness::Live(cluster) if cluster.id == "writer"));
}

#[test]
fn an_id_is_asked_for_where_it_says_that_it_is() {
    let ask = |account: &str| {
        let url = format!("{account}.dkr.ecr.us-east-2.amazonaws.com/web");
        match empty().liveness(Shape::of(&url).unwrap(), &url) {
            Liveness::Unread(need) => Some((need.account.is_some(), need.region.to_string())),
            _ => None,
        }
    };
    assert_eq!(ask(OWN), Some((false, "us-east-2".to_owned())));
    assert_eq!(ask(SHARED), Some((true, "us-east-2".to_owned())));
    assert_eq!(ask("999999999999"), None);
}

#[test]
fn a_bare_id_is_dead_only_once_every_account_has_answered() {
    let id = "vpc-0123abcd";
    let shape = Shape::of(id).unwrap();
    let mut inventory = listed(Kind::Vpc, json!([]));
    let further = unread(inventory.liveness_in_any_account(shape, id));

    let mut denied = inventory.clone();
    denied.deny(&further, "no");
    assert_eq!(denied.liveness_in_any_account(shape, id), Liveness::Unknown);

    answer(&mut inventory, &further, json!([]));
    assert_eq!(inventory.liveness_in_any_account(shape, id), Liveness::Dead);

    answer(
        &mut inventory,
        &further,
        json!([{"id": id, "names": ["hub"]}]),
    );
    let lookups = inventory.lookups_by_name(shape, id);
    assert_eq!(lookups[0].to_string(), "vpc hub account=shared");
}

#[test]
fn a_key_is_believed_only_with_its_state() {
    let id = "12345678-1234-1234-1234-123456789012";
    let arn = format!("arn:aws:kms:eu-west-1:{OWN}:key/{id}");
    let mut inventory = listed(Kind::KmsKey, json!([{"id": arn, "names": ["shop"]}]));
    let state = unread(inventory.liveness(Shape::of(&arn).unwrap(), &arn));
    assert_eq!(state.part, Part::Item(id.to_owned()));
    assert_eq!(
        resolve(&inventory, "kmsKey shop"),
        Err(Miss::Unread(vec![state.clone()]))
    );

    answer(
        &mut inventory,
        &state,
        json!([{"id": arn, "unusable": "disabled"}]),
    );
    assert!(
        matches!(resolve(&inventory, "kmsKey shop"), Err(Miss::NoMatch { reason }) if reason.ends_with("is disabled"))
    );
}
