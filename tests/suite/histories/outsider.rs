//! The keys and secrets that other people have, and what those people do.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use aws_standin::Aws;
use serde_json::{Value as Json, json};

use super::event::Act;
use super::kinds::{EXTERNAL_KEY, KEY, MATERIAL, PARAMETER, SECRET, THEIR_REGION};
use super::ledger::{Ledger, Members, members_of, text};

/// Which of their keys or secrets only an import ever names.
pub const SPARE: usize = 2;

#[derive(Clone)]
pub struct Outsider {
    ledger: Ledger,
    /// The ARN and the short name of each.
    objects: Arc<[(String, String)]>,
    writes: Arc<AtomicU32>,
}

impl Outsider {
    pub fn new(aws: &Aws, ledger: &Ledger, family: &str) -> Self {
        let key = |spec, origin| {
            let input = json!({"MultiRegion": true, "KeySpec": spec, "Origin": origin});
            let key = &aws.kms("CreateKey", input).unwrap()["KeyMetadata"];
            if origin == "EXTERNAL" {
                aws.import_material(&text(&key["Arn"]), &MATERIAL);
            }
            (text(&key["Arn"]), text(&key["KeyId"]))
        };
        let secret = |name: &str, value: Option<&str>| {
            let secret = aws.secrets("CreateSecret", json!({"Name": name, "SecretString": value})).unwrap();
            (text(&secret["ARN"]), name.to_owned())
        };
        let value = Some(r#"{"password":"theirs","user":"theirs"}"#);
        let objects = match family {
            KEY => ["SYMMETRIC_DEFAULT", "SYMMETRIC_DEFAULT", "RSA_2048"].map(|spec| key(spec, "AWS_KMS")),
            EXTERNAL_KEY => ["SYMMETRIC_DEFAULT"; 3].map(|spec| key(spec, "EXTERNAL")),
            SECRET => [secret("their/empty", None), secret("their/db", value), secret("their/spare", value)],
            PARAMETER => ["/their/a", "/their/b", "/their/spare"]
                .map(|name| (aws.add_parameter(name, "SecureString", "theirs"), name.to_owned())),
            _ => panic!("{family} is not a family"),
        };
        ledger.excuse(aws);
        Self { ledger: ledger.clone(), objects: objects.into(), writes: Arc::default() }
    }

    pub fn arn(&self, which: usize) -> &str {
        &self.objects[which].0
    }

    pub fn name(&self, which: usize) -> &str {
        &self.objects[which].1
    }

    /// AWS may refuse it, as when the secret is scheduled for deletion. Then nothing happens.
    pub fn act(&self, aws: &Aws, arn: &str, act: Act) {
        let home = aws.in_region(arn.split(':').nth(3).unwrap());
        if arn.contains(":kms:") {
            let operations: &[_] = match act {
                Act::ScheduleDeletion => &["ScheduleKeyDeletion"],
                Act::CancelDeletion => &["CancelKeyDeletion", "EnableKey"],
                Act::ChangeSetting => &["DisableKey"],
                _ => &[],
            };
            operations.iter().for_each(|it| _ = home.kms(it, json!({"KeyId": arn})));
        } else if let Some((_, name)) = arn.split_once(":parameter") {
            match act {
                Act::ScheduleDeletion => _ = home.ssm("DeleteParameter", json!({"Name": name})),
                Act::Rotate(_) | Act::Overwrite | Act::RotateAndEvict
                    if home.live_parameter(name).is_some() =>
                {
                    home.rotate_parameter(
                        name,
                        &format!("theirs-{}", self.writes.fetch_add(1, Ordering::Relaxed)),
                    );
                }
                _ => {}
            }
        } else {
            self.act_on_secret(&home, arn, act);
        }
        self.ledger.excuse(aws);
    }

    fn act_on_secret(&self, aws: &Aws, arn: &str, act: Act) -> Option<()> {
        let call = |operation, mut input: Json| {
            input["SecretId"] = arn.into();
            aws.secrets(operation, input).ok()
        };
        let put = |mut members: Members, name: &str, labels: Json| {
            let number = self.writes.fetch_add(1, Ordering::Relaxed);
            members.insert(name.to_owned(), format!("theirs-{number}"));
            call(
                "PutSecretValue",
                json!({"SecretString": json!(members).to_string(), "VersionStages": labels}),
            )
        };
        let live = || aws.live_value(arn).map(|value| members_of(&value)).unwrap_or_default();
        let holder =
            |label| Some(call("GetSecretValue", json!({"VersionStage": label}))?["VersionId"].take());
        match act {
            Act::Rotate(name) => put(live(), name, Json::Null),
            Act::Overwrite => put(Members::new(), "password", Json::Null),
            Act::StartRotation => put(live(), "password", json!(["AWSPENDING"])),
            Act::FinishRotation => {
                let (from, to) = (holder("AWSCURRENT")?, holder("AWSPENDING")?);
                let input =
                    json!({"VersionStage": "AWSCURRENT", "RemoveFromVersionId": from, "MoveToVersionId": to});
                call("UpdateSecretVersionStage", input)
            }
            Act::RotateAndEvict => {
                (0..2).try_for_each(|_| put(live(), "password", Json::Null).map(drop))?;
                Some(aws.evict_versions(arn).into())
            }
            Act::ScheduleDeletion => call("DeleteSecret", json!({})),
            Act::CancelDeletion => call("RestoreSecret", json!({})),
            Act::ChangeSetting => {
                call("ReplicateSecretToRegions", json!({"AddReplicaRegions": [{"Region": THEIR_REGION}]}))
            }
        }
        .map(drop)
    }
}
