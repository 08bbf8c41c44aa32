//! The checks that involve several arguments of the provider block. None of them reads a file, the environment or the network.

use std::collections::BTreeSet;

use super::{Api, Config};
use crate::aws::{region, tags};
use crate::tfplugin::{Diagnostic, Draft, Field, PathStep};

/// Each check waits until the arguments that it reads are known.
pub fn validate(draft: &Draft<Config>) -> Vec<Diagnostic> {
    let config = draft.known_part().without_blanks();
    let unknown = draft.unknown();
    let mut found = Vec::new();
    let mut check = |reads: &[&str], check: fn(&Config) -> Vec<Diagnostic>| {
        if !reads.iter().any(|name| unknown.contains(name)) {
            found.extend(check(&config));
        }
    };
    check(&[Config::skip_region_validation.name()], regions);
    check(&[Config::access_key.name(), Config::secret_key.name()], keys);
    check(&[Config::assume_role.name()], roles);
    check(&[Config::default_tags.name()], default_tags);
    check(&[], conflicts);
    found
}

fn regions(config: &Config) -> Vec<Diagnostic> {
    let check = |(field, name): (Field<Config, _>, &Option<String>)| {
        let problem = region::check(name.as_ref()?).err()?;
        Some(Diagnostic::invalid(field, problem).and("If it is meant, set `skip_region_validation = true`."))
    };
    let named = [(Config::region, &config.region), (Config::sts_region, &config.sts_region)];
    named.into_iter().filter(|_| config.skip_region_validation != Some(true)).filter_map(check).collect()
}

fn keys(config: &Config) -> Vec<Diagnostic> {
    let (field, needs) = match (&config.access_key, &config.secret_key, &config.token) {
        (Some(_), None, _) => (Config::access_key, "`secret_key`"),
        (None, Some(_), _) => (Config::secret_key, "`access_key`"),
        (None, None, Some(_)) => (Config::token, "`access_key` and `secret_key`"),
        _ => return Vec::new(),
    };
    vec![Diagnostic::invalid(field, format!("It is of no use alone. Set {needs} too, or remove it."))]
}

fn roles(config: &Config) -> Vec<Diagnostic> {
    let unnamed = config.assume_role.iter().enumerate().filter(|(_, role)| role.role_arn.is_none());
    let report = |(index, _)| {
        let mut error = Diagnostic::invalid(Config::assume_role, "Set `role_arn`, or remove the block.");
        error.path.push(PathStep::Index(index));
        // Modules switch a lone block off with an empty ARN, which hashicorp/aws allows.
        if config.assume_role.len() == 1 { error.into_warning("No role is assumed") } else { error }
    };
    unnamed.map(report).collect()
}

fn default_tags(config: &Config) -> Vec<Diagnostic> {
    let problems = config.default_tags.iter().filter_map(|block| tags::problem(block.tags.as_ref()?));
    problems.map(|problem| Diagnostic::invalid(Config::default_tags, problem)).collect()
}

fn conflicts(config: &Config) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    if config.insecure == Some(true) {
        found.push(Diagnostic::invalid(
            Config::insecure,
            "This provider always verifies certificates. Remove `insecure`, and set `custom_ca_bundle` to a PEM \
             file with the certificate of the authority that signed the server's.",
        ));
    }
    let lists = [&config.allowed_account_ids, &config.forbidden_account_ids];
    if lists.iter().all(|ids| ids.as_ref().is_some_and(|ids| !ids.is_empty())) {
        found.push(Diagnostic::invalid(
            Config::forbidden_account_ids,
            "`allowed_account_ids` already forbids every other account. Remove one of the two.",
        ));
    }
    let mut identities = config.assume_role_with_web_identity.iter();
    if identities.any(|block| block.web_identity_token.is_some() && block.web_identity_token_file.is_some()) {
        found.push(Diagnostic::invalid(
            Config::assume_role_with_web_identity,
            "Set either `web_identity_token` or `web_identity_token_file`, not both.",
        ));
    }
    if config.access_key.is_some() && !config.assume_role_with_web_identity.is_empty() {
        let detail =
            "As in hashicorp/aws, the keys are used, and the web identity is not. Remove one of the two.";
        found.push(Diagnostic::warning("The block names two identities", detail).at(Config::access_key));
    }
    for api in Api::IN_BLOCK {
        if config.endpoints.iter().filter_map(|block| block.url(api)).collect::<BTreeSet<_>>().len() > 1 {
            let detail =
                format!("The blocks give different URLs for `{}`. Keep one.", api.arguments.join("` or `"));
            found.push(Diagnostic::invalid(Config::endpoints, detail));
        }
    }
    found
}
