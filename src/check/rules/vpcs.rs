//! The rules for resources that work only within one VPC.

use super::pass::Pass;
use crate::base::yaml::Node;
use crate::catalog::{Kind, Resource};
use crate::check::kubernetes::Object;
use crate::check::live::{Live, Seen};
use crate::config::Rule;
use crate::lookup::Part;

pub(super) const SAME_VPC: &str =
    "take them from the cluster's VPC; `vpc=` holds a lookup to one VPC";
pub(super) const REPLACE_ORPHAN: &str = "create the target group again in the cluster's VPC";

const SELECTOR_TERMS: [&[&str]; 2] = [
    &["spec", "subnetSelectorTerms"],
    &["spec", "securityGroupSelectorTerms"],
];

/// The kinds of object that put network interfaces into subnets, with their fields for subnets and
/// for security groups.
const INTERFACE_MAKERS: [(&str, [&[&str]; 2]); 4] = [
    ("EC2NodeClass", SELECTOR_TERMS),
    ("NodeClass", SELECTOR_TERMS),
    (
        "ENIConfig",
        [&["spec", "subnet"], &["spec", "securityGroups"]],
    ),
    (
        "StorageClass",
        [
            &["parameters", "subnetId"],
            &["parameters", "securityGroupIds"],
        ],
    ),
];

/// Says that two of the resources are in different VPCs, if they are, and gives the later one.
pub(super) fn mismatch<'r>(resources: &[&'r Resource]) -> Option<(String, &'r Resource)> {
    let mut placed = resources
        .iter()
        .filter_map(|resource| Some((*resource, resource.field("vpcId")?)));
    let (first, first_vpc) = placed.next()?;
    let (other, other_vpc) = placed.find(|(_, vpc)| *vpc != first_vpc)?;
    let message = format!(
        "`{}` and `{}` are in different VPCs, {first_vpc} and {other_vpc}",
        first.id, other.id
    );
    Some((message, other))
}

/// Warns of a node class or the like whose subnets and security groups are in different VPCs.
/// It is no error, since a security group can be associated with further VPCs.
pub(super) fn interfaces<'a>(pass: &mut Pass<'a>, object: &Object<'a>) {
    let Some((_, paths)) = INTERFACE_MAKERS
        .iter()
        .find(|(kind, _)| *kind == object.kind)
    else {
        return;
    };
    let fields = paths.iter().filter_map(|path| object.field(path));
    let ids: Vec<(&str, &Node)> = fields.flat_map(|field| network_ids(field.value)).collect();
    if ids.len() < 2 {
        return;
    }
    let resources: Vec<&Resource> = ids
        .iter()
        .filter_map(|(id, _)| pass.live.by_id(id).found())
        .collect();
    if let Some((message, other)) = mismatch(&resources)
        && let Some((_, place)) = ids.iter().find(|(id, _)| *id == other.id)
    {
        let finding = object.error(Rule::VpcMismatch, place, message, SAME_VPC);
        pass.add(finding.warning());
    }
}

/// The subnets and security groups in a comma list, a list of ids, or a list of terms with an `id`.
fn network_ids(value: &Node) -> Vec<(&str, &Node)> {
    let items = value.items().iter();
    let scalars = items
        .map(|item| item.get("id").unwrap_or(item))
        .chain([value]);
    let mut ids = Vec::new();
    for scalar in scalars {
        let entries = scalar.text().unwrap_or_default().split(',').map(str::trim);
        let entries =
            entries.filter(|entry| Kind::Subnet.is_id(entry) || Kind::SecurityGroup.is_id(entry));
        ids.extend(entries.map(|id| (id, scalar)));
    }
    ids
}

/// Says that a target group has outlived its VPC, if it has.
pub(super) fn orphaned(live: &Live, group: Seen<&Resource>) -> Option<String> {
    // The VPCs are asked for before the group is found, so that `iam-policy --checks` sees the read.
    live.listing(Kind::Vpc, Part::List)?;
    let group = group.found()?;
    let vpc = group.field("vpcId")?;
    let name = group.names.first().unwrap_or(&group.id);
    matches!(live.by_id(vpc), Seen::Missing).then(|| {
        format!("the VPC of the target group `{name}`, {vpc}, is gone, so no target can join it")
    })
}
