//! What deleting a parameter would lose, and which KMS key its value needs.
//!
//! `managed` asks through [`HoldsData`] before it permits a deletion. A parameter holds data unless its live value is a
//! plain one that this resource wrote.

use async_trait::async_trait;

use super::Parameter;
use super::record::Record;
use crate::aws::{Cx, KeyRef, keys};
use crate::managed::consent::Contents;
use crate::managed::{Effort, HoldsData, KeyUse, LastUse, presence};
use crate::ssm::handle::{Handle, ParameterVersion, explain_error};
use crate::ssm::name;
use crate::tfplugin::{Result, now};

#[async_trait]
impl HoldsData for Parameter {
    fn cost(&self) -> &'static str {
        "Terraform cannot write its live value again: that is write-only or generated, or was written by something else \
         or before the switch from hashicorp/aws. Its history goes with it."
    }

    fn is_scheduled_for_deletion(&self) -> bool {
        false
    }

    fn is_recoverable(&self) -> bool {
        false
    }

    async fn contents(&self, cx: &Cx, effort: Effort) -> Result<Contents> {
        let record = Record::of(cx, self);
        if record.own.is_none() || record.applied.is_none() {
            return Ok(Contents::Data);
        }
        if effort == Effort::Once {
            return Ok(if record.is_reproducible() { Contents::Reproducible } else { Contents::Data });
        }
        let (handle, name) = (self.open(cx).await?, name::canonical(&self.name));
        let foreign = || async {
            let is_foreign = |found: &ParameterVersion| Some(found.stamp) != record.own;
            let Some(found) = handle.get(&name, false).await?.filter(is_foreign) else { return Ok(None) };
            // Someone may have changed only a setting, which makes a new version with the same value.
            let found = if found.is_secure() {
                handle.get(&name, true).await.map_err(explain_error)?
            } else {
                Some(found)
            };
            Ok(found.filter(|found| !record.is_applied(&found.value)))
        };
        Ok(presence::look_until_sure(cx, foreign).await?.map_or(Contents::Reproducible, |_| Contents::Data))
    }

    /// AWS does not record reads, so a parameter that holds data always counts as in use.
    async fn last_use(&self, cx: &Cx, _arn: &str, _effort: Effort) -> Result<Option<LastUse>> {
        let (by, description) = match Record::of(cx, self).is_reproducible() {
            true => (None, "AWS does not record when a parameter is read."),
            false => (
                Some(now().as_second()),
                "AWS does not record when a parameter is read, so it may be in use now.",
            ),
        };
        Ok(Some(LastUse { by, description: description.to_owned() }))
    }

    fn keys(&self) -> Vec<KeyUse> {
        let region = &self.location.region;
        let key = self.alias_target_arn.as_deref().unwrap_or(self.key());
        let title = format!("parameter {:?} in {region}", &*self.name);
        let key_use = || KeyUse { title, arn: self.arn.clone(), region: region.clone(), key: key.to_owned() };
        Vec::from_iter(self.is_secure().then(key_use))
    }
}

impl Parameter {
    /// Call this for each new version. The alias may move later, but the value stays under the key that it names now.
    pub(super) async fn record_alias_target(&mut self, cx: &Cx) {
        let key = KeyRef::from(self.key());
        let found =
            if key.is_alias() { keys::describe_once(cx, &self.location.region, &key).await } else { None };
        self.alias_target_arn = found.map(|key| key.arn);
    }
}

/// The key that the live value of the parameter with this ARN needs, if there is one.
pub async fn keys_needed(cx: &Cx, arn: &str) -> Result<Vec<String>> {
    let handle = Handle::open(cx, arn, "").await?;
    let find = || async { Ok(handle.settings(&name::canonical(arn)).await?) };
    let found = presence::look_until_sure(cx, find).await?;
    Ok(Vec::from_iter(found.map(|settings| settings.key_id).filter(|key| !key.is_empty())))
}
