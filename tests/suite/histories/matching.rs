//! What must hold in AWS once an apply has ended, as an outsider sees it.

use serde_json::{Value as Json, json};

use super::blocks::Block;
use super::event::Target;
use super::kinds::{CIPHERTEXT, FIELDS, OTHER_REGION, ROTATION, SECRET, TAG, VERSION};
use super::ledger::{Life, members_of, text};
use super::oracle::Violation;
use super::play::Player;
use crate::rig::{Action, Report};

impl Player {
    /// The ARN of the configured secret and the configured ciphertext, if they can be decrypted.
    pub fn readable(&self) -> Vec<String> {
        self.encrypted().into_iter().filter(|it| self.can_decrypt(it)).collect()
    }

    /// What the plan replaces is not kept, although it is in the state until that succeeds.
    pub fn require_still_readable(&self, before: &[String], plan: &Report) -> Result<(), Violation> {
        let is_replaced = |(address, action): (&str, Action)| {
            action == Action::Replace
                && [SECRET, CIPHERTEXT].iter().any(|it| address.contains(&format!("{it}.")))
        };
        if plan.actions().any(is_replaced) {
            return Ok(());
        }
        let holdings = self.ledger.holdings();
        let is_lost = |it: &String| {
            before.contains(it)
                && holdings.get(it).is_none_or(|it| it.life == Life::Alive)
                && !self.can_decrypt(it)
        };
        match self.encrypted().into_iter().find(is_lost) {
            Some(detail) => Err(Violation { promise: "what is kept can still be decrypted", detail }),
            None => Ok(()),
        }
    }

    fn encrypted(&self) -> Vec<String> {
        let stored = |(name, attribute)| Some(text(&self.sim.state(&self.stored_address(name)?)[attribute]));
        [(SECRET, "arn"), (CIPHERTEXT, "ciphertext_blob")].into_iter().filter_map(stored).collect()
    }

    fn can_decrypt(&self, it: &str) -> bool {
        let aws = &self.sim.aws;
        if it.starts_with("arn:") {
            aws.live_value(it).is_some()
        } else {
            aws.decrypt(it, json!({})).is_some()
        }
    }

    /// Exit 0 is a promise. What someone has scheduled for deletion can be neither read nor changed.
    pub fn require_as_configured(&self) -> Result<(), Violation> {
        let holdings = self.ledger.holdings();
        for block in self.blocks.all.values() {
            let arn = self.object_of(block.kind.name).unwrap_or_default();
            let is_whole = self.sim.state(&block.address).get("force_destroy").is_some();
            let is_alive = holdings.get(&arn).is_some_and(|it| it.life == Life::Alive);
            let may_be_doomed = !is_whole && block.target != Target::Managed;
            if !(if is_alive { self.is_as_configured(block, &arn) } else { may_be_doomed }) {
                let detail = format!("{}: {}", block.address, block.arguments);
                return Err(Violation { promise: "after exit 0, AWS is as configured", detail });
            }
        }
        Ok(())
    }

    fn is_as_configured(&self, block: &Block, arn: &str) -> bool {
        let (aws, wanted) = (self.sim.aws.in_region(arn.split(':').nth(3).unwrap()), &block.arguments);
        if let Some((_, name)) = arn.split_once(":parameter") {
            let history = aws.ssm("GetParameterHistory", json!({"Name": name})).unwrap();
            let live = history["Parameters"].as_array().unwrap().last().unwrap();
            let shown = [("name", "Name"), ("description", "Description"), ("tier", "Tier")];
            return shown.iter().all(|(ours, theirs)| wanted[ours].is_null() || wanted[ours] == live[theirs]);
        }
        let is_key = arn.contains(":kms:");
        let ask = |operation| match is_key {
            true => aws.kms(operation, json!({"KeyId": arn})).unwrap(),
            false => aws.secrets(operation, json!({"SecretId": arn})).unwrap(),
        };
        let described = if is_key { ask("DescribeKey")["KeyMetadata"].take() } else { ask("DescribeSecret") };
        let has = |list: &Json, wanted: Json| {
            let fits = |item: &Json| wanted.as_object().unwrap().iter().all(|(name, it)| item[name] == *it);
            list.as_array().into_iter().flatten().any(fits)
        };
        let has_policy = wanted["policy"].is_null() || {
            let stored = ask(if is_key { "GetKeyPolicy" } else { "GetResourcePolicy" }).to_string();
            stored.contains(&format!("{}\\\"", text(&wanted["policy"]["Statement"][0]["Sid"])))
        };
        let has_description =
            wanted["description"].is_null() || described["Description"] == wanted["description"];
        let has_the_rest = match block.kind.name {
            "kms_alias" => has(&ask("ListAliases")["Aliases"], json!({"AliasName": wanted["name"]})),
            "kms_grant" => has(&ask("ListGrants")["Grants"], json!({"Operations": wanted["operations"]})),
            "secretsmanager_tag" => has(&described["Tags"], json!({"Key": TAG, "Value": wanted["value"]})),
            SECRET => {
                wanted["replica"].is_null()
                    || has(
                        &described["ReplicationStatus"],
                        json!({"Region": OTHER_REGION, "Status": "InSync"}),
                    )
            }
            ROTATION => described["RotationEnabled"] == true,
            VERSION => {
                described["VersionIdsToStages"].as_object().is_some_and(|versions| !versions.is_empty())
            }
            FIELDS if !self.shares_a_value() && !self.blocks.all.contains_key(ROTATION) => {
                let live = json!(aws.live_value(arn).map(|value| members_of(&value)));
                let named = |form: &str| wanted[form].as_object().into_iter().flatten();
                live.is_null() && self.blocks.is_under_key
                    || named("fields").chain(named("settings")).all(|(name, value)| live[name] == *value)
                        && named("fields_wo").all(|(name, _)| !live[name].is_null())
            }
            _ => true,
        };
        has_policy && has_description && has_the_rest
    }
}
