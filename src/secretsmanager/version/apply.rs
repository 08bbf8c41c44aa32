//! Creating and updating a version.
//!
//! A value that should be live goes to [`value::write`] as a [`WholeValue`], which decides whether it may replace the
//! live one. A value whose labels lack AWSCURRENT is staged: it is written without replacing anything. Either way,
//! `record_new_version` then updates the state and attaches the labels.
//!
//! An update that writes no value only moves labels, as [`LabelChanges`] says. Adding AWSCURRENT to a staged version
//! replaces the live value, so that goes through [`value::write`] too, as a [`MakeCurrent`].

use super::{Imported, ONE_VALUE, Version};
use crate::aws::Cx;
use crate::managed::consent::{Contents, Overwrite, OverwriteRequest, Permit, to_overwrite};
use crate::managed::is_own_version;
use crate::secretsmanager::handle::Handle;
use crate::secretsmanager::labels::{CURRENT, INTERIM, LabelSet, Labels, MAX_LABELS, PENDING, PREVIOUS};
use crate::secretsmanager::this_run;
use crate::secretsmanager::write::{
    SecretStore, SwapResult, TIME_TO_FINISH, WrittenVersion, is_plain_version,
};
use crate::tfplugin::{Diagnostic, Result};
use crate::value::{
    self, Change, Decision, Edit, Live, NewValue, Source, Store, WholeValue, WriteOutcome, WriteResult,
    may_overwrite, written_since_plan,
};

pub async fn create(secret: &Handle<'_>, state: &mut Version) -> Result<()> {
    let _writing = this_run::begin_writing(secret.cx, &secret.id);
    let (written, before) = if state.asks_for_current() {
        written_and_previous(value::write(&state.store(secret, None), &mut state.change_for_create()).await?)
    } else {
        write_staged(secret, state).await?
    };
    secret.cx.superseded(Version::current_version_id, &before);
    record_new_version(secret, state, written, before).await
}

pub async fn update(secret: &Handle<'_>, state: &mut Version, planned: &Version) -> Result<()> {
    let (cx, prior) = (secret.cx, &state.clone());
    let _writing = this_run::begin_writing(cx, &secret.id);
    let configured = planned.managed_stages.as_ref();
    let label_changes =
        configured.map(|configured| LabelChanges::between(prior, configured)).unwrap_or_default();
    let store = planned.store(secret, Some(&prior.version_id));
    let edit =
        prior.edit_to(cx, planned).resolve(&store, &prior.version_id, planned.value().as_ref()).await?;
    if prior.may_write(planned, edit) {
        // Old labels are removed first, since the state forgets the old version once the new one is written. The
        // preview keeps a refused update from removing them.
        if !label_changes.detach.is_empty() {
            if planned.asks_for_current() {
                value::await_rotation(&store).await?;
                let refusal = value::preview(&store, &mut prior.change_for_update(cx, planned, edit)).await;
                refusal.map_or(Ok(()), Err)?;
            }
            detach_all(secret, label_changes.detach, &prior.version_id).await?;
        }
        let (written, before) = if planned.asks_for_current() {
            let mut change = prior.change_for_update(cx, planned, edit);
            let outcome = value::write(&store, &mut change).await;
            // A password that was made may be live in spite of an error, and its consumers have to read it again.
            if change.value.is_some() {
                state.generation = planned.generation;
            }
            written_and_previous(outcome?)
        } else {
            write_staged(secret, planned).await?
        };
        // The value is written, so the state must record it even if a later step fails.
        *state = planned.clone();
        cx.forget::<Imported>();
        return record_new_version(secret, state, written, before).await;
    }
    // No version is written. The state takes the configured value before labels move, so that if a move fails on an
    // evicted version, another edit still counts as a change.
    state.record_value_of(planned);
    if label_changes.attach.contains(CURRENT) {
        let WriteOutcome { live, .. } =
            value::write(&store, &mut MakeCurrent { prior, planned, is_plan: false }).await?;
        secret.clear_interim_label(&live.details).await;
        (state.is_current, state.current_version_id) = (Some(true), Some(prior.version_id.clone()));
    }
    secret.attach(&label_changes.attach, &prior.version_id).await?;
    detach_all(secret, label_changes.detach, &prior.version_id).await
}

impl Version {
    pub fn edit_to(&self, cx: &Cx, planned: &Self) -> Edit {
        let (before, after) = (self.source(), planned.source());
        // An imported version may not have the value that the state records, so check it before relying on it for
        // `restore`.
        let is_unchecked = before == Source::Absent || (!self.restores() && self.is_imported(cx));
        match Edit::between(&before, &after, planned.value().as_ref()) {
            Edit::Unchanged if planned.restores() && is_unchecked && after != Source::Absent => {
                Edit::Uncertain
            }
            edit => edit,
        }
    }

    /// Whether apply has to read the live value, and may end with another version than the state has.
    pub fn may_write(&self, planned: &Self, edit: Edit) -> bool {
        // A staged version was never current, so `restore` has nothing to write again.
        let is_staged = !self.asks_for_current()
            || (planned.source() == Source::Absent && self.version_stages.contains(PENDING));
        let has_lost_current = self.is_current == Some(false) && planned.asks_for_current() && !is_staged;
        let clears_plain_mark = self.generate.is_none()
            && planned.generate.is_some()
            && self.current_version_id.as_deref().is_some_and(is_plain_version);
        edit != Edit::Unchanged || (planned.restores() && has_lost_current) || clears_plain_mark
    }

    pub fn store<'a>(&self, secret: &'a Handle<'a>, own: Option<&'a str>) -> SecretStore<'a> {
        SecretStore { secret, fallback_labels: Some(self.labels_to_write()), own }
    }

    pub fn change_for_create(&self) -> WholeValue {
        let keep = format!(
            "To keep the live value, import it with the id {:?}. That writes nothing, and stores nothing of it.",
            self.secret_id
        );
        WholeValue {
            edit: Edit::Create,
            before: Source::Absent,
            after: self.source(),
            value: self.value(),
            own: None,
            seen_by_plan: None,
            restores: false,
            overwrite_existing: self.overwrite_existing,
            always_writes: false,
            refusal: self.refusal(&keep),
        }
    }

    pub fn change_for_update(&self, cx: &Cx, planned: &Self, edit: Edit) -> WholeValue {
        let keep = "To keep the live value, undo the edit. To change only some members of a JSON value, such as the host, \
                    set those with hardened_secretsmanager_secret_fields, and remove this resource: its value stays.";
        WholeValue {
            edit,
            before: self.source(),
            own: Some(self.version_id.clone()).filter(|_| !self.is_imported(cx)),
            seen_by_plan: self.current_version_id.clone(),
            restores: planned.restores(),
            refusal: self.refusal(keep),
            ..planned.change_for_create()
        }
    }

    /// `keep` says how to go on without replacing the live value.
    fn refusal(&self, keep: &str) -> Diagnostic {
        Diagnostic::failure(format!(
            "The secret's live value was written by something else, or generated. It differs from the configured one, \
             or cannot be compared with it, and apply does not overwrite it unasked. Choose one:\n\
             - {keep}\n\
             - To replace it, set `overwrite_existing = true`, or add this to the provider's `safeguards` block:\n  \
             allow_overwrite = [{:?}]",
            self.secret_id
        ))
    }

    /// Records the planned value, which later edits are compared with.
    fn record_value_of(&mut self, planned: &Self) {
        self.secret_string.clone_from(&planned.secret_string);
        self.secret_binary.clone_from(&planned.secret_binary);
        self.secret_string_wo_version = planned.secret_string_wo_version;
        self.secret_binary_wo_version = planned.secret_binary_wo_version;
        self.has_secret_string_wo = planned.has_secret_string_wo;
        self.generate.clone_from(&planned.generate);
        self.generation = planned.generation;
    }
}

/// The version that has the configured value, and the version that was current before it if we wrote.
type WrittenAndPrevious = (WrittenVersion, Option<String>);

fn written_and_previous(WriteOutcome { live, replaced }: WriteOutcome<Labels>) -> WrittenAndPrevious {
    let version_id = live.version.unwrap_or_default();
    let written = WrittenVersion {
        labels: live.details.on_version(&version_id),
        secret_arn: live.details.arn,
        version_id,
    };
    (written, replaced.and_then(|replaced| replaced.version))
}

/// Writes a version that is not meant to be current.
async fn write_staged(secret: &Handle<'_>, planned: &Version) -> Result<WrittenAndPrevious> {
    let payload = planned.value().ok_or_else(|| Diagnostic::failure(ONE_VALUE))?;
    let new = NewValue { payload, is_plain: matches!(planned.source(), Source::Plain(_)) };
    let before = secret.retry_not_found(|| secret.labels()).await?.current().map(str::to_owned);
    let mut stages = planned.labels_to_write();
    // AWS makes a secret's first version current regardless. The label tells later writes that they may replace it.
    if before.is_none() && stages.len() + 2 <= MAX_LABELS {
        stages.insert(INTERIM.to_owned());
    }
    let mut written = secret.put_staged(&new, &stages).await?;
    if written.labels.remove(INTERIM) && !written.labels.contains(CURRENT) {
        _ = secret.detach(INTERIM, &written.version_id).await;
    }
    Ok((written, before))
}

/// Records the version, gives it the labels that it lacks, and waits until reads show it.
async fn record_new_version(
    secret: &Handle<'_>,
    state: &mut Version,
    written: WrittenVersion,
    before: Option<String>,
) -> Result<()> {
    let missing = &state.labels_to_write() - &written.labels;
    let is_current = written.labels.contains(CURRENT);
    state.id = format!("{}|{}", state.secret_id, written.version_id);
    state.version_id.clone_from(&written.version_id);
    (state.arn, state.secret_arn) = (written.secret_arn.clone(), written.secret_arn.clone());
    state.is_current = Some(is_current);
    state.current_version_id = if is_current { Some(written.version_id.clone()) } else { before.clone() };
    state.version_stages = written.labels.clone();
    let managed = state.managed_stages.take();
    // A later apply may not attach a label that is missing, so Ctrl-C must not skip one.
    let shielded = secret.cx.shielded(TIME_TO_FINISH);
    secret.with_cx(&shielded).attach(&missing, &written.version_id).await?;
    state.managed_stages = managed;
    match (secret.await_written(&written, before.as_deref()).await, before) {
        (Some(replaced), Some(before)) if before != replaced && !state.restores() => {
            Err(concurrent_write_error(secret, &written.version_id, &replaced))
        }
        _ => Ok(()),
    }
}

/// For a write without compare-and-swap that has replaced someone else's new version.
fn concurrent_write_error(secret: &Handle<'_>, own: &str, replaced: &str) -> Diagnostic {
    let undo = (secret.command("update-secret-version-stage"))
        .option("version-stage", CURRENT)
        .option("move-to-version-id", replaced)
        .option("remove-from-version-id", own);
    Diagnostic::failure(format!(
        "Something else wrote version {replaced} just before this apply wrote its value, and that version now holds \
         AWSPREVIOUS. If it should be live, run:\n{undo}"
    ))
    .and("To rule this out, allow secretsmanager:UpdateSecretVersionStage, and leave room for two more labels.")
}

/// The labels to attach to and detach from the version in the state.
#[derive(Default)]
pub struct LabelChanges {
    pub attach: LabelSet,
    pub detach: LabelSet,
}

impl LabelChanges {
    pub fn between(prior: &Version, configured: &LabelSet) -> Self {
        let attached = &prior.version_stages;
        let mut attach: LabelSet = configured.difference(attached).cloned().collect();
        let (mut detach, was_staged): (LabelSet, _) = match &prior.managed_stages {
            Some(managed) => (managed.difference(configured).cloned().collect(), !managed.contains(CURRENT)),
            // For a version with unmanaged labels, only AWSPENDING shows for certain that it was never current.
            None if attached.contains(PENDING)
                && !configured.contains(PENDING)
                && configured.contains(CURRENT)
                && !attached.contains(CURRENT) =>
            {
                ([PENDING.to_owned()].into(), true)
            }
            None => (LabelSet::new(), false),
        };
        // AWSCURRENT never goes back to a version that has lost it, and cannot be taken off one.
        if !was_staged {
            attach.remove(CURRENT);
        }
        detach.retain(|label| label != CURRENT && label != PREVIOUS);
        Self { attach, detach }
    }

    pub fn is_empty(&self) -> bool {
        self.attach.is_empty() && self.detach.is_empty()
    }
}

/// Makes the staged version in the state current.
pub struct MakeCurrent<'a> {
    /// The state, as the plan's refresh left it.
    pub prior: &'a Version,
    pub planned: &'a Version,
    /// A plan may not have come to the resource that wrote the live value yet, so it trusts the plain mark alone.
    pub is_plan: bool,
}

impl<'s> Change<SecretStore<'s>> for MakeCurrent<'_> {
    type New = ();

    async fn decide(&mut self, store: &SecretStore<'s>, live: &Live<Labels>) -> Result<Decision<()>> {
        let Self { prior, planned, is_plan } = *self;
        // Another state marks its values in the same way.
        let is_ours = |version| is_plan || is_own_version(store.secret.cx, &live.details.arn, version);
        let contents = match &live.version {
            Some(version) if *version == prior.version_id => return Ok(Decision::Keep),
            Some(version) if live.is_plain && is_ours(version) => Contents::Reproducible,
            Some(_) if !live.is_interim => Contents::Data,
            _ => Contents::Nothing,
        };
        let is_allowed = may_overwrite(store, live, planned.overwrite_existing);
        let request = match planned.restores() {
            true => Some(OverwriteRequest::Restore),
            false => is_allowed.then_some(OverwriteRequest::AllowedEdit),
        };
        let was_seen =
            planned.restores() || store.only_we_wrote_since(live, prior.current_version_id.as_deref());
        Ok(match to_overwrite(request, contents) {
            Ok(permit) if was_seen => Decision::Write(permit, ()),
            Ok(_) => Decision::Refuse(written_since_plan("the secret")),
            Err(_) => Decision::Refuse(
                prior.refusal("To keep the live value, take AWSCURRENT out of `version_stages`."),
            ),
        })
    }

    async fn write(
        &mut self,
        store: &SecretStore<'s>,
        permit: Permit<Overwrite>,
        (): (),
        seen: &Live<Labels>,
    ) -> Result<WriteResult<Labels>> {
        let Version { version_id, secret_arn, .. } = self.prior.clone();
        store.secret.clear_finished_rotation(&seen.details).await?;
        store.secret.clear_interim_label(&seen.details).await;
        let own = WrittenVersion { secret_arn, version_id, labels: LabelSet::new() };
        match store.secret.make_current(&permit, own, seen.version.as_deref()).await? {
            SwapResult::Swapped(written) => Ok(WriteResult::Written(store.to_live(written.into()))),
            SwapResult::Conflict { in_doubt } => Ok(WriteResult::Conflict { in_doubt }),
            SwapResult::Denied(error) => Err(error.into()),
        }
    }
}

/// Detaches those of `labels` that the version still has.
pub async fn detach_all(secret: &Handle<'_>, labels: LabelSet, version_id: &str) -> Result<()> {
    for label in &labels {
        match secret.detach(label, version_id).await {
            // The version is evicted, or the secret is deleted or scheduled for deletion.
            Err(error) if error.is_not_found() || error.is("InvalidRequestException") => {}
            other => other?,
        }
    }
    Ok(())
}
