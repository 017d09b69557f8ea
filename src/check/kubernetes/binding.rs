//! A TargetGroupBinding.

use super::object::{Identity, Object};
use super::value::{Field, Type};

/// Which controller and API version a binding is written for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavour {
    Alpha,
    Beta,
    AutoMode,
}

pub struct Binding<'a> {
    pub object: Object<'a>,
    pub flavour: Flavour,
}

impl<'a> Binding<'a> {
    pub fn of(object: Object<'a>) -> Option<Self> {
        let flavour = match object.api_version {
            _ if object.kind != "TargetGroupBinding" => return None,
            "elbv2.k8s.aws/v1alpha1" => Flavour::Alpha,
            "elbv2.k8s.aws/v1beta1" => Flavour::Beta,
            "eks.amazonaws.com/v1" => Flavour::AutoMode,
            _ => return None,
        };
        Some(Self { object, flavour })
    }

    pub fn arn(&self) -> Option<Field<'a>> {
        self.object.spec("targetGroupARN")
    }

    pub fn group_name(&self) -> Option<Field<'a>> {
        self.object.spec("targetGroupName")
    }

    pub fn assumes_role(&self) -> bool {
        self.object.spec("iamRoleArnToAssume").is_some()
    }

    pub fn is_multi_cluster(&self) -> bool {
        let flag = self.object.spec("multiClusterTargetGroup");
        flag.is_some_and(|flag| Type::of(flag.value) == Type::Boolean(true))
    }

    pub fn service(&self) -> Option<Identity<'a>> {
        let name = self.object.field(&["spec", "serviceRef", "name"])?;
        Some(self.object.neighbour(name.text()))
    }
}
