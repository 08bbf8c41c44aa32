//! Which users and roles exist. Every well-formed one does, until a test says otherwise.

use std::collections::HashMap;
use std::time::Duration;

use crate::Aws;
use crate::model::{Arn, Random, Request, Time, UPPER_AND_DIGITS};

#[derive(Default)]
pub(crate) struct Principals {
    unknown_until: HashMap<String, Time>,
    shown_as_id_until: HashMap<String, Time>,
    /// ARNs by the unique ids that were handed out.
    ids: HashMap<String, String>,
    /// The ARN of each deleted principal, oldest first.
    deletions: Vec<String>,
}

impl Principals {
    pub fn exists(&self, name: &str, now: Time) -> bool {
        self.unknown_until.get(name).is_none_or(|until| *until <= now)
    }

    /// Whether `text` is the ARN of an account, or of a user, role or session that exists.
    pub fn is_valid(&self, request: &Request, text: &str) -> bool {
        let Some(arn) = Arn::parse(text) else { return false };
        let names_someone = match arn.resource.split_once('/') {
            None => arn.service == "iam" && arn.resource == "root",
            Some((_, "")) => false,
            Some((kind, _)) => {
                matches!(
                    (arn.service, kind),
                    ("iam", "user" | "role") | ("sts", "assumed-role" | "federated-user")
                )
            }
        };
        names_someone
            && arn.partition == Arn::partition_of(request.region)
            && arn.region.is_empty()
            && is_account_id(arn.account)
            && !text.contains(['*', '?', ' '])
            && self.exists(text, request.now)
    }

    /// Marks the present, for [`orphaned`](Self::orphaned).
    pub fn generation(&self) -> usize {
        self.deletions.len()
    }

    /// The unique id that shows in place of `arn`, if that principal was deleted since `generation`.
    pub fn orphaned(&self, arn: &str, generation: usize) -> Option<String> {
        let deletion = (generation..self.generation()).find(|n| self.deletions[*n] == arn)?;
        Some(unique_id(arn, deletion))
    }

    /// The unique id that reads show in place of `arn`, because that principal is deleted or very new.
    pub fn shown_as_id(&self, arn: &str, generation: usize, now: Time) -> Option<String> {
        let is_new = self.shown_as_id_until.get(arn).is_some_and(|until| now < *until);
        self.orphaned(arn, generation).or_else(|| is_new.then(|| unique_id(arn, self.generation())))
    }

    /// The ARN of the principal with this unique id.
    pub fn with_id(&self, id: &str) -> Option<&str> {
        self.ids.get(id).map(String::as_str)
    }
}

pub(crate) fn is_account_id(text: &str) -> bool {
    text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// IAM's id for a principal. Namesakes differ by `incarnation`.
pub(crate) fn unique_id(arn: &str, incarnation: usize) -> String {
    let seed =
        arn.bytes().fold(incarnation as u64, |seed, byte| seed.wrapping_mul(31).wrapping_add(byte.into()));
    let prefix = if arn.contains(":user/") { "AIDA" } else { "AROA" };
    format!("{prefix}{}", Random::seeded(seed).text(UPPER_AND_DIGITS, 17))
}

impl Aws {
    /// Deletes a user or role, and gives the unique id that existing policies and grants now show for it.
    /// Naming it again is refused until [`create_principal`](Self::create_principal).
    pub fn delete_principal(&self, arn: &str) -> String {
        self.unknown_principal(arn);
        let deletions = &mut self.lock().world.principals.deletions;
        deletions.push(arn.to_owned());
        unique_id(arn, deletions.len() - 1)
    }

    /// The unique id of a user or role. A policy may name it by that, and then reads back with its ARN.
    pub fn principal_id(&self, arn: &str) -> String {
        let principals = &mut self.lock().world.principals;
        let id = unique_id(arn, principals.generation());
        principals.ids.insert(id.clone(), arn.to_owned());
        id
    }

    /// For a while, policies and grants show this principal as its unique id, as they can a new one.
    pub fn show_principal_as_id_for(&self, arn: &str, time: Duration) {
        self.lock().world.principals.shown_as_id_until.insert(arn.to_owned(), self.now() + time);
    }

    /// Makes a principal known. Policies that named a deleted namesake still show the old unique id.
    pub fn create_principal(&self, arn: &str) {
        self.lock().world.principals.unknown_until.remove(arn);
    }

    /// Refuses, for good, every policy, grant and AssumeRole that names this principal.
    pub fn unknown_principal(&self, arn: &str) {
        self.lock().world.principals.unknown_until.insert(arn.to_owned(), Time::MAX);
    }

    /// Refuses this principal for a while, like a role that was made a moment ago.
    pub fn unknown_principal_for(&self, arn: &str, time: Duration) {
        self.lock().world.principals.unknown_until.insert(arn.to_owned(), self.now() + time);
    }
}
