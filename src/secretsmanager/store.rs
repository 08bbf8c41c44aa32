//! A secret as a store of values. Its live value is the version that holds AWSCURRENT.

use super::handle::{Handle, Which, is_unreadable};
use super::labels::{CURRENT, INTERIM, Labels, MAX_LABELS, PENDING, STAGING, Stages};
use super::payload::{self, MAX_BYTES};
use super::write::Moved;
use super::{lineage, secret_id, version_id};
use crate::aws::{Cx, OrMissing};
use crate::managed::consent::{Overwrite, Permit};
use crate::managed::presence;
use crate::tfplugin::{Diagnostic, Result};
use crate::value::{Live, NewValue, Payload, Store, Swap};

pub struct SecretStore<'a> {
    pub secret: &'a Handle<'a>,
    /// The labels of a whole value, which is written with whatever calls this role may make. A merge has none, and
    /// insists on seeing rotations and on compare-and-swap.
    pub stages: Option<Stages>,
    /// A version whose AWSPENDING is no rotation.
    pub own: Option<&'a str>,
}

impl<'a> SecretStore<'a> {
    pub fn strict(secret: &'a Handle<'a>) -> Self {
        Self { secret, stages: None, own: None }
    }

    pub fn seen_in(&self, labels: Labels) -> Live<Labels> {
        let is_foreign = |pending: &&str| {
            ![labels.current(), self.own, labels.holder(INTERIM)].contains(&Some(pending))
                && !lineage::is_ours(self.cx(), pending)
        };
        Live {
            version: labels.current().map(Into::into),
            is_plain: labels.current().is_some_and(version_id::holds_plain_value),
            is_interim: labels.current_is_interim(),
            rotation: labels.holder(PENDING).filter(is_foreign).map(|it| self.secret.abandon_rotation(it)),
            details: labels,
        }
    }

    /// Takes off the labels that earlier writes left. Returns false if this role may not, or if there is no room for
    /// the one that a swap needs.
    async fn prepare_swap(&self, seen: &Labels) -> Result<bool> {
        if seen.current().is_none() {
            return Ok(true);
        }
        if self.stages.is_some() && seen.count() + 2 > MAX_LABELS {
            return Ok(false);
        }
        let prepare = async {
            if let Some(version_id) = seen.holder(STAGING).filter(|_| self.stages.is_some()) {
                self.secret.detach(STAGING, version_id).await?;
            }
            self.secret.close_finished_rotation(seen).await
        };
        match prepare.await {
            Ok(()) => Ok(true),
            Err(error) if error.is_denied() && self.stages.is_some() => Ok(false),
            Err(error) => Err(self.secret.explain_write(error).await),
        }
    }
}

impl Store for SecretStore<'_> {
    type Details = Labels;

    fn cx(&self) -> &Cx {
        self.secret.cx
    }

    fn is_called(&self, name: &str, live: &Live<Labels>) -> bool {
        name == self.secret.id || secret_id::names(name, &live.details.arn)
    }

    async fn live(&self) -> Result<Live<Labels>> {
        let secret = self.secret;
        let mut labels = match self.stages {
            Some(_) => secret.patiently(|| secret.labels()).await?,
            None => secret.patiently(|| secret.described_labels()).await?,
        };
        if labels.scheduled_for_deletion {
            labels = secret.steady_labels().await?;
        }
        if labels.scheduled_for_deletion {
            return Err(Diagnostic::failure(secret.restore_first()));
        }
        Ok(self.seen_in(labels))
    }

    async fn read_live(&self, live: &Live<Labels>) -> Result<Option<Payload>> {
        if live.version.as_ref().is_some_and(|version| lineage::is_displaced(self.cx(), version)) {
            return Ok(None);
        }
        match self.secret.value(Which::Label(CURRENT)).await.or_missing() {
            Ok(reply) => {
                Ok(reply.filter(|reply| reply.version_id == live.version).as_ref().and_then(payload::of))
            }
            Err(error) => Err(self.secret.explain(error).await),
        }
    }

    async fn read(&self, version: &str) -> Result<Option<Payload>> {
        let read = || async {
            match self.secret.value(Which::Id(version)).await {
                Err(error) if is_unreadable(&error) => Ok(Some(None)),
                read => Ok(read.or_missing()?.as_ref().map(payload::of)),
            }
        };
        Ok(presence::look_until_sure(self.cx(), read).await?.flatten())
    }

    /// Where there can be no swap, it looks just before it writes.
    async fn write(
        &self,
        permit: Permit<Overwrite>,
        new: &NewValue,
        seen: &Live<Labels>,
    ) -> Result<Swap<Labels>> {
        let (secret, expected) = (self.secret, seen.version.as_deref());
        if new.payload.text().is_some_and(|text| text.len() > MAX_BYTES) {
            return Err(Diagnostic::failure(format!(
                "With this change the secret would exceed {MAX_BYTES} bytes. Keep some of it elsewhere."
            )));
        }
        let swapped = if self.prepare_swap(&seen.details).await? {
            Some(secret.swap(&permit, new, expected).await?)
        } else {
            None
        };
        let written = match (swapped, &self.stages) {
            (Some(Moved::Won(written)), _) => written,
            (Some(Moved::Lost { in_doubt }), _) => return Ok(Swap::Lost { in_doubt }),
            (Some(Moved::Denied(error)), None) => return Err(error.into()),
            _ if secret.patiently(|| secret.labels()).await?.current() != expected => {
                return Ok(Swap::Lost { in_doubt: false });
            }
            (_, stages) => {
                secret.overwrite(&permit, new, &stages.clone().unwrap_or_default(), expected).await?
            }
        };
        secret.end_interim(&seen.details).await;
        Ok(Swap::Won(self.seen_in(written.into())))
    }

    async fn confirm(&self, live: &Live<Labels>) -> Result<bool> {
        let version = live.version.as_deref();
        let is_latest = |it: &str| lineage::is_ours(self.cx(), it) && !lineage::is_displaced(self.cx(), it);
        Ok(version.is_some_and(is_latest) || self.secret.steady_labels().await?.current() == version)
    }

    fn descends_from(&self, live: &Live<Labels>, seen: Option<&str>) -> bool {
        lineage::descends_from(self.cx(), live.version.as_deref(), seen)
    }
}
