//! The `hardened_kms_rotate_key` action.
//!
//! A key has a limited number of on-demand rotations, and RotateKeyOnDemand has no idempotency token. So the action
//! first checks for a running or recent rotation, sends the request at most once, and then waits for the id of the
//! key's material to change.

use aws_sdk_kms::types::{KeyManagerType, KeyMetadata, KeySpec, RotationType, RotationsListEntry};

use super::handle::{Handle, explain_key_state, spec_of};
use crate::aws::{Aws, AwsError, Cx, pages, region, required, timestamp};
use crate::tfplugin::{Action, ActionTimeouts, Diagnostic, Moment, Progress, Result, model};
use crate::wait::{Probe, Wait};

/// KMS allows this many over the whole life of a key.
const MAX_ON_DEMAND_ROTATIONS: usize = 25;

model! {
    /// Rotates a KMS key's material now, and waits until the new material is current. A key has 25 such rotations for
    /// life, so the request is never sent twice, and none is sent while a rotation is running.
    pub struct RotateKey {
        /// The id, ARN or alias of a symmetric encryption key. For a multi-region key, any of its regions will do.
        key_id: String = required().length(1, 2048),
        /// Does nothing if the key was rotated at or after this time, in RFC 3339. With `plantimestamp()`, a saved
        /// plan rotates once however often it is applied.
        unless_rotated_since: Option<Moment> = optional(),
        region: Option<String> = region::action_argument(),
        timeouts: Option<ActionTimeouts> = block(),
    }
}

impl Action for RotateKey {
    type Provider = Aws;

    async fn operation(&self, cx: &Cx) -> String {
        format!(
            "rotate {}",
            region::describe_target(cx, "KMS key", &self.key_id, self.region.as_deref()).await
        )
    }

    async fn preview(&self, cx: &Cx) -> Result<()> {
        let key = self.open(cx).await?;
        if self.recent_rotation(&key).await?.is_some() {
            return Ok(());
        }
        let is_on_demand = |it: &&RotationsListEntry| it.rotation_type() == Some(&RotationType::OnDemand);
        let used = list_rotations(&key).await.map(|all| all.iter().filter(is_on_demand).count());
        let so_far = used.map(|used| format!(" It has had {used}.")).unwrap_or_default();
        cx.warn(Diagnostic::warning(
            format!("This plan rotates {}", key.title()),
            format!("A key can be rotated on demand {MAX_ON_DEMAND_ROTATIONS} times in its life.{so_far}"),
        ));
        Ok(())
    }

    async fn invoke(&self, cx: &Cx, progress: Progress<'_>) -> Result<()> {
        let key = self.open(cx).await?;
        // Several reads must agree. A stale one could hide a running rotation or, after a lost reply, make an earlier
        // rotation look like ours.
        let read = || async {
            Ok::<_, Diagnostic>(Probe::Ready((is_rotating(&key).await?, current_material_id(&key).await?)))
        };
        let (is_running, old) = cx.wait_out_lag().until_steady(read, PartialEq::eq).await?;
        if is_running {
            progress("Waiting for the rotation that is running already.".to_owned());
            return await_running_rotation(&key).await;
        }
        if let Some(time) = self.recent_rotation(&key).await? {
            progress(format!("Nothing to do: {} was rotated at {time}.", key.title()));
            return Ok(());
        }
        progress(format!("Rotating {}, whose material is {old}.", key.title()));
        let new = rotate(&key, &old).await?;
        progress(format!("The current material is {new}."));
        Ok(())
    }
}

impl RotateKey {
    /// Opens the key's primary, because a replica cannot be rotated.
    async fn open<'a>(&self, cx: &'a Cx) -> Result<Handle<'a>> {
        let named = Handle::open(cx, &self.key_id, self.region.as_deref().unwrap_or_default()).await?;
        let live = named.describe_existing().await?;
        if let Some(why) = why_not_rotatable(&live) {
            return Err(Diagnostic::failure(why));
        }
        named.open_primary(&live).await
    }

    /// The time of the last rotation, if `unless_rotated_since` makes another unnecessary.
    async fn recent_rotation(&self, key: &Handle<'_>) -> Result<Option<String>> {
        let Some(since) = self.unless_rotated_since.as_ref().and_then(Moment::unix_time) else {
            return Ok(None);
        };
        let last = list_rotations(key).await?.into_iter().filter_map(|it| it.rotation_date).max();
        Ok(timestamp(last.filter(|last| last.secs() >= since).as_ref()))
    }
}

fn why_not_rotatable(key: &KeyMetadata) -> Option<&'static str> {
    if key.key_manager() == Some(&KeyManagerType::Aws) {
        Some(
            "AWS manages this key and rotates it each year. It cannot be rotated on demand. Use a customer \
             managed key.",
        )
    } else if spec_of(key) != KeySpec::SymmetricDefault.as_str() || key.custom_key_store_id().is_some() {
        Some(
            "KMS rotates only symmetric encryption keys outside custom key stores. Create a new key, and point the \
             alias at it.",
        )
    } else {
        None
    }
}

async fn current_material_id(key: &Handle<'_>) -> Result<String> {
    required(
        key.retry_on_lag(|| key.describe()).await?.current_key_material_id,
        "the id of the key's material",
    )
}

async fn list_rotations(key: &Handle<'_>) -> Result<Vec<RotationsListEntry>, AwsError> {
    let page = |marker: Option<String>| async move {
        let send = || key.kms.list_key_rotations().key_id(&key.id).set_marker(marker.clone()).send();
        let reply = key.cx.read("kms:ListKeyRotations", send).await?;
        Ok::<_, AwsError>((reply.rotations.unwrap_or_default(), reply.next_marker))
    };
    pages(page).await
}

async fn is_rotating(key: &Handle<'_>) -> Result<bool> {
    match key.retry_on_lag(|| key.rotation()).await {
        // A key with imported material has no rotation status. A repeated request is harmless for it, because each
        // import is rotated in only once.
        Err(error) if error.is("UnsupportedOperationException") => Ok(false),
        other => Ok(other?.on_demand_rotation_start_date.is_some()),
    }
}

async fn await_running_rotation(key: &Handle<'_>) -> Result<()> {
    let probe = || async {
        let running = Probe::Pending("a rotation is running".to_owned());
        Ok::<_, Diagnostic>(if is_rotating(key).await? { running } else { Probe::Ready(()) })
    };
    Wait::new(&key.cx.budget).until_steady(probe, PartialEq::eq).await?;
    key.cx.warn(Diagnostic::warning(
        format!("A rotation of {} was running already", key.title()),
        "It has finished, and no other was started.",
    ));
    Ok(())
}

/// Returns the id of the new material.
async fn rotate(key: &Handle<'_>, old: &str) -> Result<String> {
    let send = || key.kms.rotate_key_on_demand().key_id(&key.id).send();
    let lost_reply = match key.cx.write_once("kms:RotateKeyOnDemand", send).await {
        Ok(_) => None,
        Err(error) if error.in_doubt => Some(error),
        Err(error) => return Err(explain_refusal(key, error)),
    };
    let probe = || async {
        let current = current_material_id(key).await?;
        let unchanged = Probe::Pending("the key still has its old material".to_owned());
        Ok::<_, Diagnostic>(if current == old { unchanged } else { Probe::Ready(current) })
    };
    let wait = if lost_reply.is_some() { key.cx.wait_out_lag() } else { Wait::new(&key.cx.budget) };
    wait.until(probe).await.map_err(|wait_error| {
        let how_to_check = format!(
            "Invoking the action again could spend a second rotation. First see whether the key has a new one:\n{}",
            key.command("list-key-rotations")
        );
        match lost_reply {
            Some(error) => error.with_advice("KMS may have acted on the request, but the key shows no new material yet.").and(how_to_check),
            None => {
                let why = wait_error.detail.split("\n\n").next().unwrap_or_default();
                Diagnostic::failure(format!("KMS accepted the request, and the rotation goes on there. {why}")).and(how_to_check)
            }
        }
    })
}

fn explain_refusal(key: &Handle<'_>, error: AwsError) -> Diagnostic {
    if error.is("LimitExceededException") {
        error.with_advice(format!(
            "The key has had its {MAX_ON_DEMAND_ROTATIONS} rotations on demand. Automatic rotation still works. For new \
             material now, create a new key, and point the alias at it."
        ))
    } else if error.is("ConflictException") {
        error.with_advice(
            "An automatic rotation is running, or is due within 20 minutes. Wait for it instead.",
        )
    } else if error.says("KMSInvalidStateException", "pending rotation") {
        error.with_advice(
            "This key's material is imported. Import the new material first, into every region of the key.",
        )
    } else if error.is("DisabledException") {
        error.with_advice(format!(
            "KMS rotates only an enabled key. To enable it:\n{}",
            key.command("enable-key")
        ))
    } else {
        explain_key_state(error)
    }
}
