//! Finding versions and resource policies, for `terraform query`.

use futures_util::future::join_all;

use super::handle::Handle;
use super::secret_policy::PolicyOfSecret;
use super::version::Version;
use super::{history, secret_id};
use crate::aws::{Cx, OrMissing, region};
use crate::managed::Location;
use crate::managed::policy::{Holder, PolicyText};
use crate::tfplugin::{Diagnostic, Listable, Model, Page, Result, model};

/// Each secret costs a call, and AWS allows 50 of those a second.
const SECRETS_AT_ONCE: i32 = 25;

model! {
    /// Finds the versions of one secret.
    pub struct VersionQuery {
        secret_id: String = secret_id::argument(),
        /// Also finds the versions that have no label, until AWS evicts them.
        include_deprecated: Option<bool> = optional(),
        ..within: region::Query,
    }
}

impl Listable for Version {
    type Query = VersionQuery;

    async fn list(cx: &Cx, query: VersionQuery, _: Option<String>) -> Result<Page<Self>> {
        let secret = Handle::open(cx, &query.secret_id, &query.within.region.unwrap_or_default()).await?;
        let list =
            || async { Ok(history::of(&secret, query.include_deprecated == Some(true)).await.or_missing()?) };
        let found = secret.expect(list).await?;
        let stub = |version_id| Self {
            id: format!("{}|{version_id}", secret.id),
            secret_id: secret.id.clone(),
            secret_arn: found.arn.clone(),
            version_id,
            place: Location::in_region(&secret.region),
            ..Self::with_defaults()
        };
        let ids = found.versions.iter().filter_map(|version| version.version_id.clone());
        Ok(Page { items: ids.map(stub).collect(), next: None })
    }
}

impl Listable for PolicyOfSecret {
    type Query = region::Query;

    /// Leaves out replicas, whose policy is their primary's.
    async fn list(cx: &Cx, query: region::Query, token: Option<String>) -> Result<Page<Self>> {
        let all = Handle::open(cx, "", &query.region.unwrap_or_default()).await?;
        let request = all.client.list_secrets().max_results(SECRETS_AT_ONCE).set_next_token(token);
        let reply = cx.read("secretsmanager:ListSecrets", || request.clone().send()).await?;
        let own =
            reply.secret_list().iter().filter(|it| it.primary_region().is_none_or(|it| it == all.region));
        let secrets =
            Vec::from_iter(own.filter_map(|it| Some(Handle { id: it.arn.clone()?, ..all.clone() })));
        let mut items = Vec::new();
        for (secret, policy) in secrets.iter().zip(join_all(secrets.iter().map(Handle::policy)).await) {
            match policy.or_missing() {
                Err(error) if error.is_denied() => {
                    cx.warn(
                        Diagnostic::from(error)
                            .into_warning(format!("The secret {:?} is left out", secret.id)),
                    );
                }
                policy => items.extend(policy?.filter(|policy| !policy.is_none()).map(|_| Self {
                    id: secret.id.clone(),
                    secret_arn: secret.id.clone(),
                    place: Location::in_region(&secret.region),
                    ..Self::with_defaults()
                })),
            }
        }
        Ok(Page { items, next: reply.next_token })
    }
}
