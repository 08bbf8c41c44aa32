//! Creating a secret, whose name may still belong to one that is on its way out.

use std::collections::BTreeSet;

use super::model::SecretResource;
use super::settings::{self, Step};
use super::{delete, replication};
use crate::aws::{AwsError, CLOCK_SKEW_SECONDS, Cx, non_empty};
use crate::managed::policy::{self, SecretPolicy};
use crate::managed::{Grace, name, presence};
use crate::secretsmanager::handle::{Described, Handle};
use crate::secretsmanager::write::TIME_TO_FINISH;
use crate::tfplugin::{Diagnostic, Result, now};
use crate::wait::Probe;

/// Where a generated name starts, as in hashicorp/aws.
const DEFAULT_PREFIX: &str = "terraform-";

enum Origin {
    /// With this ARN.
    Created(String),
    Restored(Box<Described>),
}

/// A new secret that cannot be finished is taken back, and one that holds data is kept.
pub async fn create(cx: &Cx, state: &mut SecretResource) -> Result<()> {
    if state.name.is_empty() {
        state.name =
            name::generate(if state.name_prefix.is_empty() { DEFAULT_PREFIX } else { &state.name_prefix });
    }
    let planned = state.clone();
    let mut secret = Handle::open(cx, &planned.name, &planned.place.region).await?;
    let origin = claim_name(&secret, &planned).await?;

    *state = SecretResource { policy: SecretPolicy::default(), replica: BTreeSet::new(), ..planned.clone() };
    match &origin {
        Origin::Created(arn) => {
            (state.id, state.arn) = (arn.clone(), arn.clone());
            state.name_prefix = name::prefix_of(&state.name).to_owned();
            secret.grace = Grace::starting_now();
        }
        Origin::Restored(live) => {
            state.record(live);
            state.scheduled_for_deletion = false;
            cx.superseded(SecretResource::scheduled_for_deletion, &true);
            if live.rotation_rules.is_some() {
                cx.warn(Diagnostic::warning(
                    format!("Secret {:?} is restored without its rotation", state.name),
                    "A deletion switches rotation off, and only a rotation resource switches it on again. If this \
                     apply leaves that resource as it is, apply once more.",
                ));
            }
        }
    }
    secret.id.clone_from(&state.id);
    policy::warn_of_rival(cx, &state.id, settings::OWN_POLICY, &planned.policy);
    presence::await_visible(cx, || secret.look()).await;

    if let Err(error) = settings::converge(&secret, state, &planned, &[Step::Properties]).await {
        if matches!(origin, Origin::Created(_)) && !cx.budget.is_stopped() && take_back(&secret).await {
            state.id.clear();
            return Err(
                error.and("The empty secret was deleted again, so that the next apply starts afresh.")
            );
        }
        return Err(error);
    }
    // These come last, since a secret that has replicas cannot be taken back.
    replication::converge(&secret, state, &planned).await
}

async fn claim_name(secret: &Handle<'_>, planned: &SecretResource) -> Result<Origin> {
    let cx = secret.cx;
    let request =
        secret.client.create_secret().name(&planned.name).set_description(non_empty(&planned.description));
    let request = request
        .set_kms_key_id(non_empty(&planned.kms_key_id))
        .set_type(non_empty(&planned.r#type))
        .set_tags(settings::tag_list(&planned.tagging.tags_all));
    let started = now().as_second();
    let mut wait = cx.wait_out_lag();
    loop {
        let error = match cx.write("secretsmanager:CreateSecret", || request.clone().send()).await {
            Ok(reply) => match reply.arn {
                Some(arn) => return Ok(Origin::Created(arn)),
                None => AwsError::incomplete("secretsmanager:CreateSecret").doubted(),
            },
            Err(error) => error,
        };
        // A name that a deleted secret blocks was just as blocked for the attempt whose reply was lost.
        if error.in_doubt && !error.is("InvalidRequestException") {
            return find_own(secret, planned, started).await.map(Origin::Created).ok_or_else(|| {
                error.advising(format!(
                    "If the secret exists now, import it with the id {:?}. Otherwise apply again.",
                    planned.name
                ))
            });
        }
        let exists = error.is("ResourceExistsException");
        if error.is_invalid_tag() || (!exists && !error.is("InvalidRequestException")) {
            return Err(error.into());
        }
        match holder_of_name(secret).await.map_err(|_| error.advising(ways_out(secret)))? {
            Some(holder) if holder.deleted_date.is_none() => {
                let advice =
                    format!("Choose another name, or import the secret with the id {:?}.", planned.name);
                return Err(if exists { error.advising(advice) } else { error.into() });
            }
            Some(_) if !cx.provider.restores(planned.restore_if_deleted) => {
                return Err(error.advising(ways_out(secret)));
            }
            Some(holder) => match delete::restore(secret).await {
                // Its deletion was forced, so the name will be free soon.
                Err(refusal) if refusal.is("InvalidRequestException") => {}
                Err(error) if error.in_doubt => {
                    let advice =
                        format!("If the secret is restored now, import it with the id {:?}.", planned.name);
                    return Err(Diagnostic::from(error).and(advice));
                }
                restored => return Ok(restored.map(|()| Origin::Restored(Box::new(holder)))?),
            },
            // A forced deletion blocks the name for some seconds after the secret is gone.
            None => {}
        }
        wait.pause("the name is still blocked by a deleted secret").await.map_err(|_| error)?;
    }
}

/// Several reads must agree, since a secret that is being purged looks for a moment like one that can be restored.
async fn holder_of_name(secret: &Handle<'_>) -> Result<Option<Described>> {
    let probe = || async { Ok(Probe::Ready(secret.look().await?)) };
    let same = |a: &Option<Described>, b: &Option<Described>| {
        let is_deleted = |holder: &Option<Described>| holder.as_ref().map(|it| it.deleted_date.is_some());
        is_deleted(a) == is_deleted(b)
    };
    secret.wait().until_steady(probe, same).await
}

fn ways_out(secret: &Handle<'_>) -> String {
    format!(
        "If a secret of this name is scheduled for deletion, the name stays taken until its recovery window ends. Choose one:\n\
         - To take that secret back, with its values, set `restore_if_deleted = true`.\n\
         - To discard it now, run:\n{}\n\
         - Use another name, or `name_prefix`.",
        secret.command("delete-secret").word("--force-delete-without-recovery")
    )
}

/// The ARN of the secret that a request without a reply made: one that is new, empty and as we asked for it.
async fn find_own(secret: &Handle<'_>, planned: &SecretResource, started: i64) -> Option<String> {
    let shielded = secret.cx.shielded(secret.cx.budget.remaining().min(TIME_TO_FINISH));
    let secret = secret.under(&shielded);
    let live = secret.patiently(|| secret.describe()).await.ok()?;
    let is_ours = live.created_date().is_none_or(|at| at.secs() >= started - CLOCK_SKEW_SECONDS)
        && live.deleted_date.is_none()
        && is_empty(&live)
        && live.description().unwrap_or_default() == planned.description;
    live.arn.filter(|_| is_ours)
}

fn is_empty(secret: &Described) -> bool {
    secret.version_ids_to_stages().is_none_or(|versions| versions.is_empty())
}

/// Deletes a secret that we have just made, if it is still empty.
async fn take_back(secret: &Handle<'_>) -> bool {
    let shielded = secret.cx.shielded(TIME_TO_FINISH);
    let secret = secret.under(&shielded);
    secret.describe().await.is_ok_and(|live| is_empty(&live)) && delete::send(&secret, 0).await.is_ok()
}
