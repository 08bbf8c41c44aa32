//! Creating a secret.
//!
//! `create_or_restore` sends CreateSecret, and handles a name that is taken: by a secret that is scheduled for
//! deletion, by one that is being purged, or by this resource's old address after a rename. `create` then writes the
//! remaining settings and the replicas.

use std::collections::{BTreeMap, BTreeSet};

use super::SecretResource;
use super::update::{self, UpdateStep};
use super::{contents, delete, replicas};
use crate::aws::{AwsError, Cx, non_empty};
use crate::managed::consent::{self, Contents};
use crate::managed::policy::SecretPolicy;
use crate::managed::{
    Grace, is_being_removed, keep_for_successor, name, presence, require_usable_key, was_deleted_unasked,
};
use crate::secretsmanager::handle::{Described, Handle, tag_list, tags_of};
use crate::secretsmanager::write::TIME_TO_FINISH;
use crate::tfplugin::{Diagnostic, Result, now};

/// Where a generated name starts, as in hashicorp/aws.
const DEFAULT_PREFIX: &str = "terraform-";

enum Origin {
    /// Holds the new secret's ARN.
    Created(String),
    Restored(Box<Described>),
    /// The block was renamed, and core creates the new address before it destroys the old one.
    Renamed(Box<Described>),
}

/// If a later step fails, a new secret that is still empty is deleted again.
pub async fn create(cx: &Cx, state: &mut SecretResource) -> Result<()> {
    if state.name.is_empty() {
        state.name =
            name::generate(if state.name_prefix.is_empty() { DEFAULT_PREFIX } else { &state.name_prefix });
    }
    let planned = state.clone();
    let mut secret = Handle::open(cx, &planned.name, &planned.location.region).await?;
    let origin = create_or_restore(&secret, &planned).await?;

    *state = SecretResource {
        policy: SecretPolicy::default(),
        replica: BTreeSet::new(),
        replica_arns: Some(BTreeMap::new()),
        ..planned.clone()
    };
    match &origin {
        Origin::Created(arn) => {
            (state.id, state.arn) = (arn.clone(), arn.clone());
            state.name_prefix = name::prefix_of(&state.name).to_owned();
            secret.grace = Grace::starting_now();
        }
        Origin::Renamed(live) => state.record(live),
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
    presence::await_visible(cx, || secret.describe_if_exists()).await;

    // A replica gets the policy from its primary, so that comes first.
    let mut finished = update::apply(&secret, state, &planned, &[UpdateStep::Properties]).await;
    if finished.is_ok() {
        finished = replicas::apply(&secret, state, &planned).await;
    }
    // Otherwise core would taint the secret. The next apply would delete it, and find its name blocked for the recovery
    // window.
    if finished.is_err()
        && matches!(origin, Origin::Created(_))
        && !cx.budget.is_stopped()
        && delete_if_empty(&secret).await
    {
        state.id.clear();
        return finished.map_err(|it| {
            it.and("The empty secret was deleted again, so that the next apply starts afresh.")
        });
    }
    finished
}

async fn create_or_restore(secret: &Handle<'_>, planned: &SecretResource) -> Result<Origin> {
    let cx = secret.cx;
    let request =
        secret.client.create_secret().name(&planned.name).set_description(non_empty(&planned.description));
    let request = request
        .set_kms_key_id(non_empty(&planned.kms_key_id))
        .set_type(non_empty(&planned.r#type))
        .set_tags(tag_list(&planned.tagging.tags_all));
    // CreateSecret takes no idempotency token without a value. So after a lost reply, a secret of this name can be ours
    // only if the name was free before.
    let send = || secret.client.describe_secret().secret_id(&secret.id).send();
    let was_free = cx.read("secretsmanager:DescribeSecret", send).await;
    let mut was_free =
        was_free.map_or_else(|error| error.is_not_found(), |existing| existing.deleted_date.is_some());
    let started = now().as_second();
    let mut wait = cx.wait_out_lag();
    loop {
        let error = match cx.write("secretsmanager:CreateSecret", || request.clone().send()).await {
            Ok(reply) => match reply.arn {
                Some(arn) => return Ok(Origin::Created(arn)),
                None => AwsError::incomplete("secretsmanager:CreateSecret").mark_in_doubt(),
            },
            Err(error) => error,
        };
        // InvalidRequestException means that a deleted secret blocks the name, so an attempt whose reply was lost has
        // failed too.
        if error.in_doubt && !error.is("InvalidRequestException") {
            let found = if was_free { find_after_lost_reply(secret, planned, started).await } else { None };
            return found.map(Origin::Created).ok_or_else(|| {
                error.with_advice(format!(
                    "If a secret of this name exists and is yours, import it with the id {:?}. If it is not yours, \
                     choose another name. If there is none, apply again.",
                    planned.name
                ))
            });
        }
        let exists = error.is("ResourceExistsException");
        if error.is_invalid_tag() || (!exists && !error.is("InvalidRequestException")) {
            return Err(error.into());
        }
        // A secret that is being purged looks for a moment like one that can be restored.
        match delete::steady_describe(secret)
            .await
            .map_err(|_| error.with_advice(advice_for_blocked_name(secret)))?
        {
            Some(existing) if existing.deleted_date.is_none() => {
                let arn = existing.arn().unwrap_or_default();
                if is_being_removed(cx, planned, arn) {
                    return Ok(Origin::Renamed(Box::new(existing)));
                }
                keep_for_successor(cx, arn);
                let advice = format!(
                    "Choose another name, or import the secret with the id {:?}. {}",
                    planned.name,
                    name::IF_CREATED_FIRST
                );
                return Err(if exists { error.with_advice(advice) } else { error.into() });
            }
            // A restore needs no permission if the destroy of the old address, or of the tainted resource, deleted the
            // secret.
            Some(existing)
                if !cx.provider.restores(planned.restore_if_deleted)
                    && !was_deleted_unasked(cx, existing.arn().unwrap_or_default()) =>
            {
                return Err(error.with_advice(advice_for_blocked_name(secret)));
            }
            Some(existing) => match restore(secret, &existing).await? {
                // Its deletion was forced, so the name will be free soon.
                Err(refusal) if refusal.is("InvalidRequestException") => {}
                Err(error) if error.in_doubt => {
                    let advice =
                        format!("If the secret is restored now, import it with the id {:?}.", planned.name);
                    return Err(Diagnostic::from(error).and(advice));
                }
                restored => return Ok(restored.map(|()| Origin::Restored(Box::new(existing)))?),
            },
            // A forced deletion blocks the name for some seconds after the secret is gone.
            None => {}
        }
        was_free = true;
        wait.pause("the name is still blocked by a deleted secret").await.map_err(|_| error)?;
    }
}

/// The outer error means that the secret's key is unusable. The inner one comes from RestoreSecret.
async fn restore(secret: &Handle<'_>, existing: &Described) -> Result<Result<(), AwsError>> {
    if contents::of(existing) != Contents::Nothing {
        require_usable_key(secret.cx, &secret.region, existing.kms_key_id().unwrap_or_default()).await?;
    }
    Ok(delete::restore(secret).await)
}

fn advice_for_blocked_name(secret: &Handle<'_>) -> String {
    format!(
        "If a secret of this name is scheduled for deletion, the name stays taken until its recovery window ends. Choose one:\n\
         - To take that secret back, with its values, set `restore_if_deleted = true`.\n\
         - To discard it now, run:\n{}\n\
         - Use another name, or `name_prefix`.",
        secret.command("delete-secret").word("--force-delete-without-recovery")
    )
}

/// The ARN of the secret that a request created although its reply was lost. It must be new, empty and as requested.
async fn find_after_lost_reply(
    secret: &Handle<'_>,
    planned: &SecretResource,
    started: i64,
) -> Option<String> {
    let shielded = secret.cx.shielded(secret.cx.budget.remaining().min(TIME_TO_FINISH));
    let secret = secret.with_cx(&shielded);
    let live = secret.retry_not_found(|| secret.describe()).await.ok()?;
    let is_ours = live.created_date().is_none_or(|at| at.secs() >= started)
        && live.deleted_date.is_none()
        && contents::of(&live) == Contents::Nothing
        && tags_of(&live) == planned.tagging.tags_all
        && live.description().unwrap_or_default() == planned.description;
    live.arn.filter(|_| is_ours)
}

/// Deletes a secret that we have just made, if it is still empty.
async fn delete_if_empty(secret: &Handle<'_>) -> bool {
    let shielded = secret.cx.shielded(TIME_TO_FINISH);
    let (secret, permit) = (secret.with_cx(&shielded), consent::to_delete_what_is_empty());
    let Ok(live) = secret.describe().await else { return false };
    let regions = live.replication_status().iter().filter_map(|it| it.region.clone()).collect();
    contents::of(&live) == Contents::Nothing
        && replicas::remove(&secret, &permit, regions).await.is_ok()
        && delete::delete_secret(&secret, &permit, 0).await.is_ok()
}
