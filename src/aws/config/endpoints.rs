//! The `endpoints` block, and the names that each service goes by.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::checks::{text, url};
use crate::tfplugin::schema::Block;
use crate::tfplugin::{Attr, Type, Value};

/// A service that the provider calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Api {
    title: &'static str,
    /// Its argument names in the `endpoints` block. The first one that is set wins.
    pub(super) arguments: &'static [&'static str],
    /// Its name in a profile's `services` section and, in capitals, after `AWS_ENDPOINT_URL_`.
    pub id: &'static str,
}

impl Api {
    pub const AUTO_SCALING: Self = Self::new("Auto Scaling", &["autoscaling"], "auto_scaling");
    pub const EC2: Self = Self::new("EC2", &["ec2"], "ec2");
    pub const ELB: Self =
        Self::new("Classic Load Balancing", &["elb", "elasticloadbalancing"], "elastic_load_balancing");
    pub const ELB_V2: Self = Self::new(
        "Elastic Load Balancing",
        &["elbv2", "elasticloadbalancingv2"],
        "elastic_load_balancing_v2",
    );
    pub const KMS: Self = Self::new("KMS", &["kms"], "kms");
    pub const SECRETS_MANAGER: Self = Self::new("Secrets Manager", &["secretsmanager"], "secrets_manager");
    pub const SSM: Self = Self::new("Systems Manager, for Parameter Store", &["ssm"], "ssm");
    pub const SSO: Self = Self::new("the IAM Identity Center portal", &["sso"], "sso");
    pub const SSO_OIDC: Self = Self::new("IAM Identity Center's token service", &[], "sso_oidc");
    pub const STS: Self = Self::new("STS", &["sts"], "sts");

    pub(super) const IN_BLOCK: [Self; 9] = [
        Self::AUTO_SCALING,
        Self::EC2,
        Self::ELB,
        Self::ELB_V2,
        Self::KMS,
        Self::SECRETS_MANAGER,
        Self::SSM,
        Self::SSO,
        Self::STS,
    ];

    const fn new(title: &'static str, arguments: &'static [&'static str], id: &'static str) -> Self {
        Self { title, arguments, id }
    }
}

/// URLs by argument name. Not a `model!`, which would need a field for each of 300 names that we ignore.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Endpoints(BTreeMap<String, String>);

impl Endpoints {
    pub fn url(&self, api: Api) -> Option<&str> {
        api.arguments.iter().find_map(|name| self.0.get(*name)).map(String::as_str)
    }
}

static BLOCK: LazyLock<Block> = LazyLock::new(|| {
    let used = Api::IN_BLOCK.into_iter().flat_map(|api| {
        let description = format!("URL of {}.", api.title);
        api.arguments.iter().map(move |name| text::<String>().check(url).named(name, &description))
    });
    let others = include_str!("other_endpoints.txt").split_whitespace();
    Block::new(String::new(), used.chain(others.map(|name| text::<String>().named(name, ""))).collect())
});

impl Attr for Endpoints {
    fn ty() -> Type {
        BLOCK.ty.clone()
    }

    fn from_value(value: &Value) -> Self {
        Self(Attr::from_value(value))
    }

    fn to_value(&self) -> Value {
        BLOCK.build(|attribute| self.0.get(attribute.name).map_or(Value::Null, Attr::to_value))
    }

    fn nested() -> Option<&'static Block> {
        Some(&BLOCK)
    }
}
