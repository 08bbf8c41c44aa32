//! A parameter as a [`Store`], which has to write without compare-and-swap.
//!
//! The live version is read just before every write and every resend. The version in the reply then shows whether
//! someone wrote in between. If so, their value is read from the history and written again. Ours is live until then.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use aws_sdk_ssm::operation::put_parameter::builders::PutParameterFluentBuilder;
use aws_sdk_ssm::types::{ParameterTier, ParameterType};
use futures_util::FutureExt;

use super::record::Record;
use super::{INTELLIGENT, Parameter, STANDARD, STANDARD_LENGTH};
use crate::aws::{AwsError, Cx, non_empty};
use crate::managed::consent::{Overwrite, Permit};
use crate::managed::presence;
use crate::ssm::handle::{Handle, ParameterVersion, explain_error, is_busy, tag_list};
use crate::ssm::name;
use crate::tfplugin::{Diagnostic, Result, Secret};
use crate::value::{Live, NewValue, Payload, Store, WriteResult};

const PUT: &str = "ssm:PutParameter";
/// How long we may go on after Ctrl-C, to find out whether a write succeeded or to put someone else's value back.
const TIME_TO_FINISH: Duration = Duration::from_secs(60);
/// How often a write is sent while its replies get lost, or while others keep writing.
const MAX_SENDS: usize = 4;
const NAME_TAKEN: &str = "the name is taken";

/// What is live. It is `None` until a create has found the name taken, and after a write that no read has shown.
type LiveParameter = Live<Option<ParameterVersion>>;

/// A write that AWS has accepted.
#[derive(Clone)]
pub struct Accepted {
    pub version: i64,
    /// Empty if the reply was lost.
    pub tier: String,
    pub value: Secret,
    /// Whether an earlier send may have been carried out too.
    may_be_repeat: bool,
}

pub struct ParameterStore<'a> {
    pub handle: Handle<'a>,
    /// `None` for a create, until that takes over a parameter that exists.
    prior: Option<&'a Parameter>,
    planned: &'a Parameter,
    record: &'a Record,
    name: String,
    /// Whether the name was free before a create. Only then can a parameter that exists after a lost reply be ours.
    pub was_free: bool,
    accepted: Mutex<Option<Accepted>>,
}

pub fn is_name_taken(error: &Diagnostic) -> bool {
    error.kind == Some(NAME_TAKEN)
}

impl<'a> ParameterStore<'a> {
    pub async fn open(
        cx: &'a Cx,
        prior: Option<&'a Parameter>,
        planned: &'a Parameter,
        record: &'a Record,
    ) -> Result<Self> {
        let (handle, name) = (planned.open(cx).await?, name::canonical(&planned.name));
        Ok(Self { handle, prior, planned, record, name, was_free: false, accepted: Mutex::default() })
    }

    /// The write that made the new value live, if there was one.
    pub fn accepted(&self) -> Option<Accepted> {
        self.accepted.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// `None` if reads agree that there is no such parameter.
    async fn get_latest(&self) -> Result<Option<ParameterVersion>> {
        let handle = &self.handle;
        let mut lag = handle.cx.wait_out_lag();
        loop {
            let found = presence::look_until_sure(handle.cx, || handle.get_fresh(&self.name, false)).await?;
            if !found.as_ref().zip(self.record.seen).is_some_and(|(found, seen)| found.stamp.is_before(seen))
            {
                return Ok(found);
            }
            lag.pause("reads show an older version than the state has").await?;
        }
    }

    fn request(&self, settings: &Parameter, value: &Secret) -> PutParameterFluentBuilder {
        // The plan allows a value this long only if Intelligent-Tiering is configured. The state has the tier that AWS
        // chose earlier, so ask for Intelligent-Tiering again.
        let outgrows = settings.tier == STANDARD && value.expose().chars().count() > STANDARD_LENGTH;
        let tier = non_empty(if outgrows { INTELLIGENT } else { &settings.tier });
        // `""` removes a description or a pattern, so a parameter that exists is always sent both.
        let text = |text: &str| non_empty(text).or_else(|| self.prior.map(|_| String::new()));
        (self.handle.client.put_parameter())
            .name(&self.name)
            .value(value.expose())
            .r#type(ParameterType::from(&*settings.r#type))
            .set_key_id(non_empty(settings.key()))
            .set_tier(tier.as_deref().map(ParameterTier::from))
            .set_data_type(non_empty(&settings.data_type))
            .set_description(text(&settings.description))
            .set_allowed_pattern(text(&settings.allowed_pattern))
    }

    /// Safe to repeat, since AWS refuses a name that is taken.
    async fn create(&self, value: &Secret) -> Result<Accepted> {
        let cx = self.handle.cx;
        let request = self.request(self.planned, value).set_tags(tag_list(&self.planned.tagging.tags_all));
        let (mut busy, mut in_doubt) = (cx.wait_out_lag(), false);
        let error = loop {
            match cx.write(PUT, || request.clone().send()).await {
                Ok(reply) => return Ok(accepted(reply.version, reply.tier, value)),
                Err(error) => {
                    in_doubt |= error.in_doubt;
                    if !is_busy(&error) || busy.pause("AWS is busy with another write").await.is_err() {
                        break error.withholding(value.expose());
                    }
                }
            }
        };
        let exists = error.is("ParameterAlreadyExists");
        if !in_doubt {
            return Err(explain_error(error).of_kind(exists.then_some(NAME_TAKEN)));
        }
        let shielded = cx.shielded(TIME_TO_FINISH.min(cx.budget.remaining()));
        let handle = self.handle.with_cx(&shielded);
        let first = match (self.was_free, exists) {
            (true, true) => handle.await_version(&self.name, 1).await,
            (true, false) => handle.get(&format!("{}:1", self.name), true).await,
            (false, true) => return Err(explain_error(error).of_kind(Some(NAME_TAKEN))),
            (false, false) => Ok(None),
        };
        match first {
            Ok(Some(first)) if first.value == *value => Ok(accepted(1, None, value)),
            Ok(Some(_)) => Err(explain_error(error).of_kind(Some(NAME_TAKEN))),
            _ => Err(explain_error(error.mark_in_doubt()).and(format!(
                "If the parameter exists now and this apply made it, import it with the id \"{}@{}\".",
                self.name, handle.region
            ))),
        }
    }

    /// Writes over the version `seen`. `None` if someone else has written first.
    async fn replace(
        &self,
        permit: &Permit<Overwrite>,
        value: &Secret,
        seen: &ParameterVersion,
    ) -> Result<Option<Accepted>> {
        let settings = self.settings_for(seen).await?;
        let Some(written) =
            self.put_overwrite(&self.handle, permit, &settings, value, seen.stamp.version).await?
        else {
            return Ok(None);
        };
        let shielded = self.handle.cx.shielded(TIME_TO_FINISH);
        let handle = self.handle.with_cx(&shielded);
        // Our latest write, and the version that it was meant to follow. Putting a value back can race too, hence the
        // loop.
        let (mut last, mut after) = (written.clone(), seen.stamp.version);
        for _ in 0..MAX_SENDS {
            let selector = format!("{}:{}", self.name, last.version - 1);
            let not_put_back = |error: Diagnostic| {
                error.and(format!(
                    "Something else wrote the parameter just before this apply did, and its value could not be put \
                     back. It is still at {selector}. Write it again from there."
                ))
            };
            let Some(overwritten) =
                self.find_overwritten(&handle, &last, after).await.map_err(not_put_back)?
            else {
                return Ok((last.version == written.version).then_some(written));
            };
            let as_theirs = Parameter { r#type: overwritten.kind.clone(), ..settings.clone() };
            match self
                .put_overwrite(&handle, permit, &as_theirs, &overwritten.value, last.version)
                .await
                .map_err(not_put_back)?
            {
                Some(put_back) => (after, last) = (last.version, put_back),
                None => return Ok(None),
            }
        }
        Err(Diagnostic::failure(format!(
            "Something else keeps writing the parameter, and its last value may not be live. Pause that writer, and \
             check the versions of {} from {after} on.",
            self.name
        )))
    }

    /// The newest value that someone else wrote between the version `after` and our write.
    async fn find_overwritten(
        &self,
        handle: &Handle<'_>,
        ours: &Accepted,
        after: i64,
    ) -> Result<Option<ParameterVersion>> {
        // A lower version belongs to a new parameter of the same name.
        let first = if ours.version > after { after + 1 } else { 1 };
        for version in (first..ours.version).rev() {
            let between = handle.await_version(&self.name, version).await.map_err(explain_error)?;
            let between =
                between.ok_or_else(|| Diagnostic::failure(format!("No read shows version {version}.")))?;
            if between.value != ours.value {
                return Ok(Some(between));
            } else if !ours.may_be_repeat {
                break;
            }
        }
        Ok(None)
    }

    /// Sends the write until AWS accepts it. Returns `None` if a read before a resend shows that someone else has
    /// written after `version`.
    async fn put_overwrite(
        &self,
        handle: &Handle<'_>,
        _permit: &Permit<Overwrite>,
        settings: &Parameter,
        value: &Secret,
        version: i64,
    ) -> Result<Option<Accepted>> {
        #[expect(clippy::disallowed_methods, reason = "it has the permit")]
        let request = self.request(settings, value).overwrite(true);
        let cx = handle.cx;
        let is_unchanged = || {
            let read = handle.get(&self.name, false);
            read.map(|found| matches!(found, Ok(Some(found)) if found.stamp.version <= version)).boxed()
        };
        let (mut wait, mut lost_replies) = (cx.wait_out_lag(), 0);
        loop {
            let mut error = match cx.write_while(PUT, || request.clone().send(), &is_unchanged).await {
                Ok(reply) => {
                    handle.note_written(&self.name, reply.version);
                    let written = accepted(reply.version, reply.tier, value);
                    return Ok(Some(Accepted { may_be_repeat: lost_replies > 0, ..written }));
                }
                Err(error) => error.withholding(value.expose()),
            };
            lost_replies += usize::from(error.in_doubt);
            let is_retryable = is_busy(&error) || error.in_doubt;
            if lost_replies > 0 {
                error = error.mark_in_doubt();
            } else if !is_retryable && !error.cause.is_transient() {
                return Err(explain_error(error));
            }
            let sends_again =
                is_retryable && lost_replies < MAX_SENDS && wait.pause(&error.to_string()).await.is_ok();
            let shielded = cx.shielded(TIME_TO_FINISH.min(cx.budget.remaining()));
            match handle.with_cx(&shielded).get(&self.name, lost_replies > 0).await {
                Ok(Some(live)) if live.stamp.version > version => {
                    handle.note_written(&self.name, live.stamp.version);
                    let is_ours = lost_replies > 0 && live.value == *value;
                    let written = Accepted {
                        may_be_repeat: lost_replies > 1,
                        ..accepted(live.stamp.version, None, value)
                    };
                    return Ok(is_ours.then_some(written));
                }
                Ok(Some(_)) if sends_again => {}
                _ => return Err(explain_error(error)),
            }
        }
    }

    /// The planned settings. A key or a tier that the plan leaves alone stays as it is now.
    async fn settings_for(&self, seen: &ParameterVersion) -> Result<Parameter> {
        let mut settings = self.planned.clone();
        let Some(prior) = self.prior else { return Ok(settings) };
        if seen.is_secure() && !prior.is_secure() && !settings.is_secure() {
            return Err(Diagnostic::failure(
                "Something else has made it a SecureString since the plan's refresh. Plan again, with a refresh.",
            ));
        }
        if !(self.record.has_settings && self.record.seen == Some(seen.stamp))
            && let Some(live) = self.handle.settings(&self.name).await?
        {
            if settings.key() == prior.key() {
                settings.key_id.0 = live.key_id;
            }
            if settings.tier == prior.tier {
                settings.tier = live.tier;
            }
        }
        Ok(settings)
    }
}

fn accepted(version: i64, tier: Option<ParameterTier>, value: &Secret) -> Accepted {
    Accepted {
        version,
        tier: tier.map(|tier| tier.as_str().to_owned()).unwrap_or_default(),
        value: value.clone(),
        may_be_repeat: false,
    }
}

impl Store for ParameterStore<'_> {
    type Details = Option<ParameterVersion>;

    fn cx(&self) -> &Cx {
        self.handle.cx
    }

    fn is_named(&self, text: &str, live: &LiveParameter) -> bool {
        live.details.as_ref().is_some_and(|stored| name::refers_to(text, &stored.arn))
    }

    async fn live(&self) -> Result<LiveParameter> {
        let Some(prior) = self.prior else { return Ok(LiveParameter::default()) };
        let found = self.get_latest().await?;
        let is_recreated = |found: &ParameterVersion| {
            self.record.seen.is_some_and(|seen| found.stamp.is_recreated_after(seen))
        };
        let stored = found.filter(|found| !is_recreated(found)).ok_or_else(|| {
            Diagnostic::failure(
                "It has been deleted since the plan's refresh, or these credentials are for another account. Plan \
                 again, with a refresh.",
            )
        })?;
        prior.require_same_account(&stored)?;
        Ok(Live { version: Some(stored.stamp.version.to_string()), details: Some(stored), ..Live::default() })
    }

    async fn read_live(&self, live: &LiveParameter) -> Result<Option<Payload>> {
        let Some(seen) = &live.details else { return Ok(None) };
        if !seen.is_secure() {
            return Ok(Some(Payload::Text(seen.value.clone())));
        }
        let read = self.handle.get(&self.name, true).await.map_err(|error| {
            explain_error(error).and(
                "AWS changes a parameter's settings only with a write, so the live value is read to keep it.",
            )
        })?;
        Ok(read.filter(|read| read.stamp == seen.stamp).map(|read| Payload::Text(read.value)))
    }

    async fn read_version(&self, version: &str) -> Result<Option<Payload>> {
        let selector = format!("{}:{version}", self.name);
        let find = || async {
            match self.handle.get(&selector, true).await {
                Err(error) if is_unreadable(&error) => Ok(Some(None)),
                read => Ok(read?.map(Some)),
            }
        };
        Ok(presence::look_until_sure(self.cx(), find).await?.flatten().map(|read| Payload::Text(read.value)))
    }

    async fn write(
        &self,
        permit: Permit<Overwrite>,
        new: &NewValue,
        seen: &LiveParameter,
    ) -> Result<WriteResult<Option<ParameterVersion>>> {
        let value = Secret::new(new.payload.expose());
        let written = match &seen.details {
            None => Some(self.create(&value).await?),
            Some(seen) => self.replace(&permit, &value, seen).await?,
        };
        let Some(written) = written else { return Ok(WriteResult::Conflict { in_doubt: true }) };
        self.handle.note_written(&self.name, written.version);
        let version = Some(written.version.to_string());
        *self.accepted.lock().unwrap_or_else(PoisonError::into_inner) = Some(written);
        Ok(WriteResult::Written(Live { version, ..Live::default() }))
    }
}

fn is_unreadable(error: &AwsError) -> bool {
    error.is_denied() || error.is("InvalidKeyId")
}
