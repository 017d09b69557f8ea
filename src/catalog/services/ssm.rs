//! Parameter Store. Nothing is ever decrypted, and a SecureString's cipher text is dropped here.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{Field, Item, List, NameRule, Naming, Purpose, Reader, Spec, Tags};

const SERVICE: Service = Service {
    name: "ssm",
    sdk_id: "SSM",
    protocol: Protocol::Json {
        version: "1.1",
        target: "AmazonSSM",
    },
    scope: Scope::Regional,
    endpoint: |to| to.regional_with_plain_govcloud("ssm"),
    rate: Rate::new(30, 30),
};

pub static PARAMETER: Spec = Spec {
    function: "parameter",
    plural: None,
    noun: "parameter",
    service: &SERVICE,
    holds_data: false,
    named_by: "its name in SSM Parameter Store",
    name_rule: NameRule::Exact,
    fields: &[Field::plain("value")],
    selectors: &[],
    pick: None,
    list: List::None,
    tags: Tags::None,
    item: Some(Item {
        purpose: Purpose::Direct,
        reader: Reader::Signed(
            Call::new(&SERVICE, "GetParameters", "Parameters")
                .input(|context| json!({"Names": context.keys}))
                // A name that SSM cannot take is one that does not exist.
                .absent(&["ValidationException"]),
            parameter,
        ),
        batch: 10,
        key: |_, _| None,
    }),
    events: &["PutParameter", "DeleteParameter", "DeleteParameters"],
    terraform: &[("aws_ssm_parameter", &["name"])],
    terraform_naming: Naming::by(&["name"]).leading_to("value"),
};

/// The parameter under the name that it was asked for, which may be an ARN and end in `:version`.
fn parameter(found: Node, context: &Context) -> Option<Resource> {
    let asked = context.key();
    let selector = found.text("Selector").unwrap_or_default();
    let bare = asked.strip_suffix(&selector)?;
    let spellings = [found.text("Name"), found.text("ARN")];
    if !spellings.iter().flatten().any(|name| name == bare) {
        return None;
    }
    let is_plain = matches!(found.text("Type").as_deref(), Some("String" | "StringList"));
    let parameter = Resource::new(asked)
        .named([asked.to_owned()])
        .with("value", found.text("Value").filter(|_| is_plain));
    Some(parameter)
}
