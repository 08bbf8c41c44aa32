//! What AWS holds, as an outsider sees it, and what each of the provider's writes has cost.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use aws_standin::{Aws, Call, When};
use serde_json::{Value as Json, json};

use super::kinds::{OTHER_REGION, OURS, THEIR_REGION};

pub type Members = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Life {
    Gone,
    Scheduled,
    Alive,
}

/// A key, a secret or a parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holding {
    pub life: Life,
    /// The live value. Every value in a history is a JSON object of strings.
    pub members: Members,
    /// Whether it is a key that is disabled, or a secret with a replica where only others make one.
    has_setting: bool,
    /// Whether someone else did that. KMS also disables a key whose deletion is cancelled.
    has_their_setting: bool,
}

impl Holding {
    fn new(life: Life, members: Members, has_setting: bool) -> Self {
        Self { life, members, has_setting, has_their_setting: false }
    }
}

/// By ARN.
pub type Holdings = BTreeMap<String, Holding>;

#[derive(Clone, Debug)]
pub struct Loss {
    pub arn: String,
    /// The call that did it.
    pub operation: String,
    pub what: Lost,
}

#[derive(Clone, Debug)]
pub enum Lost {
    /// With the value that was live.
    Object(Members),
    /// The time that was left to undo a scheduled deletion.
    Window,
    /// See [`Holding::has_their_setting`].
    Setting,
    /// A value that someone else wrote is no longer live.
    Member { name: String, value: String, live_now: Members },
}

/// What has happened since the ledger was last [closed](Ledger::close).
#[derive(Default)]
pub struct Period {
    pub losses: Vec<Loss>,
    pub calls: Vec<Call>,
    /// Each value that became live, with its secret.
    pub written: Vec<(String, String)>,
}

#[derive(Default)]
struct Books {
    holdings: Holdings,
    period: Period,
}

#[derive(Clone, Default)]
pub struct Ledger(Arc<Mutex<Books>>);

impl Ledger {
    pub fn holdings(&self) -> Holdings {
        self.books().holdings.clone()
    }

    pub fn close(&self) -> Period {
        std::mem::take(&mut self.books().period)
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Looks at AWS after each write of the provider's, so that a later one cannot cover up a loss.
    pub fn watch(&self, aws: &Aws) {
        let ledger = self.clone();
        aws.before_reply(When::always("*"), move |aws| {
            let books = &mut *ledger.books();
            for call in aws.take_calls() {
                if call.is_write {
                    let losses = books.update(aws, &call.service, false);
                    let blame = |(arn, what)| Loss { arn, what, operation: call.operation.clone() };
                    books.period.losses.extend(losses.into_iter().map(blame));
                }
                books.period.calls.push(call);
            }
        });
    }

    /// After someone else has acted: what that cost is not the provider's doing.
    pub fn excuse(&self, aws: &Aws) {
        for service in ["kms", "secretsmanager", "ssm"] {
            self.books().update(aws, service, true);
        }
    }
}

impl Books {
    fn update(&mut self, aws: &Aws, service: &str, is_theirs: bool) -> Vec<(String, Lost)> {
        let mut fresh = match service {
            "kms" => keys(aws),
            "ssm" => parameters(aws),
            _ => secrets(aws),
        };
        let mut losses = Vec::new();
        for (arn, before) in self.holdings.iter().filter(|(arn, _)| arn.split(':').nth(2) == Some(service)) {
            let now = fresh.entry(arn.clone()).or_insert(Holding::new(Life::Gone, Members::new(), false));
            // A parameter's namesake has its ARN.
            if before.life == Life::Gone {
                self.period.written.extend(now.members.values().map(|value| (arn.clone(), value.clone())));
                continue;
            }
            if (before.life, now.life) == (Life::Scheduled, Life::Gone) {
                losses.push((arn.clone(), Lost::Window));
            } else if now.life < before.life {
                losses.push((arn.clone(), Lost::Object(before.members.clone())));
            }
            now.has_their_setting =
                now.has_setting && (before.has_their_setting || (is_theirs && !before.has_setting));
            if before.has_their_setting && !now.has_their_setting && now.life == Life::Alive {
                losses.push((arn.clone(), Lost::Setting));
            }
            // Nothing can read the value of a secret that is scheduled for deletion, or whose key is, or change it.
            if now.members.is_empty() && (service != "secretsmanager" || aws.live_value(arn).is_none()) {
                now.members.clone_from(&before.members);
            }
            for (name, value) in &before.members {
                if !value.starts_with(OURS) && now.members.get(name) != Some(value) {
                    let (name, value, live_now) = (name.clone(), value.clone(), now.members.clone());
                    losses.push((arn.clone(), Lost::Member { name, value, live_now }));
                }
            }
            let new = now.members.iter().filter(|(name, value)| before.members.get(*name) != Some(value));
            self.period.written.extend(new.map(|(_, value)| (arn.clone(), value.clone())));
        }
        self.holdings.extend(fresh);
        losses
    }
}

fn keys(aws: &Aws) -> Holdings {
    let holding = |key: Json| {
        let is_scheduled = text(&key["KeyState"]).ends_with("Deletion");
        let life = if is_scheduled { Life::Scheduled } else { Life::Alive };
        (text(&key["Arn"]), Holding::new(life, Members::new(), key["KeyState"] == "Disabled"))
    };
    aws.keys().into_iter().chain(aws.in_region(OTHER_REGION).keys()).map(holding).collect()
}

fn secrets(aws: &Aws) -> Holdings {
    let listed = aws.secrets("ListSecrets", json!({"IncludePlannedDeletion": true})).unwrap();
    let holding = |secret: &Json| {
        let arn = text(&secret["ARN"]);
        let life = if secret["DeletedDate"].is_null() { Life::Alive } else { Life::Scheduled };
        let members = aws.live_value(&arn).map(|value| members_of(&value)).unwrap_or_default();
        let replicas =
            aws.secrets("DescribeSecret", json!({"SecretId": arn})).unwrap()["ReplicationStatus"].take();
        (arn, Holding::new(life, members, replicas.to_string().contains(THEIR_REGION)))
    };
    listed["SecretList"].as_array().unwrap().iter().map(holding).collect()
}

fn parameters(aws: &Aws) -> Holdings {
    let listed = aws.ssm("DescribeParameters", json!({"MaxResults": 50})).unwrap();
    let holding = |parameter: &Json| {
        let members = members_of(&aws.live_parameter(&text(&parameter["Name"])).unwrap());
        (text(&parameter["ARN"]), Holding::new(Life::Alive, members, false))
    };
    listed["Parameters"].as_array().unwrap().iter().map(holding).collect()
}

/// The stand-in's rotation function gives an empty secret a bare password.
pub fn members_of(value: &str) -> Members {
    serde_json::from_str(value).unwrap_or_else(|_| [("password".to_owned(), value.to_owned())].into())
}

pub fn text(value: &Json) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
