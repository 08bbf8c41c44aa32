//! Tag rules: AWS's limits, and `default_tags` and `ignore_tags` merged from the provider block and the environment.

use std::collections::{BTreeMap, BTreeSet};

use super::{Config, Environment};
use crate::tfplugin::Draft;

pub type Tags = BTreeMap<String, String>;

/// Marks a key while it is being created, so that it can be found if the reply is lost.
pub const CREATION_MARKER: &str = "terraform-provider-hardened:creating";
pub const MAX_TAGS: usize = 50;
const DEFAULT_TAG_VARIABLES: &str = "TF_AWS_DEFAULT_TAGS_";

/// The provider block's `default_tags` and `ignore_tags`.
pub struct TagRules {
    /// `None` while either block is unknown.
    pub defaults: Option<Tags>,
    /// The keys of the default tags that the block sets. The others come from the environment.
    defaults_in_block: BTreeSet<String>,
    ignored_keys: BTreeSet<String>,
    ignored_prefixes: BTreeSet<String>,
}

impl TagRules {
    pub(super) fn new(config: &Draft<Config>, environment: &Environment) -> Self {
        let ignored = config.get(Config::ignore_tags);
        let blocks = config.get(Config::default_tags).filter(|_| ignored.is_some());
        let in_block =
            blocks.map(|blocks| Tags::from_iter(blocks.into_iter().filter_map(|it| it.tags).flatten()));
        let defaults_in_block = in_block.iter().flat_map(Tags::keys).cloned().collect();
        let defaults =
            in_block.map(|tags| environment.with_prefix(DEFAULT_TAG_VARIABLES).chain(tags).collect());
        let ignored = ignored.into_iter().flatten().next().unwrap_or_default();
        let merged = |in_block: Option<BTreeSet<String>>, variable| {
            let outside =
                environment.get(variable).unwrap_or_default().split(',').map(|it| it.trim().to_owned());
            // An empty prefix would hide every tag.
            in_block.into_iter().flatten().chain(outside).filter(|it| !it.is_empty()).collect()
        };
        Self {
            defaults,
            defaults_in_block,
            ignored_keys: merged(ignored.keys, "TF_AWS_IGNORE_TAGS_KEYS"),
            ignored_prefixes: merged(ignored.key_prefixes, "TF_AWS_IGNORE_TAGS_KEY_PREFIXES"),
        }
    }

    pub fn ignores(&self, key: &str) -> bool {
        is_reserved(key)
            || self.ignored_keys.contains(key)
            || self.ignored_prefixes.iter().any(|prefix| key.starts_with(prefix))
    }

    /// Where a tag was set, for a resource with these `own` tags.
    pub fn origin(&self, key: &str, own: &Tags) -> String {
        if own.contains_key(key) {
            "`tags`".to_owned()
        } else if self.defaults_in_block.contains(key) {
            "the provider's `default_tags`".to_owned()
        } else {
            format!("the environment variable {DEFAULT_TAG_VARIABLES}{key}")
        }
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
}

fn is_reserved(key: &str) -> bool {
    key == CREATION_MARKER || key.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("aws:"))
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
