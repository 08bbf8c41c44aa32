//! `data "hardened_secretsmanager_secrets"`.

use std::collections::BTreeSet;

use aws_sdk_secretsmanager::types::{self, FilterNameStringType, SecretListEntry};

use crate::aws::tags::Tags;
use crate::aws::{Aws, AwsError, Cx, pages, region};
use crate::secretsmanager::handle::Handle;
use crate::tfplugin::{Diagnostic, Draft, Lookup, Result, model};

/// For the filters of a request, and for the values of a filter.
const AT_MOST: usize = 10;
const LARGEST_PAGE: i32 = 100;

model! {
    /// Finds the secrets of a region, other than those that are scheduled for deletion. It reads no value.
    pub struct SecretsData {
        filter: BTreeSet<Filter> = block(),
        /// Only secrets that have exactly these values under these tag keys, which `filter` cannot say.
        tags: Option<Tags> = optional(),
        region: String = region::argument(),
        /// The region.
        id: String = computed(),
        /// The secrets' ARNs.
        arns: BTreeSet<String> = computed(),
        /// The secrets' names.
        names: BTreeSet<String> = computed(),
    }
}

model! {
    /// One of up to 10 filters, all of which a secret must pass. AWS matches prefixes, so `app` finds `app-test`
    /// too, and a `tag-key` and a `tag-value` need not match the same tag.
    pub struct Filter {
        /// What to match.
        name: String = required().one_of(FilterNameStringType::values().iter().copied()),
        /// Up to 10 prefixes, of which one must match. One that starts with `!` must not.
        values: BTreeSet<String> = required().length(0, 512).check(check_value),
    }
}

fn check_value(text: &str) -> Result<(), String> {
    match text.chars().find(|letter| !letter.is_ascii_alphanumeric() && !" :_@/+=.-!".contains(*letter)) {
        Some('*') => Err(format!("{text:?} has a *. Leave it out: a value matches as a prefix.")),
        Some(letter) => Err(format!(
            "Secrets Manager takes no {letter:?} in a filter. Use the part of {text:?} before it."
        )),
        None => Ok(()),
    }
}

impl Lookup for SecretsData {
    type Provider = Aws;

    const NOUN: &'static str = "secrets";

    fn label(&self) -> &str {
        ""
    }

    fn validate(config: &Draft<Self>) -> Vec<Diagnostic> {
        let filters = config.get(Self::filter).unwrap_or_default();
        let fits =
            filters.len() <= AT_MOST && filters.iter().all(|it| (1..=AT_MOST).contains(&it.values.len()));
        let advice = format!("Use at most {AT_MOST} filters, each with 1 to {AT_MOST} values.");
        Vec::from_iter((!fits).then(|| Diagnostic::invalid(Self::filter, advice)))
    }

    async fn read(self, cx: &Cx) -> Result<Self> {
        let Handle { client, region, .. } = Handle::open(cx, "", &self.region).await?;
        let request =
            &self.filter.iter().fold(client.list_secrets().max_results(LARGEST_PAGE), |request, it| {
                let filter = types::Filter::builder().key(it.name.as_str().into());
                request.filters(it.values.iter().fold(filter, |filter, value| filter.values(value)).build())
            });
        let page = |token: Option<String>| async move {
            let send = || request.clone().set_next_token(token.clone()).send();
            let reply = cx.read("secretsmanager:ListSecrets", send).await?;
            Ok::<_, AwsError>((reply.secret_list.unwrap_or_default(), reply.next_token))
        };
        let found = pages(page).await?.into_iter().filter(|secret| self.has_tags(secret));
        let (arns, names) = found.filter_map(|secret| secret.arn.zip(secret.name)).unzip();
        Ok(Self { arns, names, id: region.clone(), region, ..self })
    }
}

impl SecretsData {
    fn has_tags(&self, secret: &SecretListEntry) -> bool {
        self.tags.iter().flatten().all(|(key, value)| {
            secret.tags().iter().any(|tag| tag.key() == Some(key) && tag.value().unwrap_or_default() == value)
        })
    }
}
