//! `hardened_kms_grant`.
//!
//! A grant cannot be changed, so nearly every argument forces a replacement. [`calls`] creates and finds grants.
//!
//! KMS binds a grant to the grantee's unique id, and shows that id instead of the ARN once the grantee is deleted.
//! Such a grant never applies to a new role of the same name. So the refresh stores the id, which makes the plan
//! replace the grant.

mod calls;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use aws_sdk_kms::types::{GrantConstraints, GrantListEntry, GrantOperation};

use super::handle::{Handle, owner};
use crate::aws::{Arn, Cx, KeyRef, OrMissing};
use crate::managed::consent::{Deletion, Permit};
use crate::managed::{
    AwsResource, Claim, Facts, IdentityLocation, Location, Loss, Owner, Part, name, presence,
    was_planned_on_assumption,
};
use crate::policy::kind_of_unique_id;
use crate::tfplugin::{Diagnostic, Draft, Model, Plan, Result, Secret, model};

type EncryptionContext = BTreeMap<String, String>;

const MAX_CONTEXT_PAIRS: usize = 8;

model! {
    /// Lets a principal use a KMS key, apart from the key's policy.
    pub struct Grant {
        /// The key's id, or its ARN for a key in another account.
        key_id: KeyRef = required().check(KeyRef::check_not_alias).forces_replacement(),
        /// The ARN of the principal that may use the key.
        grantee_principal: String = required().check(check_principal).forces_replacement(),
        /// What the grantee may do.
        operations: BTreeSet<String> = required().one_of(GrantOperation::values().iter().copied()).forces_replacement(),
        /// A name, with which KMS makes a repeated request harmless.
        name: Option<String> = empty_by_default()
            .empty_is_omitted()
            .length(1, 256)
            .check(|text| name::check_characters(text, ":/_-"))
            .forces_replacement(),
        /// The ARN of a principal that may retire the grant.
        retiring_principal: Option<String> = empty_by_default().empty_is_omitted().check(check_principal).forces_replacement(),
        /// The encryption context that a request must have.
        constraints: BTreeSet<Constraints> = block().forces_replacement(),
        /// Tokens of grants that let this caller create this one.
        grant_creation_tokens: Option<BTreeSet<String>> = empty_by_default(),
        /// Whether a destroy retires the grant instead of revoking it.
        retire_on_delete: bool = default(false),
        /// The key and the grant's id, as `key:grant`.
        id: String = computed(),
        /// The grant's id.
        grant_id: String = computed(),
        /// A token that lets the grantee use the grant at once. Null after an import.
        grant_token: Option<Secret> = computed(),
        /// The key's ARN.
        key_arn: String = computed(),
        ..location: Location,
    }
}

model! {
    /// Set one of the two.
    pub struct Constraints {
        /// The context must be exactly these pairs.
        encryption_context_equals: Option<EncryptionContext> = empty_by_default().length(0, 384),
        /// The context must include these pairs.
        encryption_context_subset: Option<EncryptionContext> = empty_by_default().length(0, 384),
    }
}

model! {
    pub struct GrantIdentity {
        /// The key's id.
        key_id: String = required(),
        /// The grant's id.
        grant_id: String = required(),
        ..location: IdentityLocation,
    }
}

fn check_principal(text: &str) -> Result<(), String> {
    if text.contains(".amazonaws.com") && !text.contains(':') { Ok(()) } else { Arn::check(text) }
}

impl AwsResource for Grant {
    type Identity = GrantIdentity;
    type Live = GrantListEntry;

    const NOUN: &'static str = "KMS grant";
    const OWNER: Option<Owner> = owner("key_id");
    const ID_SEPARATOR: &'static str = ":";

    fn facts(&self) -> Facts<'_, GrantIdentity> {
        let (key_id, grant_id) = (self.key_id.short().to_owned(), self.grant_id.clone());
        Facts {
            label: self.name.as_deref().filter(|name| !name.is_empty()).unwrap_or(&self.grant_id),
            object_arn: if self.key_arn.is_empty() { &self.key_id } else { &self.key_arn },
            // Grants for one grantee are created one at a time, so that the error after a lost reply never names a
            // grant that another resource created.
            claim: Claim::one(&format!("{key_id} {}", self.grantee_principal), Part::Grant(grant_id.clone())),
            identity: GrantIdentity { key_id, grant_id, ..Default::default() },
            loss: self.loss(),
        }
    }

    async fn learn_object_arn(&mut self, cx: &Cx) {
        if !self.id.is_empty()
            && Arn::parse(self.facts().object_arn).is_none()
            && let Ok(key) = self.open(cx).await
        {
            self.key_arn = key.describe().await.ok().and_then(|key| key.arn).unwrap_or_default();
        }
    }

    fn is_named_across_accounts(&self) -> bool {
        Arn::parse(&self.key_id).is_some()
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        let contexts = config.get(Self::constraints).map(|blocks| contexts(&blocks)).unwrap_or_default();
        let problem = match contexts.as_slice() {
            [_, _, ..] => Some("KMS takes one constraint. Set either `encryption_context_equals` or `encryption_context_subset`, once.".to_owned()),
            [context] if context.len() > MAX_CONTEXT_PAIRS => Some(format!("Use at most {MAX_CONTEXT_PAIRS} pairs.")),
            _ => None,
        };
        let no_operations = config.get(Self::operations).is_some_and(|operations| operations.is_empty());
        let errors = [
            problem.map(|problem| Diagnostic::invalid(Self::constraints, problem)),
            no_operations.then(|| Diagnostic::invalid(Self::operations, "List at least one operation.")),
        ];
        errors.into_iter().flatten().collect()
    }

    /// A role that is replaced in this apply has the same ARN afterwards, so no argument shows that the grant is void.
    async fn plan(cx: &Cx, plan: &mut Plan<Self>) -> Result<()> {
        let is_unchanged = plan.assumed.is_empty() && plan.replacing().is_empty();
        let Some(prior) = plan.prior.as_ref().filter(|_| is_unchanged && was_planned_on_assumption(cx))
        else {
            return Ok(());
        };
        match prior.look(cx).await? {
            Some(live) if prior.shows_grantee_as_unique_id(&live) => Err(Diagnostic::failure(
                "Its grantee was deleted or replaced since the plan, so the grant applies to nobody. Plan and apply \
                 again, with a refresh, to replace the grant.",
            )),
            _ => Ok(()),
        }
    }

    async fn create(&mut self, cx: &Cx) -> Result<()> {
        let key = self.open(cx).await?;
        let request = key.kms.create_grant().key_id(&key.id).grantee_principal(&self.grantee_principal);
        let request = request
            .set_operations(Some(self.operations.iter().map(|operation| operation.as_str().into()).collect()))
            .set_name(self.name.clone().filter(|name| !name.is_empty()))
            .set_retiring_principal(self.retiring_principal.clone().filter(|arn| !arn.is_empty()))
            .set_constraints(self.constraints.iter().find_map(Constraints::to_sdk))
            .set_grant_tokens(
                self.grant_creation_tokens.clone().filter(|it| !it.is_empty()).map(Vec::from_iter),
            );
        let created = key.create_grant(&request).await?;
        self.id = format!("{}:{}", &*self.key_id, created.grant_id);
        (self.grant_id, self.grant_token) = (created.grant_id, created.token.map(Secret::new));
        if let Some(grant) = presence::await_visible(cx, || key.grant(&self.grant_id)).await {
            self.record_key_arn(&grant);
            // A new role can appear as its unique id for a while, which a refresh would mistake for its deletion.
            if self.shows_grantee_as_unique_id(&grant) {
                cx.superseded(Self::grantee_principal, &grantee(&grant));
                let with_grantee_arn = || async {
                    Ok(key.grant(&self.grant_id).await?.filter(|it| !self.shows_grantee_as_unique_id(it)))
                };
                presence::await_visible(cx, with_grantee_arn).await;
            }
        }
        Ok(())
    }

    async fn look(&self, cx: &Cx) -> Result<Option<GrantListEntry>> {
        self.open(cx).await?.grant(&self.grant_id).await
    }

    async fn refresh(&mut self, cx: &Cx, grant: GrantListEntry) -> Result<()> {
        if self.shows_grantee_as_unique_id(&grant) || is_unique_id(&self.grantee_principal) {
            self.grantee_principal = grantee(&grant);
        }
        if is_unique_id(&self.grantee_principal) {
            cx.warn(Diagnostic::warning(
                format!("The grantee of KMS grant {:?} was deleted", self.facts().label),
                "The grant applies to nobody, not even to a new role or user of that name. Applying replaces it, which \
                 fails unless the grantee exists again. If that is gone for good, remove the grant's block.",
            ));
        }
        self.record_key_arn(&grant);
        self.open(cx).await?.warn_if_pending_deletion(&self.key_arn).await;
        Ok(())
    }

    /// The arguments that can change in place are not stored in KMS.
    async fn update(&mut self, _: &Cx, _: &Self) -> Result<()> {
        Ok(())
    }

    async fn delete(&self, cx: &Cx, _: &Permit<Deletion>) -> Result<Option<()>> {
        let key = self.open(cx).await?;
        let ended = if self.retire_on_delete {
            // Unlike RevokeGrant, this takes only an ARN.
            let retire =
                || key.kms.retire_grant().key_id(self.facts().object_arn).grant_id(&self.grant_id).send();
            cx.write("kms:RetireGrant", retire).await.map(drop)
        } else {
            let revoke = || key.kms.revoke_grant().key_id(&key.id).grant_id(&self.grant_id).send();
            cx.write("kms:RevokeGrant", revoke).await.map(drop)
        };
        match ended {
            // The permission to retire a grant comes from the grant, so a grant that is gone also gives a denial.
            Err(error) if error.is_denied() && self.retire_on_delete => {
                // Use the ARN, because credentials for another account would not find the key by its id.
                let gone = key
                    .with_id(self.facts().object_arn)
                    .confirm_grant_is_gone(&self.grant_id, error.in_doubt)
                    .await;
                let advice = "Only the grant's `retiring_principal`, its account, or a grantee with the operation \
                              RetireGrant may retire it. To revoke it instead, first apply `retire_on_delete = false`.";
                if gone { Ok(Some(())) } else { Err(Diagnostic::from(error).and(advice)) }
            }
            ended => Ok(ended.or_missing()?),
        }
    }

    async fn import(cx: &Cx, id: &str, region: &str) -> Result<Self> {
        let parts = id
            .rsplit_once(':')
            .filter(|(key, grant)| !key.is_empty() && !grant.is_empty() && !grant.contains('/'));
        let (key_id, grant_id) = parts.ok_or_else(|| {
            Diagnostic::failure(format!("{id:?} is not the id of a grant. Write it as `key id:grant id`."))
        })?;
        let key = Handle::open(cx, key_id, region).await?;
        let grant =
            presence::expect(cx, &format!("KMS grant {id:?}"), region, || key.grant(grant_id)).await?;
        let mut imported = Self {
            key_id: key_id.into(),
            grant_id: grant_id.to_owned(),
            grantee_principal: grantee(&grant),
            operations: grant.operations().iter().map(ToString::to_string).collect(),
            name: grant.name.clone().filter(|name| !name.is_empty()),
            retiring_principal: grant.retiring_principal.clone(),
            constraints: grant.constraints().and_then(Constraints::from_sdk).into_iter().collect(),
            id: id.to_owned(),
            ..Self::with_defaults()
        };
        imported.record_key_arn(&grant);
        Ok(imported)
    }
}

impl Grant {
    async fn open<'a>(&self, cx: &'a Cx) -> Result<Handle<'a>> {
        Handle::open(cx, &self.key_id, &self.location.region).await
    }

    /// Two resources with the same name and arguments share one grant, so ending a named grant gets a warning.
    fn loss(&self) -> Loss<'_> {
        let Some(name) = self.name.as_deref().filter(|name| !name.is_empty()) else { return Loss::Nothing };
        Loss::Setting(Diagnostic::warning(
            format!("This plan ends KMS grant {name:?}"),
            format!(
                "{} loses the access that it grants. If another resource manages the same grant, its next \
                 apply creates the grant again.",
                self.grantee_principal
            ),
        ))
    }

    /// This applies only to IAM roles and users. A session may appear as a unique id from the start.
    fn shows_grantee_as_unique_id(&self, live: &GrantListEntry) -> bool {
        Arn::parse(&self.grantee_principal).is_some_and(|arn| arn.service == "iam")
            && is_unique_id(&grantee(live))
    }

    fn record_key_arn(&mut self, grant: &GrantListEntry) {
        if let Some(arn) = grant.key_id().filter(|id| Arn::parse(id).is_some()) {
            arn.clone_into(&mut self.key_arn);
        }
    }
}

fn grantee(grant: &GrantListEntry) -> String {
    grant.grantee_principal().unwrap_or_default().to_owned()
}

fn is_unique_id(principal: &str) -> bool {
    kind_of_unique_id(principal).is_some()
}

fn contexts(blocks: &BTreeSet<Constraints>) -> Vec<EncryptionContext> {
    let all =
        blocks.iter().flat_map(|block| [&block.encryption_context_equals, &block.encryption_context_subset]);
    all.flatten().filter(|context| !context.is_empty()).cloned().collect()
}

impl Constraints {
    fn to_sdk(&self) -> Option<GrantConstraints> {
        let convert = |context: &Option<EncryptionContext>| {
            context.clone().filter(|it| !it.is_empty()).map(HashMap::from_iter)
        };
        let (equals, subset) =
            (convert(&self.encryption_context_equals), convert(&self.encryption_context_subset));
        (equals.is_some() || subset.is_some()).then(|| {
            GrantConstraints::builder()
                .set_encryption_context_equals(equals)
                .set_encryption_context_subset(subset)
                .build()
        })
    }

    fn from_sdk(constraints: &GrantConstraints) -> Option<Self> {
        let convert = |context: Option<&HashMap<_, _>>| {
            context.filter(|it| !it.is_empty()).cloned().map(BTreeMap::from_iter)
        };
        let block = Self {
            encryption_context_equals: convert(constraints.encryption_context_equals()),
            encryption_context_subset: convert(constraints.encryption_context_subset()),
        };
        (block != Self::default()).then_some(block)
    }
}
