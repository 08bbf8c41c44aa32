//! AWS's limits on requests per second.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use crate::Aws;
use crate::model::{Request, Time};

#[derive(Default)]
pub(crate) struct Quotas {
    enforced: bool,
    /// When calls were admitted, by account, region and group of operations.
    admitted: HashMap<String, VecDeque<Time>>,
}

impl Quotas {
    pub fn admit(&mut self, request: &Request) -> bool {
        let Some((group, rate)) = quota(request.service, request.operation).filter(|_| self.enforced) else {
            return true;
        };
        let mut take = |region: &str, group: &str, rate: usize, cost: usize| {
            let bucket = format!("{} {region} {} {group}", request.account, request.service);
            let recent = self.admitted.entry(bucket).or_default();
            recent.drain(..recent.partition_point(|at| *at + Duration::from_secs(1) <= request.now));
            let fits = recent.len() + cost <= rate;
            if fits {
                recent.extend(std::iter::repeat_n(request.now, cost));
            }
            fits
        };
        take(request.region, group, rate, 1)
            && request.text("ReplicaRegion").is_none_or(|target| take(target, "CreateKey", 5, 2))
    }
}

/// The group of operations that share a quota, and its calls per second.
fn quota<'a>(service: &str, operation: &'a str) -> Option<(&'a str, usize)> {
    match service {
        "kms" => Some((operation, kms_rate(operation))),
        "secretsmanager" => Some(match operation {
            "DescribeSecret" | "GetSecretValue" => ("read", 10_000),
            "CreateSecret" | "DeleteSecret" | "RestoreSecret" | "GetRandomPassword" => (operation, 50),
            "TagResource" | "UntagResource" => ("tag", 50),
            "RotateSecret" | "CancelRotateSecret" => ("rotate", 50),
            _ if operation.ends_with("ResourcePolicy") => ("policy", 50),
            _ if operation.starts_with("List") => ("list", 50),
            _ => ("update", 50),
        }),
        "ssm" => match operation {
            "GetParameter" | "GetParameters" | "GetParametersByPath" => Some(("get", 40)),
            "DescribeParameters" | "GetParameterHistory" | "PutParameter" | "DeleteParameter" => {
                Some((operation, 3))
            }
            // AWS publishes none for the tag calls.
            _ => None,
        },
        _ => None,
    }
}

fn kms_rate(operation: &str) -> usize {
    match operation {
        "GetParametersForImport" => 1,
        "TagResource" => 10,
        "ImportKeyMaterial" | "DeleteImportedKeyMaterial" => 15,
        "PutKeyPolicy" | "EnableKeyRotation" | "ScheduleKeyDeletion" | "DeleteAlias" => 15,
        "RevokeGrant" | "RetireGrant" => 30,
        "CreateGrant" => 50,
        "ListGrants" | "ListKeyPolicies" | "ListKeyRotations" => 100,
        "ListAliases" | "ListKeys" => 500,
        "GetKeyPolicy" | "GetKeyRotationStatus" => 1_000,
        "DescribeKey" | "ListResourceTags" | "GetPublicKey" => 2_000,
        "Encrypt" | "Decrypt" => 10_000,
        _ => 5,
    }
}

impl Aws {
    /// Throttles KMS, Secrets Manager and Parameter Store calls beyond their real quotas, such as 5 CreateKey a second.
    pub fn enforce_quotas(&self) {
        self.lock().quotas.enforced = true;
    }
}
