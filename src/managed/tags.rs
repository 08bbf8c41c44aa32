//! A resource's tags: its own, the provider's defaults, and those that `ignore_tags` hides.

use std::collections::BTreeSet;
use std::future::Future;

use super::presence;
use crate::aws::tags::{Tags, problem};
use crate::aws::{Cx, is_tag_refusal};
use crate::tfplugin::{Diagnostic, Draft, Model, Plan, Result, model};

model! {
    /// A type that embeds this is given the `tags_all` to write, and records in it all that AWS holds.
    pub struct Tagging {
        /// Tags, which win over the provider's `default_tags`.
        tags: Tags = empty_by_default(),
        // Configurable only because it is in hashicorp/aws, whose generated configurations set it.
        /// `tags` merged with the provider's `default_tags`. Leave it unset.
        tags_all: Tags = optional_computed(),
    }
}

/// The two calls that write an object's tags.
pub trait Taggable: Sync {
    fn tag(&self, tags: &Tags) -> impl Future<Output = Result<()>> + Send;
    fn untag(&self, keys: Vec<String>) -> impl Future<Output = Result<()>> + Send;
}

/// Takes an object from its `current` tags to the `wanted` ones. Returns the keys that it changed.
pub async fn write(
    cx: &Cx,
    object: &impl Taggable,
    current: &mut Tags,
    wanted: &Tags,
) -> Result<Vec<String>> {
    // A state that was not refreshed can hold tags that are ignored by now, and those must not be removed.
    *current = cx.provider.tags.visible(std::mem::take(current));
    let mut changed: Vec<_> = current.keys().filter(|key| !wanted.contains_key(*key)).cloned().collect();
    // Removing comes first, to make room under the limit.
    if !changed.is_empty() {
        object.untag(changed.clone()).await?;
        current.retain(|key, _| wanted.contains_key(key));
    }
    let mut written = wanted.clone();
    written.retain(|key, value| current.get(key) != Some(value));
    if !written.is_empty() {
        object.tag(&written).await?;
        changed.extend(written.keys().cloned());
        current.extend(written);
    }
    Ok(changed)
}

/// Why reads do not show a write yet. Only the `changed` keys count, since others may add their own meanwhile.
pub fn lagging(changed: &[String], wanted: &Tags, live: &Tags) -> Option<String> {
    let lagging: Vec<_> = changed.iter().filter(|key| live.get(*key) != wanted.get(*key)).collect();
    (!lagging.is_empty()).then(|| format!("the tags {lagging:?} do not read as they were written"))
}

impl Tagging {
    /// With what AWS should hold.
    pub(super) fn with_default_tags(self, cx: &Cx) -> Self {
        Self { tags_all: cx.provider.tags.all(&self.tags), ..self }
    }

    /// Names the likely tags, if AWS refused one. A plan does not refuse them, since AWS may take more than it documents.
    pub(super) fn explain(&self, cx: &Cx, error: Diagnostic) -> Diagnostic {
        let is_odd = |letter: char| !letter.is_alphanumeric() && !" _.:/=+-@".contains(letter);
        let odd = self.tags_all.iter().filter(|(key, value)| key.contains(is_odd) || value.contains(is_odd));
        let line = |(key, value): (&String, &String)| {
            format!("\n  {key:?} = {value:?}, set in {}", cx.provider.tags.origin(key, &self.tags))
        };
        match odd.map(line).collect::<String>() {
            lines if lines.is_empty() || !is_tag_refusal(&error) => error,
            lines => error.and(format!("These have other characters:{lines}")),
        }
    }

    /// Brought up to date with what AWS holds.
    pub(super) fn refreshed(self, cx: &Cx, live: Tags) -> Self {
        let rules = &cx.provider.tags;
        // Without the rules, a default or an ignored tag would look like drift.
        let Some(defaults) = &rules.defaults else { return self };
        let live = rules.visible(live);
        let is_own = |key: &String, value: &String| {
            self.tags.contains_key(key)
                || !(self.tags_all.contains_key(key) || defaults.get(key) == Some(value))
        };
        let own = live.iter().filter(|(key, value)| is_own(key, value));
        let ignored = self.tags.iter().filter(|(key, _)| rules.ignores(key));
        let tags = own.chain(ignored).map(|(key, value)| (key.clone(), value.clone())).collect();
        Self { tags, tags_all: live }
    }
}

pub(super) fn validate<M: Model>(config: &Draft<M>) -> Option<Diagnostic> {
    let tags = Tagging::tags.within()?;
    problem(&config.get(tags)?).map(|problem| Diagnostic::invalid(tags, problem))
}

/// Plans `tags_all`.
pub(super) fn plan<M: Model>(cx: &Cx, plan: &mut Plan<M>) -> Result<()> {
    let Some((tags, tags_all)) = Tagging::tags.within().zip(Tagging::tags_all.within()) else {
        return Ok(());
    };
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
    own.iter().for_each(|own| warn_of_ignored(cx, own));
    if !plan.config.lacks(tags_all) {
        if all.is_some() && plan.config.get(tags_all) != all {
            let advice =
                "The provider works it out from `tags` and `default_tags`. Remove it from the configuration.";
            cx.warn(Diagnostic::warning("tags_all has no effect", advice).at(tags_all));
        }
        plan.keep_prior(tags_all);
        return Ok(());
    }
    let Some(all) = all else {
        plan.set_unknown(tags_all);
        return Ok(());
    };
    if let (Some(own_before), Some(all_before)) = (plan.before(tags), plan.before(tags_all)) {
        let is_lost = |key: &&String| !all.contains_key(*key) && !own_before.contains_key(*key);
        warn_of_lost_defaults(cx, &Vec::from_iter(all_before.keys().filter(is_lost)));
        if all_before == all {
            return Ok(());
        }
    }
    plan.set(tags_all, &all);
    Ok(())
}

fn warn_of_ignored(cx: &Cx, own: &Tags) {
    let rules = &cx.provider.tags;
    let keys = BTreeSet::from_iter(rules.defaults.iter().flat_map(Tags::keys).chain(own.keys()));
    let line = |key: &String| format!("\n  {key:?}, set in {}", rules.origin(key, own));
    let ignored: String = keys.into_iter().filter(|key| rules.ignores(key)).map(line).collect();
    if !ignored.is_empty() {
        cx.warn(Diagnostic::warning(
            "Some tags will not be written",
            format!(
                "The provider's `ignore_tags` covers these. Remove each from there, or from where it is set:{ignored}"
            ),
        ));
    }
}

fn warn_of_lost_defaults(cx: &Cx, lost: &[&String]) {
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
