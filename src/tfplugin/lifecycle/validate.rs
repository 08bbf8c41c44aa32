//! Checking a configuration against its schema's rules.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::Lifecycle;
use crate::tfplugin::panics::catch_panic;
use crate::tfplugin::schema::{Attribute, Block, Presence};
use crate::tfplugin::{Context, Diagnostic, Model, PathStep, Provider, Type, Value};

/// The checks across attributes run only if each attribute is sound, so that one slip gives one error.
pub fn validate(block: &Block, config: &Value, across: impl FnOnce() -> Vec<Diagnostic>) -> Vec<Diagnostic> {
    let check = || {
        let errors = check_block(block, config, "");
        if errors.is_empty() { across() } else { errors }
    };
    catch_panic("Cannot validate the configuration", check).unwrap_or_else(|bug| vec![bug])
}

/// `prefix` names the blocks around it, as in `timeouts.`.
fn check_block(block: &Block, object: &Value, prefix: &str) -> Vec<Diagnostic> {
    let check = |attribute: &Attribute| {
        let name = format!("{prefix}{}", attribute.name);
        let errors = check_attribute(attribute, object.get(attribute.name), &name);
        under(PathStep::Attribute(attribute.name), errors)
    };
    // Every member of an unknown block reads as unknown, also those that nobody has set.
    block.attributes.iter().filter(|_| *object != Value::Unknown).flat_map(check).collect()
}

fn check_attribute(attribute: &Attribute, value: &Value, name: &str) -> Vec<Diagnostic> {
    let check_nested = |block, object| check_block(block, object, &format!("{name}."));
    match (attribute.block(), &attribute.ty) {
        (Some(block), Type::List(_)) => {
            let items = value.items().iter().enumerate();
            items.flat_map(|(index, item)| under(PathStep::Index(index), check_nested(block, item))).collect()
        }
        // An element of a set has no address, so the path ends at the set.
        (Some(block), Type::Set(_)) => {
            let errors = value.items().iter().flat_map(|item| check_nested(block, item));
            errors.map(|error| Diagnostic { path: Vec::new(), ..error }).collect()
        }
        (Some(block), _) => check_nested(block, value),
        // Core leaves this check to the provider.
        (None, _) if attribute.presence == Presence::Computed && !value.is_null() => vec![Diagnostic::error(
            format!("{name} is read-only"),
            "The provider sets it. Remove it from the configuration. To manage something that exists, import it.",
        )],
        (None, _) if attribute.flags.empty_is_omitted && value.as_str() == Some("") => Vec::new(),
        (None, _) => {
            let null_element = value.items().iter().any(Value::is_null);
            let problem = null_element
                .then(|| "It holds a null. Remove that element, for example with compact().".to_owned())
                .or_else(|| attribute.rules.iter().find_map(|rule| rule.check(value).err()));
            Vec::from_iter(problem.map(|detail| Diagnostic::error(format!("Invalid {name}"), detail)))
        }
    }
}

fn under(step: PathStep, mut errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    errors.iter_mut().for_each(|error| error.path.insert(0, step.clone()));
    errors
}

/// Digests of the text that this run's blocks give to their arguments.
///
/// Under `ignore_changes`, a plan is shown the prior value as if it were configured. But core validates each block, as
/// it is written, just before it plans it.
#[derive(Clone, Default)]
struct ConfiguredTexts(HashSet<u64>);

fn digest(block: &Block, text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    (std::ptr::from_ref(block), text).hash(&mut hasher);
    hasher.finish()
}

impl<P> Context<P> {
    /// Whether some block of this type holds the text, as opposed to `ignore_changes` having put it there.
    pub fn is_in_configuration<M: Model>(&self, text: &str) -> bool {
        self.run_wide(|ConfiguredTexts(all)| all.contains(&digest(M::block(), text)))
    }
}

impl<P: Provider> Lifecycle<'_, P> {
    pub fn validate(&self, config: &Value, write_only_allowed: bool) -> Vec<Diagnostic> {
        if let Ok(cx) = self.plugin.context(std::time::Duration::ZERO, &[]) {
            let block = self.ty.block();
            let texts = block.attributes.iter().filter_map(|it| config.get(it.name).as_str());
            cx.run_wide(|ConfiguredTexts(all)| all.extend(texts.map(|text| digest(block, text))));
        }
        let would_be_stored = |attribute: &&Attribute| {
            attribute.flags.write_only && !write_only_allowed && !config.get(attribute.name).is_null()
        };
        let refuse = |attribute: &Attribute| Diagnostic {
            path: vec![PathStep::Attribute(attribute.name)],
            ..Diagnostic::error(
                format!("{} is write-only, which this CLI does not support", attribute.name),
                "Upgrade to Terraform 1.11 or OpenTofu 1.11, or use the plain form of the argument.",
            )
        };
        let refusals = self.ty.block().attributes.iter().filter(would_be_stored).map(refuse);
        refusals.chain(self.ty.validate(config)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tfplugin::{Model, Timeouts};

    #[test]
    fn a_panic_in_a_check_is_an_error_that_does_not_quote_it() {
        let errors = validate(Timeouts::block(), &Value::Null, || panic!("hunter2"));
        assert_eq!(errors[0].summary, "Cannot validate the configuration");
        assert!(errors[0].detail.contains("hit a bug") && !errors[0].detail.contains("hunter2"));
    }
}
