//! The link between a secret and its replica in another account. Values are not copied along it.

use serde_json::{Value, json};

use super::secret::Secret;
use super::{invalid_parameter, invalid_request};
use crate::model::{Arn, Reply, Request, Result, World};

#[derive(Clone, Default)]
pub(super) struct Link {
    /// On a primary, the ARN of its one replica.
    replica: Option<String>,
    /// On a replica, the ARN of its primary.
    pub primary: Option<String>,
}

impl Link {
    pub fn describe(&self, output: &mut Value) {
        let replicas = |arn| json!([{"ReplicaSecretARN": arn, "ReplicationStatus": "InSync"}]);
        output["CrossAccountReplicas"] = self.replica.as_ref().map(replicas).into();
        output["CrossAccountPrimary"] =
            self.primary.as_ref().map(|arn| json!({"PrimarySecretARN": arn})).into();
    }

    pub fn allow_deletion(&self) -> Result<()> {
        match (&self.replica, &self.primary) {
            (Some(_), _) => invalid_request("You can't delete a secret that has a cross-account replica."),
            (_, Some(_)) => {
                invalid_request("You can't delete a cross-account replica. Stop replication first.")
            }
            _ => Ok(()),
        }
    }
}

pub(super) fn associate(world: &mut World, request: &Request) -> Reply {
    let arn = request.required("CrossAccountReplicaARN", 20..=2048)?;
    let (input, account) = (json!({"SecretId": arn}), Arn::parse(arn).map_or("", |arn| arn.account));
    let replica = Secret::find(world, &Request { account, ..request.within(&input) })?;
    Secret::update(world, request, |secret, _| {
        if replica.link.primary.as_ref() != Some(&secret.arn) {
            return invalid_parameter("That secret was not created as a replica of this one.");
        }
        if secret.link.replica.replace(arn.to_owned()).is_some_and(|other| other != arn) {
            return invalid_request("The secret has a cross-account replica already.");
        }
        Ok(json!({}))
    })
}

pub(super) fn disassociate(world: &mut World, request: &Request) -> Reply {
    let arn = request.required("CrossAccountReplicaARN", 20..=2048)?;
    Secret::update(world, request, |secret, _| match secret.link.replica.take_if(|replica| replica == arn) {
        Some(_) => Ok(json!({})),
        None => invalid_parameter("That secret is not associated with this one."),
    })
}
