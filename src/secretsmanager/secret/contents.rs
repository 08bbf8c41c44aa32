//! What deleting a secret would lose.
//!
//! `managed` asks through [`HoldsData`] before it permits a deletion. The answers come from DescribeSecret, so no value
//! is read: a version's id shows whether Terraform could write its value again.

use async_trait::async_trait;

use super::SecretResource;
use super::replicas::arn_in;
use crate::aws::{AwsError, Cx, timestamp};
use crate::managed::consent::Contents;
use crate::managed::{Effort, HoldsData, KeyUse, LastUse, Restore, presence};
use crate::secretsmanager::handle::{Described, Handle};
use crate::secretsmanager::labels::{CURRENT, PENDING};
use crate::secretsmanager::write::is_plain_version;
use crate::tfplugin::Result;

const DESCRIBE: &str = "secretsmanager:DescribeSecret";
const DAY_IN_SECONDS: i64 = 24 * 3600;

/// A pending version counts, since a rotation may have given its value to the database already.
pub fn of(live: &Described) -> Contents {
    let versions = Vec::from_iter(live.version_ids_to_stages().into_iter().flatten());
    let is_live = |labels: &[String]| labels.iter().any(|label| label == CURRENT || label == PENDING);
    let mut live_versions = versions.iter().filter(|(_, labels)| is_live(labels)).peekable();
    if versions.is_empty() {
        Contents::Nothing
    } else if live_versions.peek().is_some() && live_versions.all(|(id, _)| is_plain_version(id)) {
        Contents::Reproducible
    } else {
        Contents::Data
    }
}

#[async_trait]
impl HoldsData for SecretResource {
    fn cost(&self) -> &'static str {
        "Terraform cannot write its live value again: that was rotated, write-only, or written by something else."
    }

    fn is_scheduled_for_deletion(&self) -> bool {
        self.scheduled_for_deletion
    }

    fn restore(&self, _: &Cx) -> Restore {
        super::delete::how_to_restore(self)
    }

    fn is_recoverable(&self) -> bool {
        self.recovery_window_in_days != 0
    }

    async fn contents(&self, cx: &Cx, effort: Effort) -> Result<Contents> {
        let secret = Handle::of(cx, self).await?;
        if effort == Effort::Once {
            let live =
                effort.read(cx, DESCRIBE, || secret.client.describe_secret().secret_id(&secret.id).send());
            return Ok(live.await?.as_ref().map_or(Contents::Data, of));
        }
        let with_data =
            || async { Ok(secret.describe_if_exists().await?.filter(|live| of(live) == Contents::Data)) };
        Ok(presence::look_until_sure(cx, with_data).await?.map_or(Contents::Reproducible, |_| Contents::Data))
    }

    async fn last_use(&self, cx: &Cx, arn: &str, effort: Effort) -> Result<Option<LastUse>> {
        let secret = Handle::open(cx, arn, "").await?;
        let live =
            effort.read(cx, DESCRIBE, || secret.client.describe_secret().secret_id(arn).send()).await?;
        live.map(|live| last_read(&live, &secret.region)).transpose()
    }

    fn keys(&self) -> Vec<KeyUse> {
        let (name, region) = (&self.name, &self.location.region);
        let own = self.former_kms_key_ids.iter().flatten().chain([&self.kms_key_id.0]).map(|key| KeyUse {
            title: format!("secret {name:?} in {region}"),
            arn: self.arn.clone(),
            region: region.clone(),
            key: key.clone(),
        });
        let replicas = self.replica.iter().filter(|it| !it.is_promoted()).map(|replica| KeyUse {
            title: format!("the replica of secret {name:?} in {}", replica.region),
            arn: arn_in(&replica.region, &self.arn),
            region: replica.region.clone(),
            key: replica.kms_key_id.to_string(),
        });
        own.chain(replicas).collect()
    }
}

/// Each region records its own last read, and the primary reports those of its replicas.
fn last_read(live: &Described, region: &str) -> Result<LastUse> {
    live.arn().ok_or_else(|| AwsError::incomplete(DESCRIBE))?;
    let replicas = live.replication_status().iter().filter_map(|it| it.last_accessed_date().zip(it.region()));
    let last = replicas.chain(live.last_accessed_date().zip(Some(region))).max_by_key(|(day, _)| *day);
    let description = match last {
        Some((day, region)) => {
            let time = timestamp(Some(day)).unwrap_or_default();
            let date = time.split('T').next().unwrap_or_default();
            format!("It was last read on {date}, in {region}. Terraform's own reads of the value count too.")
        }
        None => "AWS has recorded no read of its value. That does not show that nothing needs it: it may be kept for \
                 an emergency."
            .to_owned(),
    };
    // AWS gives the midnight before the read.
    Ok(LastUse { by: last.map(|(day, _)| day.secs().saturating_add(DAY_IN_SECONDS)), description })
}
