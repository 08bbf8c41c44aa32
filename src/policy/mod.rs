//! Parses, checks and compares IAM policies. Nothing here does I/O.
//!
//! [`json`] and [`parse`] turn text into a [`Document`]. [`check`] refuses what AWS would refuse, [`warnings`] finds
//! what AWS would accept but is probably a mistake, and [`render`] writes the document as JSON.
//!
//! To compare two documents, [`meaning`] reduces each to a form in which equivalent policies are equal, and [`diff`]
//! describes the differences. [`rewrite`] recognises the changes that AWS itself makes when it stores a policy.
//!
//! A [`Document`] keeps the spelling of every value, so what is sent grants exactly what was written. Spellings are
//! normalised only for comparison, and only where AWS treats them alike.

mod check;
mod diff;
mod json;
mod meaning;
mod operator;
mod parse;
mod principal;
mod problem;
mod render;
mod rewrite;
mod statement;
#[cfg(test)]
mod tests;
mod warnings;

use std::collections::BTreeSet;

pub use diff::Difference;
pub use principal::kind_of_unique_id;
pub use problem::{Problem, Warning};

use statement::{Effect, Statement};

use crate::arn::Arn;

/// A parsed and normalised policy.
#[derive(Clone, Debug)]
pub struct Document {
    version: Option<&'static str>,
    id: Option<String>,
    statements: Vec<Statement>,
}

const CURRENT_VERSION: &str = "2012-10-17";
const DEFAULT_VERSION: &str = "2008-10-17";

impl Document {
    /// Reads any IAM policy, including whatever AWS reads back.
    pub fn parse(text: &str) -> Result<Self, Problem> {
        parse::document(text)
    }

    /// Reads a policy that is to be written to `target`, and refuses what AWS would refuse.
    pub fn parse_for(target: Target, text: &str) -> Result<Self, Problem> {
        let document = Self::parse(text)?;
        check::writable(&document, target)?;
        Ok(document)
    }

    /// The policy minified, with each list sorted and free of repeats. Statements keep their order.
    pub fn to_json(&self) -> String {
        render::minified(self)
    }

    /// Whether both say the same thing, under the same `Sid`s and `Id`.
    ///
    /// Not transitive across partitions: an account id equals its root ARN in each of them.
    pub fn equivalent(&self, other: &Self) -> bool {
        let (ours, theirs) = meaning::of_both(self, other);
        ours == theirs
    }

    /// How `other` differs from this policy. Empty exactly when they are equivalent.
    pub fn differences(&self, other: &Self) -> Vec<Difference> {
        let (ours, theirs) = meaning::of_both(self, other);
        diff::differences(&ours, &theirs)
    }

    /// What a user should hear before this policy is written to `target`.
    pub fn warnings(&self, target: Target) -> Vec<Warning> {
        warnings::all(self, target)
    }

    /// The `AWS` principals that could be behind an "invalid principals" error, sorted.
    pub fn principals(&self) -> Vec<String> {
        let named = self.aws_principals().filter(|name| !matches!(*name, "" | "*"));
        named.collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect()
    }

    /// The accounts of the principals that an Allow statement names.
    pub fn allowed_accounts(&self) -> BTreeSet<&str> {
        let allowing =
            self.statements.iter().filter(|it| it.effect == Effect::Allow && !it.has_not_principal());
        let account = |name| Arn::identity(name).map_or(name, |arn| arn.account);
        allowing
            .flat_map(Statement::aws_principals)
            .map(account)
            .filter(|it| principal::is_account_id(it))
            .collect()
    }

    /// Whether `stored` is this policy with unique ids in place of some roles or users, which is how AWS
    /// shows one that is very new, or deleted.
    pub fn reads_with_ids(&self, stored: &Self) -> bool {
        rewrite::has_ids_for_arns(self, stored)
    }

    /// Whether `stored` holds a unique id that this policy does not.
    pub fn lacks_an_id_of(&self, stored: &Self) -> bool {
        !stored.unique_ids().is_subset(&self.unique_ids())
    }

    /// Whether `stored` may be remembered as AWS's own spelling of this policy.
    ///
    /// Only `Sid`s, the `Id` and the spelling of a principal may differ. The policy from before a
    /// renamed `Sid` passes too, so the caller must rule out a stale read.
    pub fn tolerates_rewrite(&self, stored: &Self) -> bool {
        rewrite::is_respelling(self, stored)
    }

    fn unique_ids(&self) -> BTreeSet<&str> {
        self.aws_principals().filter(|name| principal::kind_of_unique_id(name).is_some()).collect()
    }

    fn version(&self) -> &'static str {
        self.version.unwrap_or(DEFAULT_VERSION)
    }

    fn expands_variables(&self) -> bool {
        self.version() == CURRENT_VERSION
    }

    fn aws_principals(&self) -> impl Iterator<Item = &str> {
        self.statements.iter().flat_map(Statement::aws_principals)
    }
}

/// What a policy is attached to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    KmsKey,
    Secret,
}

impl Target {
    /// The prefix of its actions, and the service in its ARN.
    fn service(self) -> &'static str {
        match self {
            Self::KmsKey => "kms",
            Self::Secret => "secretsmanager",
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::KmsKey => "key",
            Self::Secret => "secret",
        }
    }
}
