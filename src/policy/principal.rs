//! Principals: their kinds, their forms, and which of them AWS accepts.

use std::collections::BTreeSet;

use super::problem::quoted;
use crate::arn::Arn;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Principal {
    pub kind: Kind,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Aws,
    CanonicalUser,
    Federated,
    Service,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Aws, Self::CanonicalUser, Self::Federated, Self::Service];

    pub fn name(self) -> &'static str {
        match self {
            Self::Aws => "AWS",
            Self::CanonicalUser => "CanonicalUser",
            Self::Federated => "Federated",
            Self::Service => "Service",
        }
    }
}

/// ARNs as principals.
impl<'a> Arn<'a> {
    /// `text` as the ARN of an IAM or STS identity.
    pub fn identity(text: &'a str) -> Option<Self> {
        let is_of_aws = |arn: &Self| arn.partition == "aws" || arn.partition.starts_with("aws-");
        Self::parse(text)
            .filter(|arn| matches!(arn.service, "iam" | "sts") && arn.region.is_empty() && is_of_aws(arn))
    }

    /// `text` as the ARN that an account id is short for.
    pub fn root(text: &'a str) -> Option<Self> {
        Self::identity(text)
            .filter(|arn| arn.service == "iam" && arn.resource == "root" && is_account_id(arn.account))
    }

    /// The role, if this is one of its sessions.
    pub fn assumed_role(&self) -> Option<&'a str> {
        Some(self.resource.strip_prefix("assumed-role/")?.split_once('/')?.0)
    }

    pub fn is_session(&self) -> bool {
        self.assumed_role().is_some() || self.resource.starts_with("federated-user/")
    }

    fn names_an_identity(&self) -> bool {
        let path: Vec<_> = self.resource.split('/').collect();
        match path[..] {
            ["root"] => true,
            ["role" | "user", .., name] | ["federated-user", name] => !name.is_empty(),
            ["assumed-role", role, session] => !role.is_empty() && !session.is_empty(),
            _ => false,
        }
    }
}

pub fn is_account_id(text: &str) -> bool {
    text.len() == 12 && text.bytes().all(|b| b.is_ascii_digit())
}

/// The account, if the principal stands for a whole one.
pub fn whole_account(name: &str) -> Option<&str> {
    if is_account_id(name) { Some(name) } else { Arn::root(name).map(|arn| arn.account) }
}

/// The account that the principal is, or belongs to.
pub fn account_of(name: &str) -> Option<&str> {
    whole_account(name).or_else(|| Arn::identity(name).map(|arn| arn.account))
}

/// Returns "role" or "user" if `name` is the unique id of one. AWS shows that id instead of the ARN while the
/// identity is very new, and after it is deleted.
pub fn kind_of_unique_id(name: &str) -> Option<&'static str> {
    // A session of such a role shows as "id:session".
    let id = name.split(':').next()?;
    let is_id = id.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit());
    match id.get(..4)? {
        "AROA" if is_id => Some("role"),
        "AIDA" if is_id => Some("user"),
        _ => None,
    }
}

/// Removes each account id whose root ARN is listed too.
pub fn drop_repeated_accounts(principals: &mut BTreeSet<Principal>) {
    let roots = principals.iter().filter(|p| p.kind == Kind::Aws).filter_map(|p| Arn::root(&p.name));
    let repeats: Vec<_> = roots.map(|root| Principal::aws(root.account)).collect();
    for repeat in &repeats {
        principals.remove(repeat);
    }
}

impl Principal {
    pub fn aws(name: &str) -> Self {
        Self { kind: Kind::Aws, name: name.to_owned() }
    }

    /// Why AWS would refuse this principal, and what to do.
    pub fn problem(&self) -> Option<String> {
        let name = self.name.as_str();
        let problem = match self.kind {
            Kind::Aws if name == "*" || is_cloudfront_identity(name) => return None,
            _ if name.contains('*') => {
                "holds a wildcard, and principals are never matched by pattern. Name each one, or use \"*\" \
                 with a condition such as ArnLike on aws:PrincipalArn."
            }
            _ if name.contains("${") => {
                "holds a placeholder, which AWS does not fill in here. Give the value."
            }
            _ if !name.bytes().all(|b| b.is_ascii_graphic()) => {
                "holds a space or a character outside ASCII. Remove it."
            }
            Kind::Aws => aws_principal_problem(name)?,
            Kind::Service if !is_service_name(name) => {
                "is not a service. Use a name such as \"logs.amazonaws.com\", and list ARNs under \"AWS\"."
            }
            _ => return None,
        };
        Some(format!("{} {problem}", quoted(name)))
    }
}

fn aws_principal_problem(name: &str) -> Option<&'static str> {
    Some(match Arn::identity(name) {
        Some(arn) if !is_account_id(arn.account) => "has no 12-digit account id. Correct the ARN.",
        Some(arn) if arn.names_an_identity() => return None,
        Some(arn) if arn.resource.starts_with("group/") => {
            "is a group, which cannot be a principal. Name its users, or a role that they assume."
        }
        Some(_) => "is not an account, role, user or session. End the ARN in root, role/NAME or user/NAME.",
        None if is_account_id(name) => return None,
        None if name.bytes().all(|b| b.is_ascii_digit() || b == b'-') => {
            "is not an account id. Write all 12 digits in quotes, with leading zeros and without dashes."
        }
        None if kind_of_unique_id(name).is_some() => return None,
        None if is_service_name(name) => "looks like a service. List it under \"Service\", not \"AWS\".",
        None => {
            "is not a principal. Use an account id, or an ARN such as arn:aws:iam::111122223333:role/NAME."
        }
    })
}

/// The one kind of ARN with spaces and no account id.
fn is_cloudfront_identity(name: &str) -> bool {
    Arn::identity(name).is_some_and(|arn| arn.account == "cloudfront" && arn.resource.starts_with("user/"))
}

fn is_service_name(name: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
    };
    name.contains('.') && name.split('.').all(is_label)
}
