//! The rules for a key's or a secret's policy: warnings at plan, and advice when AWS refuses one.

mod stored;
mod text;

pub use stored::{Holder, confirm, is_anothers, minified, refresh, refresh_own, write};
pub use text::{KeyPolicy, PolicyText, SecretPolicy, mean_the_same};

use self::text::explain;
use crate::aws::{AwsError, Cx};
use crate::policy::Document;
use crate::tfplugin::{Diagnostic, Field, Model, Plan};

/// Warns of what is risky in a policy that is about to be written, and of principals that were deleted.
pub fn plan<M: Model, P: PolicyText>(cx: &Cx, plan: &Plan<M>, field: Field<M, P>) {
    let about_to_write = plan.changes(field) || !plan.replacing().is_empty();
    let Some(policy) = plan.config.get(field).filter(|_| about_to_write) else { return };
    let Ok(document) = policy.document() else { return };
    for warning in document.warnings(P::TARGET) {
        cx.warn(Diagnostic::warning(warning.summary, warning.detail).at(field));
    }
    let stored = plan.before(field).unwrap_or_default();
    if Document::parse(&stored).is_ok_and(|stored| document.lacks_an_id_of(&stored)) {
        let detail = format!(
            "In AWS's copy, {}.\n\nApplying writes the configured policy again, which works once the principal \
             exists again. If it is gone for good, remove it from the policy.",
            explain(&policy, &stored)
        );
        cx.warn(Diagnostic::warning("A principal in the policy was deleted", detail).at(field));
    }
}

/// Whether AWS does not know a principal, which for a new one passes within seconds.
pub fn names_unknown_principal(error: &AwsError) -> bool {
    ["invalid principals", "unsupported principal"]
        .iter()
        .any(|text| error.says("MalformedPolicyDocumentException", text))
}

/// The error of a call that carried `policy`, with advice if the policy is what AWS refused.
pub fn explain_rejection(error: AwsError, policy: Option<&Document>) -> Diagnostic {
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
        error.with_advice(advice)
    } else if error.says("MalformedPolicyDocumentException", "will not allow you to update") {
        error.with_advice(
            "The policy would lock this caller out of the key. Allow kms:PutKeyPolicy to the caller or to the \
             account's root. To hand the key over on purpose, set `bypass_policy_lockout_safety_check = true`.",
        )
    } else if error.is("PublicPolicyException") {
        error.with_advice("Name the principals or add a condition. To allow broad access, set `block_public_policy = false`.")
    } else {
        error.into()
    }
}
