//! Tags: a resource's own, the provider's defaults, and those that are none of our business.

use std::collections::{BTreeMap, BTreeSet};

use super::{Config, Cx, Environment, presence};
use crate::tfplugin::schema::spec::{empty_by_default, optional_computed};
use crate::tfplugin::{Diagnostic, Draft, Field, Model, Plan, Result, Spec};

pub type Tags = BTreeMap<String, String>;

/// Marks a key while it is being created, so that it can be found if the reply is lost.
pub const CREATION_MARKER: &str = "terraform-provider-hardened:creating";
pub const MAX_TAGS: usize = 50;

pub fn attribute() -> Spec<Tags> {
    empty_by_default().described("Tags, which win over the provider's `default_tags`.")
}

/// Configurable only because it is in hashicorp/aws, whose generated configurations set it.
pub fn all_attribute() -> Spec<Tags> {
    optional_computed().described("`tags` merged with the provider's `default_tags`. Leave it unset.")
}

/// The provider block's `default_tags` and `ignore_tags`.
pub struct TagRules {
    /// `None` while either block is unknown.
    defaults: Option<Tags>,
    ignored_keys: BTreeSet<String>,
    ignored_prefixes: BTreeSet<String>,
}

impl TagRules {
    pub(super) fn new(config: &Draft<Config>, environment: &Environment) -> Self {
        let ignored = config.get(Config::ignore_tags);
        let defaults = config.get(Config::default_tags).filter(|_| ignored.is_some()).map(|blocks| {
            let in_block = blocks.into_iter().filter_map(|block| block.tags).flatten();
            environment.under("TF_AWS_DEFAULT_TAGS_").chain(in_block).collect()
        });
        let ignored = ignored.into_iter().flatten().next().unwrap_or_default();
        let merged = |in_block: Option<BTreeSet<String>>, variable| {
            let outside =
                environment.get(variable).unwrap_or_default().split(',').map(|it| it.trim().to_owned());
            // An empty prefix would hide every tag.
            in_block.into_iter().flatten().chain(outside).filter(|it| !it.is_empty()).collect()
        };
        Self {
            defaults,
            ignored_keys: merged(ignored.keys, "TF_AWS_IGNORE_TAGS_KEYS"),
            ignored_prefixes: merged(ignored.key_prefixes, "TF_AWS_IGNORE_TAGS_KEY_PREFIXES"),
        }
    }

    fn ignores(&self, key: &str) -> bool {
        is_reserved(key)
            || self.ignored_keys.contains(key)
            || self.ignored_prefixes.iter().any(|prefix| key.starts_with(prefix))
    }

    /// `tags` without those that are ignored.
    pub fn visible(&self, mut tags: Tags) -> Tags {
        tags.retain(|key, _| !self.ignores(key));
        tags
    }

    /// What AWS should hold for a resource with these `tags`.
    pub fn all(&self, tags: &Tags) -> Tags {
        self.visible(
            self.defaults.iter().flatten().chain(tags).map(|(k, v)| (k.clone(), v.clone())).collect(),
        )
    }

    /// Brings `tags` and `tags_all` up to date with what AWS holds.
    pub fn refresh(&self, tags: &mut Tags, tags_all: &mut Tags, live: Tags) {
        // Without the rules, a default or an ignored tag would look like drift.
        let Some(defaults) = &self.defaults else { return };
        let live = self.visible(live);
        let is_own = |key: &String, value: &String| {
            tags.contains_key(key) || !(tags_all.contains_key(key) || defaults.get(key) == Some(value))
        };
        let own = live.iter().filter(|(key, value)| is_own(key, value));
        let ignored = tags.iter().filter(|(key, _)| self.ignores(key));
        *tags = own.chain(ignored).map(|(key, value)| (key.clone(), value.clone())).collect();
        *tags_all = live;
    }
}

fn is_reserved(key: &str) -> bool {
    key == CREATION_MARKER || key.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("aws:"))
}

/// The keys to remove and the tags to write, to get from `current` to `wanted`.
pub fn changes(current: &Tags, wanted: &Tags) -> (Vec<String>, Tags) {
    let removed = current.keys().filter(|key| !wanted.contains_key(*key)).cloned().collect();
    let mut written = wanted.clone();
    written.retain(|key, value| current.get(key) != Some(value));
    (removed, written)
}

/// Why AWS would refuse these tags.
pub fn problem(tags: &Tags) -> Option<String> {
    if tags.len() > MAX_TAGS {
        return Some(format!(
            "There are {} tags, `default_tags` included. AWS allows {MAX_TAGS}.",
            tags.len()
        ));
    }
    tags.iter().find_map(|(key, value)| match (key.chars().count(), value.chars().count()) {
        _ if is_reserved(key) => Some(format!("The tag key {key:?} is reserved. Choose another.")),
        (0 | 129.., _) => Some(format!("The tag key {key:?} must have 1 to 128 characters.")),
        (_, 257..) => Some(format!("The value of the tag {key:?} must have at most 256 characters.")),
        _ => None,
    })
}

pub fn validate<M: Model>(config: &Draft<M>, tags: Field<M, Tags>) -> Option<Diagnostic> {
    problem(&config.get(tags)?).map(|problem| Diagnostic::invalid(tags, problem))
}

/// Plans `tags_all`.
pub fn plan<M: Model>(
    cx: &Cx,
    plan: &mut Plan<M>,
    tags: Field<M, Tags>,
    tags_all: Field<M, Tags>,
) -> Result<()> {
    let rules = &cx.provider.tags;
    let own = plan.config.get(tags).filter(|_| rules.defaults.is_some());
    if own.is_some() && own == plan.before(tags) {
        // The two may still differ in members that are null.
        plan.keep_prior(tags);
    }
    let all = own.as_ref().map(|own| rules.all(own));
    if let Some(problem) = all.as_ref().and_then(problem) {
        return Err(Diagnostic::invalid(tags, problem));
    }
    if !plan.config.lacks(tags_all) {
        if all.is_some() && plan.config.get(tags_all) != all {
            let advice =
                "The provider works it out from `tags` and `default_tags`. Remove it from the configuration.";
            cx.warn(Diagnostic::warning("tags_all has no effect", advice).at(tags_all));
        }
        plan.keep_prior(tags_all);
        return Ok(());
    }
    let (Some(own), Some(all)) = (own, all) else {
        plan.set_unknown(tags_all);
        return Ok(());
    };
    if plan.changes(tags) {
        warn_of_ignored(cx, &own);
    }
    if let (Some(own_before), Some(all_before)) = (plan.before(tags), plan.before(tags_all)) {
        let (mut lost, _) = changes(&all_before, &all);
        lost.retain(|key| !own_before.contains_key(key));
        warn_of_lost_defaults(cx, &lost);
        if all_before == all {
            return Ok(());
        }
    }
    plan.set(tags_all, &all);
    Ok(())
}

fn warn_of_ignored(cx: &Cx, own: &Tags) {
    let ignored: Vec<_> = own.keys().filter(|key| cx.provider.tags.ignores(key)).collect();
    if !ignored.is_empty() {
        cx.warn(Diagnostic::warning(
            "Some tags will not be written",
            format!(
                "The provider's `ignore_tags` covers {ignored:?}. Remove them from there or from `tags`."
            ),
        ));
    }
}

fn warn_of_lost_defaults(cx: &Cx, lost: &[String]) {
    if !lost.is_empty() && !presence::is_our_creation(cx) {
        cx.warn(Diagnostic::warning(
            "This plan removes tags that came from default_tags",
            format!(
                "The tags {lost:?} were set through a provider's `default_tags`, and this provider block does not \
                 list them. If you have just switched providers, copy `default_tags` from the `aws` block."
            ),
        ));
    }
}
