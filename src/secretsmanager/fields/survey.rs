//! Telling whose value each member holds.

use serde::{Deserialize, Serialize};

use super::decide::{Asked, Edit, Held, Step, decide};
use super::members::{Configured, Members};
use super::model::{Fields, Names};
use crate::aws::OrMissing;
use crate::managed::presence;
use crate::secretsmanager::handle::{Handle, Which, is_unreadable};
use crate::secretsmanager::lineage;
use crate::tfplugin::{Note, Result};

/// The members that hold our own values in the version that we wrote last. All of `added_fields` do.
#[derive(Default, Serialize, Deserialize)]
pub struct Authored(pub Names);

impl Note for Authored {
    const KEY: &'static str = "authored_fields";
}

pub struct Finding {
    pub name: String,
    pub held: Held,
    pub step: Step,
}

pub struct Survey(pub Vec<Finding>);

impl Survey {
    /// Of the `live` members, which are those of the version `current`. `prior` is the state that the plan left.
    pub async fn of(
        secret: &Handle<'_>,
        edit: &Edit,
        prior: &Fields,
        live: &Members,
        current: Option<&str>,
    ) -> Result<Self> {
        let holds =
            |values: &Configured, name: &str| values.get(name).is_some_and(|value| live.holds(name, value));
        // Those of a create's `fields_wo` are not written yet.
        let stored = Fields { fields_wo: None, ..prior.clone() }.configured();
        let is_in_doubt = |(name, asked): (&String, &Asked)| {
            live.has(name) && !holds(&stored, name) && (*asked != Asked::Value || prior.fields.is_none())
        };
        let written = prior.written_version_id.as_deref();
        let witness = match written.filter(|_| written != current && edit.asked.iter().any(is_in_doubt)) {
            Some(version_id) => read_witness(secret, version_id).await?,
            None => Members::default(),
        };
        let was_seen = lineage::descends_from(secret.cx, current, prior.current_version_id.as_deref());
        let own = &secret.cx.recall::<Authored>().unwrap_or_default().0 | &prior.added_fields;
        let find = |(name, &asked): (&String, &Asked)| {
            let is_witnessed = (written == current || live.agrees_with(&witness, name)) && own.contains(name);
            let held = if !live.has(name) {
                Held::Nothing
            } else if holds(&edit.values, name) {
                Held::Configured
            } else if is_witnessed || holds(&stored, name) {
                Held::Own
            } else if was_seen {
                Held::Foreign
            } else {
                Held::Unseen
            };
            Finding { name: name.clone(), held, step: decide(asked, held) }
        };
        let mut findings = Vec::from_iter(edit.asked.iter().map(find));
        // A later version may have changed other members only.
        let would_refuse = findings.iter().any(|it| it.step == Step::Refuse);
        if let Some(version_id) = prior.current_version_id.as_deref().filter(|_| would_refuse) {
            let seen = read_witness(secret, version_id).await?;
            for it in
                findings.iter_mut().filter(|it| it.step == Step::Refuse && live.agrees_with(&seen, &it.name))
            {
                (it.held, it.step) = (Held::Foreign, decide(Asked::Renewal, Held::Foreign));
            }
        }
        Ok(Self(findings))
    }

    pub fn names(&self, is_wanted: impl Fn(&Finding) -> bool) -> Names {
        self.0.iter().filter(|finding| is_wanted(finding)).map(|finding| finding.name.clone()).collect()
    }
}

impl Finding {
    pub fn is_foreign(&self) -> bool {
        matches!(self.held, Held::Foreign | Held::Unseen)
    }
}

/// An earlier version is all that shows a write-only value to be ours, or seen. Once AWS has evicted it, none is.
async fn read_witness(secret: &Handle<'_>, version_id: &str) -> Result<Members> {
    let read = || async {
        match secret.value(Which::Id(version_id)).await {
            Err(error) if is_unreadable(&error) => Ok(Some(Members::default())),
            read => Ok(read.or_missing()?.map(|version| Members::of(&version).unwrap_or_default())),
        }
    };
    Ok(presence::look_until_sure(secret.cx, read).await?.unwrap_or_default())
}
