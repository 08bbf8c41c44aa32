//! A schema, as Markdown.

use terraform_provider_hardened::tfplugin::Type;
use terraform_provider_hardened::tfplugin::schema::{Attribute, Block, Presence};

/// Headings and paragraphs: the arguments, the read-only attributes, and what is nested in either.
pub fn sections(block: &Block) -> Vec<String> {
    let (attributes, mut arguments): (Vec<_>, Vec<_>) =
        block.attributes.iter().partition(|each| each.presence == Presence::Computed);
    arguments.sort_by_key(|each| (!is_required(each), each.block().is_some()));
    let mut parts = Vec::new();
    for (heading, group) in [("Arguments", arguments), ("Read-only attributes", attributes)] {
        if !group.is_empty() {
            parts.extend([format!("## {heading}"), list(group.iter().copied())]);
            nested_sections("", &group, &mut parts);
        }
    }
    parts
}

/// Attributes that hold the same kind of object share a section.
fn nested_sections(parent: &str, group: &[&Attribute], parts: &mut Vec<String>) {
    for attribute in group {
        let Some(block) = attribute.nested else { continue };
        let holders = group.iter().filter(|each| each.nested.is_some_and(|it| std::ptr::eq(it, block)));
        let names: Vec<_> = holders.map(|each| each.name).collect();
        if names[0] != attribute.name {
            continue;
        }
        // Services that this provider never calls are accepted there, and have nothing to describe.
        let is_unused = |each: &Attribute| attribute.name == "endpoints" && each.description.is_empty();
        let members: Vec<_> = block.attributes.iter().filter(|each| !is_unused(each)).collect();
        let heading = Vec::from_iter(names.iter().map(|name| format!("`{parent}{name}`"))).join(", ");
        parts.extend([format!("### {heading}"), list(members.iter().copied())]);
        nested_sections(&format!("{parent}{}.", attribute.name), &members, parts);
    }
}

pub fn list<'a>(attributes: impl IntoIterator<Item = &'a Attribute>) -> String {
    let attributes = Vec::from_iter(attributes);
    let has_arguments = attributes.iter().any(|each| each.presence != Presence::Computed);
    Vec::from_iter(attributes.into_iter().map(|each| entry(each, has_arguments))).join("\n")
}

fn entry(attribute: &Attribute, is_among_arguments: bool) -> String {
    let shape = match (&attribute.presence, &attribute.ty) {
        (Presence::Block { max: 1, .. }, _) | (Presence::Block { .. }, Type::Object(_)) => "block".to_owned(),
        (Presence::Block { max: 0, .. }, _) => "any number of blocks".to_owned(),
        (Presence::Block { max, .. }, _) => format!("up to {max} blocks"),
        (_, ty) => type_name(ty),
    };
    let flags = [
        (is_required(attribute), ", required"),
        (is_among_arguments && attribute.presence == Presence::Computed, ", read-only"),
        (attribute.flags.sensitive, ", sensitive"),
        (attribute.flags.write_only, ", write-only"),
    ];
    let flags: String = flags.iter().filter(|(holds, _)| *holds).map(|(_, word)| *word).collect();
    let inherited = attribute.nested.filter(|_| attribute.description.is_empty());
    let text = format!("{}{}", inherited.map_or("", |block| &block.description), attribute.documentation());
    assert!(!text.trim().is_empty(), "{} needs a doc comment, which becomes its description", attribute.name);
    format!("- `{}` ({shape}{flags}): {}", attribute.name, text.trim())
}

fn is_required(attribute: &Attribute) -> bool {
    matches!(attribute.presence, Presence::Required | Presence::Block { min: 1.., .. })
}

pub fn type_name(ty: &Type) -> String {
    match ty {
        Type::Bool => "bool".to_owned(),
        Type::Number => "number".to_owned(),
        Type::String => "string".to_owned(),
        Type::List(item) => format!("list of {}", type_name(item)),
        Type::Set(item) => format!("set of {}", type_name(item)),
        Type::Map(item) => format!("map of {}", type_name(item)),
        Type::Object(_) | Type::Dynamic => "object".to_owned(),
    }
}
