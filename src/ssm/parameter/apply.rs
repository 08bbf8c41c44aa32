//! Creating and updating a parameter.
//!
//! Both describe the change as a [`WholeValue`], and hand it to [`value::write`] with a [`ParameterStore`]. They then
//! wait until a read shows the write, and record it in the state and the [`Record`]. A create that finds the name taken
//! may go on as an update, in `take_over`.

use super::edit::{Update, advice_to_overwrite, has_another_author};
use super::record::{Digest, Record};
use super::store::{Accepted, ParameterStore, is_name_taken};
use super::{ADVANCED, Parameter, STANDARD};
use crate::aws::{Cx, is_denial};
use crate::managed::{self, Grace, is_being_removed, keep_for_successor, presence, tags};
use crate::ssm::handle::{Handle, ParameterTags, ParameterVersion, VersionStamp};
use crate::ssm::name;
use crate::tfplugin::{Diagnostic, Result};
use crate::value::{self, Edit, Payload, Source, Store, WholeValue, may_overwrite};
use crate::wait::Probe;

/// AWS checks a value of this data type after it has replied, and stores nothing if the value is wrong.
const IMAGE_DATA_TYPE: &str = "aws:ec2:image";

impl Parameter {
    pub(super) async fn create_parameter(&mut self, cx: &Cx) -> Result<()> {
        let (planned, mut record) = (self.clone(), Record::default());
        let mut change = WholeValue {
            edit: Edit::Create,
            before: Source::Absent,
            after: planned.source(),
            value: planned.configured().map(Payload::Text),
            own: None,
            seen_by_plan: None,
            restores: false,
            overwrite_existing: planned.overwrite_existing,
            always_writes: true,
            refusal: name_taken_error(&planned),
        };
        let empty_record = Record::default();
        let mut store = ParameterStore::open(cx, None, &planned, &empty_record).await?;
        store.was_free = match store.handle.get_fresh(&self.name, false).await {
            // A role whose rights depend on tags is denied a parameter that does not exist.
            Err(error) if is_denial(&error) => false,
            found => found?.is_none(),
        };
        let mut lag = cx.wait_out_lag();
        loop {
            match value::write(&store, &mut change).await {
                Err(error) if is_name_taken(&error) => {}
                written => break written.map(drop)?,
            }
            match store.handle.get_fresh(&self.name, false).await {
                Ok(Some(existing)) => return self.take_over(&store, existing, change).await,
                // AWS documents that a name can stay taken for a while after a delete.
                Ok(None) => {
                    lag.pause("AWS says that the name is taken, and no read shows the parameter").await?
                }
                Err(error) => return Err(name_taken_error(&planned).and(error.detail)),
            }
        }
        let accepted = store.accepted().ok_or_else(|| name_taken_error(&planned))?;
        self.fill_in_defaults(&accepted.tier);
        self.record_write(&store.handle, &mut record, &accepted, Grace::starting_now()).await?;
        record.has_settings =
            self.tier == accepted.tier && !self.tier.is_empty() && *self.key_id == *self.key();
        if self.tier.is_empty() {
            // The reply was lost. If this read fails too, the next refresh makes up for it.
            self.tier = store.handle.settings(&self.name).await.ok().flatten().unwrap_or_default().tier;
        }
        self.id = self.name.0.clone();
        self.record_configuration(&mut record, None);
        cx.remember(&record);
        Ok(())
    }

    /// For a create that finds the name taken. It may go on as an update if the configuration says so, or if this
    /// apply is to destroy the parameter under another address.
    async fn take_over(
        &mut self,
        store: &ParameterStore<'_>,
        existing: ParameterVersion,
        change: WholeValue,
    ) -> Result<()> {
        let (cx, arn) = (store.cx(), existing.arn.clone());
        let is_renamed = is_being_removed(cx, self, &arn);
        let live = value::Live { details: Some(existing.clone()), ..Default::default() };
        let is_asked = is_renamed || self.overwrite == Some(true);
        if !may_overwrite(store, &live, is_asked || self.overwrite_existing) {
            return Err(name_taken_error(self));
        }
        // Many configurations set `overwrite = true` by habit, so it is not consent to replace a SecureString.
        let overwrite_existing =
            change.overwrite_existing || (is_asked && !existing.is_secure() && !self.is_secure());
        let updated = self.update_existing(cx, existing, WholeValue { overwrite_existing, ..change }).await;
        if is_renamed && self.id.is_empty() {
            keep_for_successor(cx, &arn);
        }
        updated
    }

    async fn update_existing(
        &mut self,
        cx: &Cx,
        existing: ParameterVersion,
        mut change: WholeValue,
    ) -> Result<()> {
        let handle = self.open(cx).await?;
        let live = handle.settings(&self.name).await?.unwrap_or_default();
        let tags_all = handle.tags(&self.name).await?.unwrap_or_default();
        let changes_data_type = !self.data_type.is_empty() && self.data_type != live.data_type;
        if changes_data_type || (self.tier == STANDARD && live.tier == ADVANCED) {
            return Err(Diagnostic::failure(format!(
                "A parameter of this name exists, in the tier {} and with the data type {}, and AWS cannot change it \
                 into this one. To keep it, set `tier` and `data_type` to match. A replacement has to delete it first: \
                 remove `create_before_destroy`, or choose another name.",
                live.tier, live.data_type
            )));
        }
        if self.key_id.is_empty() && self.is_secure() {
            self.key_id.0.clone_from(&live.key_id);
        }
        if self.data_type.is_empty() {
            self.data_type.clone_from(&live.data_type);
        }
        self.fill_in_defaults(&live.tier);
        let (planned, mut record) = (self.clone(), Record::default());
        let mut prior = Self { r#type: existing.kind.clone(), arn: existing.arn.clone(), ..planned.clone() };
        (prior.description, prior.allowed_pattern) = (live.description, live.allowed_pattern);
        (prior.key_id.0, prior.tier, prior.tagging.tags_all) = (live.key_id, live.tier, tags_all);
        // An equal value is written too, which makes it this resource's own.
        change.always_writes = planned.generate.is_none() || planned.differs_in_settings(&prior);

        let empty_record = Record::default();
        let store = ParameterStore::open(cx, Some(&prior), &planned, &empty_record).await?;
        let outcome = value::write(&store, &mut change).await?;
        (self.arn, self.id) = (existing.arn, self.name.0.clone());
        self.tagging.tags_all.clone_from(&prior.tagging.tags_all);
        self.record_configuration(&mut record, None);
        let recorded = self.record_outcome(&store, &mut record, &change, outcome.live.details).await;
        cx.remember(&record);
        recorded?;
        self.write_tags(&handle, &planned).await
    }

    /// Sets the omitted arguments to what AWS chooses for a new parameter.
    fn fill_in_defaults(&mut self, tier: &str) {
        if self.tier.is_empty() {
            tier.clone_into(&mut self.tier);
        }
        if self.key_id.is_empty() {
            self.key_id = self.key().into();
        }
        if self.data_type.is_empty() {
            "text".clone_into(&mut self.data_type);
        }
    }

    pub(super) async fn update_parameter(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        let (prior, before) = (self.clone(), Record::of(cx, self));
        let update = Update { prior: &prior, planned, record: &before };
        let store = ParameterStore::open(cx, Some(&prior), planned, &before).await?;
        let (mut change, mut record) = (update.change(&store).await?, before.clone());
        let mut next_state = Self {
            tagging: prior.tagging.clone(),
            version: prior.version,
            alias_target_arn: prior.alias_target_arn.clone(),
            ..planned.clone()
        };
        let may_write = change.edit != Edit::Unchanged || change.restores || change.always_writes;
        if may_write {
            let must_check_author =
                change.edit == Edit::Changed && !change.restores && update.is_inherited_first_version();
            if must_check_author && has_another_author(&store, &self.name).await? {
                (change.own, change.before) = (None, Source::Absent);
            }
            if planned.plain() != prior.plain() && !planned.keeps_value_out_of_state() {
                cx.remember(&Record {
                    attempted: planned.plain().as_ref().map(Digest::of),
                    ..before.clone()
                });
            }
            let outcome = value::write(&store, &mut change).await?;
            next_state.record_outcome(&store, &mut record, &change, outcome.live.details).await?;
        }
        next_state.record_configuration(&mut record, Some(&prior));
        if prior.source() == Source::Absent && before.has_value {
            // The state lacks the live value because Terraform would change its bytes, so it is not read again.
            record.has_value = true;
        } else if next_state.source() == Source::Absent && prior.source() == Source::Absent {
            next_state.has_value_wo = Some(false);
            if let Some(live) = store.live().await?.details {
                next_state.record_value(&store.handle, &live, &mut record).await?;
            }
        } else if next_state.value_wo.is_some() {
            next_state.has_value_wo = Some(true);
        }
        *self = next_state;
        cx.remember(&record);
        self.write_tags(&store.handle, planned).await
    }

    /// Records the plain value that later edits are compared with. Nothing is recorded of a write-only or generated
    /// one.
    fn record_configuration(&self, record: &mut Record, prior: Option<&Self>) {
        if self.keeps_value_out_of_state() {
            *record = Record { applied: None, attempted: None, is_inherited: false, ..record.clone() };
        } else if let Some(value) =
            self.plain().filter(|value| prior.and_then(Self::plain).as_ref() != Some(value))
        {
            (record.applied, record.attempted, record.is_inherited) = (Some(Digest::of(&value)), None, false);
            // If the value was not written, the next refresh has to read the live one.
            record.has_value = record.is_own_live();
        }
    }

    async fn record_outcome(
        &mut self,
        store: &ParameterStore<'_>,
        record: &mut Record,
        change: &WholeValue,
        kept: Option<ParameterVersion>,
    ) -> Result<()> {
        (record.has_value, record.has_settings) = (false, false);
        let Some(accepted) = store.accepted() else {
            record.seen = kept.map(|kept| kept.stamp);
            self.version = record.seen.map_or(self.version, |seen| seen.version);
            return Ok(());
        };
        // A write that only changed settings does not change whose value it is.
        let follows_own =
            record.is_own_live() && record.own.is_some_and(|own| own.version + 1 == accepted.version);
        let was_asked = change.edit != Edit::Unchanged || change.restores;
        let is_own =
            follows_own || (was_asked && change.value == Some(Payload::Text(accepted.value.clone())));
        let own = record.own;
        self.record_write(&store.handle, record, &accepted, Grace::default()).await?;
        if !is_own {
            record.own = own;
        }
        Ok(())
    }

    /// Waits until a read shows the write, so that what depends on it finds it, and its date is known.
    async fn record_write(
        &mut self,
        handle: &Handle<'_>,
        record: &mut Record,
        accepted: &Accepted,
        grace: Grace,
    ) -> Result<()> {
        let (cx, name) = (handle.cx, name::canonical(&self.name));
        let probe = || async {
            let found = grace.cover(cx, || handle.get(&name, false)).await?;
            Ok::<_, Diagnostic>(match found.filter(|found| !handle.is_stale(&name, Some(found))) {
                Some(found) => Probe::Ready(found),
                None => Probe::Pending("reads do not show it yet".to_owned()),
            })
        };
        let mut stamp = VersionStamp::undated(accepted.version);
        match cx.wait_out_lag().until(probe).await {
            Ok(found) => {
                presence::note_seen(cx);
                stamp = Some(found.stamp).filter(|it| it.version == stamp.version).unwrap_or(stamp);
                self.arn = found.arn;
            }
            Err(error) if self.data_type == IMAGE_DATA_TYPE => {
                return Err(error.and(format!(
                    "AWS stores nothing if the value is not the id of an image that this account can use in {}. \
                     Check it, and apply again. If a new parameter has appeared by then, import it.",
                    handle.region
                )));
            }
            Err(error) => presence::warn_unconfirmed(cx, "the write", error),
        }
        if self.arn.is_empty() {
            self.arn = handle.arn_of(&name).await;
        }
        self.version = accepted.version;
        self.record_alias_target(cx).await;
        (record.own, record.seen) = (Some(stamp), Some(stamp));
        Ok(())
    }

    async fn write_tags(&mut self, handle: &Handle<'_>, planned: &Self) -> Result<()> {
        let (name, wanted) = (name::canonical(&self.name), &planned.tagging.tags_all);
        let tagged = ParameterTags { handle, name: &name };
        let changed = tags::write(handle.cx, &tagged, &mut self.tagging.tags_all, wanted).await?;
        if !changed.is_empty() {
            let find = || async {
                Ok(handle.tags(&name).await?.filter(|live| tags::lagging(&changed, wanted, live).is_none()))
            };
            presence::await_visible(handle.cx, find).await;
        }
        Ok(())
    }
}

fn name_taken_error(planned: &Parameter) -> Diagnostic {
    let (name, region) = (name::canonical(&planned.name), &planned.location.region);
    Diagnostic::failure(format!(
        "A parameter of this name exists already, and its value stays. If its block was renamed, add a `moved` block. \
         To manage it from here, import it:\n  import {{\n    to = ADDRESS\n    id = \"{name}@{region}\"\n  }}"
    ))
    .and(advice_to_overwrite(planned))
    .and(managed::name::IF_CREATED_FIRST)
}
