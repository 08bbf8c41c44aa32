//! `hardened_kms_alias`.
//!
//! KMS has no call that reads an alias by name, so [`find`] pages through ListAliases. If CreateAlias reports that
//! the name is taken, the alias is adopted only when it comes from our own request whose reply was lost, or from a
//! block that this apply removes.

use aws_sdk_kms::Client;
use aws_sdk_kms::types::AliasListEntry;

use super::handle::{Handle, explain_key_state, owner};
use crate::aws::{Arn, AwsError, Cx, KeyRef, OrMissing, region};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::{
    AwsResource, Claim, Facts, IdentityLocation, Location, Loss, Owner, Part, is_being_removed,
    keep_for_successor, name, presence,
};
use crate::tfplugin::{Attr, Diagnostic, Draft, Listable, Model, Page, Plan, Result, model, now};
use crate::wait::Probe;

const MAX_NAME: usize = 256;
pub const PREFIX: &str = "alias/";
pub const RESERVED_PREFIX: &str = "alias/aws/";
const MAX_PAGE_SIZE: i32 = 100;

model! {
    /// A friendly name for a KMS key.
    pub struct Alias {
        /// The name, which starts with `alias/`. One is generated if it is omitted.
        name: String = optional_computed().check(check_customer_name).length(PREFIX.len() + 1, MAX_NAME).forces_replacement(),
        /// The start of a generated name, which starts with `alias/`.
        name_prefix: String = optional_computed()
            .empty_is_omitted()
            .check(check_customer_name)
            .length(PREFIX.len(), MAX_NAME - name::SUFFIX_LENGTH)
            .forces_replacement(),
        /// The id or ARN of the key that the alias points to.
        target_key_id: KeyRef = required().check(KeyRef::check_not_alias),
        /// The name.
        id: String = computed(),
        /// The alias's ARN.
        arn: String = computed(),
        /// The ARN of the key that the alias points to.
        target_key_arn: String = computed(),
        ..location: Location,
    }
}

model! {
    pub struct AliasIdentity {
        /// The alias's name.
        name: String = required(),
        ..location: IdentityLocation,
    }
}

fn check_customer_name(text: &str) -> Result<(), String> {
    if text.starts_with(RESERVED_PREFIX) {
        return Err(format!(
            "Names that start with {RESERVED_PREFIX:?} are reserved for AWS. Choose another."
        ));
    }
    check_name(text)
}

impl AwsResource for Alias {
    type Identity = AliasIdentity;
    type Live = AliasListEntry;

    const NOUN: &'static str = "KMS alias";
    const OWNER: Option<Owner> = owner("target_key_id");

    fn facts(&self) -> Facts<'_, AliasIdentity> {
        Facts {
            label: &self.name,
            object_arn: if self.arn.is_empty() { &self.target_key_id } else { &self.arn },
            identity: AliasIdentity { name: self.id.clone(), ..Default::default() },
            claim: Claim::one(&self.name, Part::Whole),
            loss: Loss::Nothing,
        }
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        name::validate(config, Self::name, Self::name_prefix)
    }

    async fn plan(_: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        if plan.changes(Self::target_key_id) {
            plan.set_unknown(Self::target_key_arn);
        }
        Ok(())
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        if self.name.is_empty() {
            self.name = name::generate(if self.name_prefix.is_empty() { PREFIX } else { &self.name_prefix });
        }
        let key = self.open(cx).await?;
        let request = key.kms.create_alias().alias_name(&self.name).target_key_id(&key.id);
        let how_to_import = format!("import it with the id {:?}", self.name);
        let started = now().as_second();
        let created = match key.write("kms:CreateAlias", || request.clone().send()).await {
            Err(error) if error.is("AlreadyExistsException") => {
                let shielded = cx.shielded(cx.budget.remaining());
                let taken = || {
                    error.with_advice(format!(
                        "Choose another name, or {how_to_import}. {}",
                        name::IF_CREATED_FIRST
                    ))
                };
                let found = self.await_alias(&shielded, |_| true).await.map_err(|_| taken())?;
                let arn = found.alias_arn().unwrap_or_default();
                // The block was renamed, and Terraform creates the new address before it destroys the old one.
                if is_being_removed(cx, self, arn) {
                    if !self.has_same_target(&found) {
                        self.point_at(&key).await?;
                    }
                    None
                } else if error.in_doubt
                    && self.has_same_target(&found)
                    && may_be_created_since(&found, started)
                {
                    // Our own first attempt created it, and that reply was lost.
                    Some(found)
                } else {
                    keep_for_successor(cx, arn);
                    return Err(taken());
                }
            }
            Err(error) if error.in_doubt => {
                return Err(Diagnostic::from(error).and(format!("If the alias exists now, {how_to_import}.")));
            }
            other => other.map(|()| None).map_err(explain_key_state)?,
        };
        self.id = self.name.clone();
        match created {
            Some(alias) => self.record(&alias),
            None => self.confirm(cx, &key).await,
        }
        Ok(())
    }

    /// Unlike a key's id, an alias's name often exists in several accounts. Finding another account's is an error.
    async fn look(&self, cx: &Cx) -> Result<Option<AliasListEntry>> {
        let key = self.open(cx).await?;
        let found = find(cx, &key.kms, &self.name, Some(&*key.id).filter(|id| !id.is_empty())).await?;
        match (Arn::parse(&self.arn), found.as_ref().and_then(|alias| Arn::parse(alias.alias_arn()?))) {
            (Some(ours), Some(theirs)) if ours.account != theirs.account => {
                Err(Diagnostic::failure(format!(
                    "It belongs to the account {0}, but the credentials are for {1}, which has an alias of \
                     the same name. Use credentials for {0}.",
                    ours.account, theirs.account
                )))
            }
            _ => Ok(found),
        }
    }

    async fn refresh(&mut self, cx: &Cx, live: AliasListEntry) -> Result<()> {
        self.record(&live);
        self.open(cx).await?.warn_if_pending_deletion(&self.target_key_arn).await;
        Ok(())
    }

    async fn update(&mut self, cx: &Cx, planned: &Self) -> Result<()> {
        if !self.target_key_id.equivalent(&planned.target_key_id) {
            let key = self.open(cx).await?.with_id(&planned.target_key_id);
            self.point_at(&key).await?;
            self.target_key_id = planned.target_key_id.clone();
            self.confirm(cx, &key).await;
        }
        Ok(())
    }

    async fn delete(&self, cx: &Cx, _: &Permit<Deletion>) -> Result<Option<()>> {
        // DeleteAlias takes only a name, so first check that the credentials are for the alias's account.
        self.look(cx).await?;
        let request = self.open(cx).await?.kms.delete_alias().alias_name(&self.id);
        Ok(cx.write("kms:DeleteAlias", || request.clone().send()).await.or_missing()?.map(drop))
    }

    async fn import(cx: &Cx, id: &str, region: &str) -> Result<Self> {
        let name = Arn::parse(id).map_or(id, |arn| arn.resource);
        check_customer_name(name).map_err(|problem| {
            Diagnostic::failure(format!("{name:?} is not an alias that you can manage. {problem}"))
        })?;
        let kms = cx.client(region).await?;
        let look = || find(cx, &kms, name, None);
        Ok(Self::stub(&presence::expect(cx, &format!("KMS alias {name:?}"), region, look).await?, region))
    }
}

impl Alias {
    /// Opens the target key. Its client also makes the alias's calls.
    async fn open<'a>(&self, cx: &'a Cx) -> Result<Handle<'a>> {
        Handle::open(cx, &self.target_key_id, &self.location.region).await
    }

    async fn point_at(&self, key: &Handle<'_>) -> Result<()> {
        let request = key.kms.update_alias().alias_name(&self.name).target_key_id(&key.id);
        match key.write("kms:UpdateAlias", || request.clone().send()).await {
            Err(error) if error.says("ValidationException", "same type") => Err(error.with_advice(
                "KMS does not point an alias at a key of another type or usage, because that could break \
                 its users. If they are ready for the new key, apply with `-replace` on this alias.",
            )),
            other => other.map_err(explain_key_state),
        }
    }

    fn has_same_target(&self, alias: &AliasListEntry) -> bool {
        alias.target_key_id() == Some(self.target_key_id.short())
    }

    async fn await_alias(&self, cx: &Cx, accept: impl Fn(&AliasListEntry) -> bool) -> Result<AliasListEntry> {
        let probe = || async {
            Ok(match self.look(cx).await? {
                Some(alias) if accept(&alias) => Probe::Ready(alias),
                Some(alias) => Probe::Pending(format!(
                    "it still points to {}",
                    alias.target_key_id().unwrap_or("no key")
                )),
                None => Probe::Pending("the alias is not listed yet".to_owned()),
            })
        };
        cx.wait_out_lag().until_steady(probe, |a, b| a.target_key_id == b.target_key_id).await
    }

    async fn confirm(&mut self, cx: &Cx, key: &Handle<'_>) {
        match self.await_alias(cx, |alias| self.has_same_target(alias)).await {
            Ok(alias) => {
                presence::note_seen(cx);
                self.record(&alias);
            }
            Err(error) => {
                presence::warn_unconfirmed(cx, &format!("KMS alias {:?}", self.name), error);
                self.derive_arns(cx, key).await;
            }
        }
    }

    /// Builds the ARNs when no read has shown the alias yet, because dependent resources need them.
    async fn derive_arns(&mut self, cx: &Cx, key: &Handle<'_>) {
        let shielded = cx.shielded(std::time::Duration::from_secs(5));
        let mut known = [&self.arn, &key.id].into_iter().find(|text| Arn::parse(text).is_some()).cloned();
        if known.is_none() {
            known = Handle { cx: &shielded, ..key.clone() }.describe().await.ok().and_then(|key| key.arn);
        }
        if let Some(known_arn) = known.as_deref().and_then(Arn::parse) {
            let arn = Arn { resource: &self.name, ..known_arn }.to_string();
            let alias = AliasListEntry::builder().alias_name(&self.name).alias_arn(arn);
            self.record(&alias.target_key_id(self.target_key_id.short()).build());
        }
    }

    fn record(&mut self, alias: &AliasListEntry) {
        self.name = alias.alias_name().unwrap_or_default().to_owned();
        (self.id, self.name_prefix) = (self.name.clone(), name::prefix_of(&self.name).to_owned());
        self.arn = alias.alias_arn().unwrap_or_default().to_owned();
        self.target_key_id = alias.target_key_id().unwrap_or_default().into();
        self.target_key_arn = target_arn(alias);
    }

    fn stub(alias: &AliasListEntry, region: &str) -> Self {
        let mut stub = Self { location: Location::in_region(region), ..Self::with_defaults() };
        stub.record(alias);
        stub
    }
}

/// Whether the alias is new enough to come from a request that was sent at this Unix time.
fn may_be_created_since(alias: &AliasListEntry, sent: i64) -> bool {
    alias.creation_date().is_none_or(|at| at.secs() >= sent)
}

impl Listable for Alias {
    type Query = region::Query;

    /// Leaves out AWS's own aliases.
    async fn list(cx: &Cx, query: region::Query, marker: Option<String>) -> Result<Page<Self>> {
        let region = region::resolve(cx, &query.region.unwrap_or_default(), "").await?;
        let (aliases, next) = list_page(cx, &cx.client(&region).await?, None, marker).await?;
        let own = aliases
            .iter()
            .filter(|alias| alias.alias_name().is_some_and(|name| !name.starts_with(RESERVED_PREFIX)));
        Ok(Page { items: own.map(|alias| Self::stub(alias, &region)).collect(), next })
    }
}

pub fn check_name(text: &str) -> Result<(), String> {
    if !text.starts_with(PREFIX) {
        return Err(format!("It must start with {PREFIX:?}, as in \"{PREFIX}{text}\"."));
    }
    name::check_characters(text, "/_-")
}

/// One page of the region's aliases, or of those of `key`, and the next page's marker.
pub async fn list_page(
    cx: &Cx,
    kms: &Client,
    key: Option<&str>,
    marker: Option<String>,
) -> Result<(Vec<AliasListEntry>, Option<String>), AwsError> {
    let request =
        kms.list_aliases().limit(MAX_PAGE_SIZE).set_key_id(key.map(Into::into)).set_marker(marker.clone());
    let region = kms.config().region().map(AsRef::as_ref);
    let subject = [region, key, marker.as_deref()].map(Option::unwrap_or_default);
    let reply = cx.shared_read(&subject, cx.read("kms:ListAliases", || request.clone().send())).await?;
    Ok((reply.aliases.unwrap_or_default(), reply.next_marker.filter(|marker| !marker.is_empty())))
}

/// Searches the aliases of `likely_target` first, which usually avoids paging through the whole region.
pub async fn find(
    cx: &Cx,
    kms: &Client,
    name: &str,
    likely_target: Option<&str>,
) -> Result<Option<AliasListEntry>> {
    if likely_target.is_some()
        && let Some(alias) = find_in_pages(cx, kms, name, likely_target).await.or_missing()?.flatten()
    {
        return Ok(Some(alias));
    }
    Ok(find_in_pages(cx, kms, name, None).await.or_missing()?.flatten())
}

async fn find_in_pages(
    cx: &Cx,
    kms: &Client,
    name: &str,
    key: Option<&str>,
) -> Result<Option<AliasListEntry>, AwsError> {
    let mut marker = None;
    loop {
        let (aliases, next) = list_page(cx, kms, key, marker).await?;
        let found = aliases.into_iter().find(|alias| alias.alias_name() == Some(name));
        if found.is_some() || next.is_none() {
            return Ok(found);
        }
        marker = next;
    }
}

/// The ARN of the alias's key, or an empty string if it has none. A key is always in its alias's account and region.
pub fn target_arn(alias: &AliasListEntry) -> String {
    let parts = alias.alias_arn().and_then(Arn::parse).zip(alias.target_key_id());
    parts.map(|(arn, key)| Arn { resource: &format!("key/{key}"), ..arn }.to_string()).unwrap_or_default()
}
