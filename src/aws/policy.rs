//! A policy as an attribute: checked at plan, compared by meaning, and written without its duplicates.

use std::future::Future;

use serde::{Deserialize, Serialize};

use super::neighbours::Writer;
use super::{AwsError, Cx};
use crate::policy::{Document, Target};
use crate::tfplugin::schema::Rule;
use crate::tfplugin::{Attr, Diagnostic, Field, Model, Note, Plan, Result, text};
use crate::wait::Probe;

pub trait PolicyText: Attr + std::ops::Deref<Target = str> + for<'a> From<&'a str> {
    const TARGET: Target;

    /// Whether it stands for no policy at all.
    fn is_none(&self) -> bool {
        self.is_empty() || (Self::TARGET == Target::Secret && is_empty_object(self))
    }

    fn document(&self) -> Result<Document> {
        Document::parse_for(Self::TARGET, self)
            .map_err(|problem| Diagnostic::error("Invalid policy", problem.to_string()))
    }
}

macro_rules! policy_text {
    ($(#[$meta:meta])* $name:ident, $target:expr) => {
        text! {
            $(#[$meta])*
            pub struct $name {
                fn equivalent(&self, other: &Self) -> bool {
                    (self.is_none() && other.is_none()) || mean_the_same(self, other)
                }

                fn rules() -> Vec<Rule> {
                    vec![Rule::Text(|text| match Self::from(text) {
                        policy if policy.is_none() && !text.is_empty() => Ok(()),
                        policy => policy.document().map(drop).map_err(|error| error.detail),
                    })]
                }
            }
        }

        impl PolicyText for $name {
            const TARGET: Target = $target;
        }
    };
}
policy_text!(
    /// A KMS key policy.
    KeyPolicy,
    Target::KmsKey
);
policy_text!(
    /// A secret's resource policy. `{}` stands for none.
    SecretPolicy,
    Target::Secret
);

fn is_empty_object(text: &str) -> bool {
    text.chars().filter(|letter| !letter.is_whitespace()).eq("{}".chars())
}

fn mean_the_same(a: &str, b: &str) -> bool {
    a == b || matches!((Document::parse(a), Document::parse(b)), (Ok(a), Ok(b)) if a.equivalent(&b))
}

/// How `stored` differs from `wanted`, as a clause.
fn explain(wanted: &str, stored: &str) -> String {
    match (Document::parse(wanted), Document::parse(stored)) {
        (Ok(wanted), Ok(stored)) => {
            wanted.differences(&stored).iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
        }
        _ if stored.is_empty() => "there is no policy".to_owned(),
        (Err(problem), _) | (_, Err(problem)) => format!("they cannot be compared: {problem}"),
    }
}

/// Warns of what is risky in a policy that is about to be written, and of principals that were deleted.
pub fn plan<M: Model, P: PolicyText>(cx: &Cx, plan: &Plan<M>, field: Field<M, P>) {
    let about_to_write = plan.changes(field) || !plan.replacing().is_empty();
    let Some(policy) = plan.config.get(field).filter(|_| about_to_write) else { return };
    let Ok(document) = policy.document() else { return };
    for warning in document.warnings(P::TARGET) {
        cx.warn(Diagnostic::warning(warning.summary, warning.detail).at(field));
    }
    let stored = plan.before(field).unwrap_or_default();
    if Document::parse(&stored).is_ok_and(|stored| stored.names_a_deleted_principal()) {
        let detail = format!(
            "In AWS's copy, {}.\n\nApplying writes the configured policy again, which works once the principal \
             exists again. If it is gone for good, remove it from the policy.",
            explain(&policy, &stored)
        );
        cx.warn(Diagnostic::warning("A principal in the policy was deleted", detail).at(field));
    }
}

/// Warns if another resource in this run writes the policy of the same `object`.
pub fn claim<P: PolicyText>(cx: &Cx, object: &str, kind: &'static str, policy: &P) {
    let writer = Writer { kind, policy: policy.to_string() };
    if object.is_empty() || policy.is_empty() {
        return;
    }
    if let Some(rival) = cx.provider.neighbours.rival(object.to_owned(), &writer) {
        cx.warn(Diagnostic::warning(
            "Two resources write the same policy",
            format!(
                "The policy of {object} is set by {} and by {kind}. Each will undo the other's changes. \
                 Keep the policy in one of them.",
                rival.kind
            ),
        ));
    }
}

/// Whether AWS does not know a principal, which for a new one passes within seconds.
pub fn names_unknown_principal(error: &AwsError) -> bool {
    ["invalid principals", "unsupported principal"]
        .iter()
        .any(|text| error.says("MalformedPolicyDocumentException", text))
}

/// The error of a call that carried `policy`, with advice if the policy is what AWS refused.
pub fn refusal(error: AwsError, policy: Option<&Document>) -> Diagnostic {
    if let Some(policy) = policy.filter(|_| names_unknown_principal(&error)) {
        let principals = policy.principals();
        let mut advice = format!(
            "AWS does not say which principal it does not know. Check that each of these exists:\n  {}",
            principals.join("\n  ")
        );
        if principals.iter().any(|principal| principal.contains("/aws-service-role/")) {
            advice += "\n\nA service-linked role exists only once its service has been used in the account. Create it \
                       first; for Auto Scaling: aws iam create-service-linked-role --aws-service-name autoscaling.amazonaws.com";
        }
        error.advising(advice)
    } else if error.says("MalformedPolicyDocumentException", "will not allow you to update") {
        error.advising(
            "The policy would lock this caller out of the key. Allow kms:PutKeyPolicy to the caller or to the \
             account's root. To hand the key over on purpose, set `bypass_policy_lockout_safety_check = true`.",
        )
    } else if error.is("PublicPolicyException") {
        error.advising("Name the principals or add a condition. To allow broad access, set `block_public_policy = false`.")
    } else {
        error.into()
    }
}

/// A form that AWS gave to our policy, which our rules do not predict and which `tolerates_rewrite` accepts.
#[derive(Serialize, Deserialize)]
struct StoredForm {
    sent: String,
    stored: String,
}

impl Note for StoredForm {
    const KEY: &'static str = "stored_policy";
}

fn warn_of_stored_form(cx: &Cx, sent: &str, stored: &str) {
    cx.warn(Diagnostic::warning(
        "AWS stores the policy in another form",
        format!(
            "In AWS's copy, {}.\n\nThis form is accepted as the configured policy, and any further change shows \
             as drift. To end this warning, write the policy the way that AWS stores it.",
            explain(sent, stored)
        ),
    ));
}

/// Reads until AWS steadily shows something other than the `previous` policy, and judges what that is.
pub async fn confirm<P: PolicyText, F>(cx: &Cx, previous: &P, sent: &P, read: impl Fn() -> F) -> Result<()>
where
    F: Future<Output = Result<Option<P>>>,
{
    let previous_form = cx.recall::<StoredForm>();
    cx.forget::<StoredForm>();
    let is_previous = |stored: &P| {
        stored.equivalent(previous)
            || previous_form.as_ref().is_some_and(|form| mean_the_same(&form.stored, stored))
    };
    let probe = || async {
        Ok::<_, Diagnostic>(match read().await? {
            None => Probe::Pending("reads do not find it yet".to_owned()),
            Some(stored) if is_previous(&stored) && !stored.equivalent(sent) => Probe::Pending(format!(
                "reads still show the previous policy, in which {}",
                explain(sent, &stored)
            )),
            Some(stored) => Probe::Ready(stored),
        })
    };
    let stored = cx.wait_out_lag().until_steady(probe, P::equivalent).await?;
    if stored.equivalent(sent) {
        return Ok(());
    }
    match (Document::parse(sent), Document::parse(&stored)) {
        (Ok(ours), Ok(theirs)) if ours.tolerates_rewrite(&theirs) => {
            cx.remember(&StoredForm { sent: ours.to_json(), stored: theirs.to_json() });
            warn_of_stored_form(cx, sent, &stored);
            Ok(())
        }
        _ => Err(Diagnostic::failure(format!(
            "In AWS's copy, {}.\n\nThe next plan shows this as drift. Check whether something else writes this policy.",
            explain(sent, &stored)
        ))),
    }
}

/// Brings the policy in the state up to date with the one that AWS holds.
pub fn refresh<P: PolicyText>(cx: &Cx, known: &mut P, live: &P) {
    if known.equivalent(live) {
        return;
    }
    match cx.recall::<StoredForm>() {
        Some(form) if mean_the_same(&form.sent, known) && mean_the_same(&form.stored, live) => {
            warn_of_stored_form(cx, known, live);
        }
        _ => *known = minified(live),
    }
}

/// AWS's copy, whose layout and order vary from read to read, in one fixed spelling.
pub fn minified<P: PolicyText>(live: &P) -> P {
    Document::parse(live).map_or_else(|_| live.clone(), |document| P::from(&document.to_json()))
}
