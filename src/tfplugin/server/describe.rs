//! The catalog, as protobuf schemas.

use std::collections::{BTreeMap, HashMap};

use super::proto;
use super::proto::nested_block::Nesting;
use crate::tfplugin::schema::{Attribute, Block, Presence};
use crate::tfplugin::{Catalog, Function, Model, Provider, Type};

const MARKDOWN: i32 = proto::StringKind::Markdown as i32;
const CAPABILITIES: Option<proto::ServerCapabilities> = Some(proto::ServerCapabilities {
    plan_destroy: true,
    get_provider_schema_optional: true,
    move_resource_state: true,
});

pub fn metadata<P: Provider>(catalog: &Catalog<P>) -> proto::Metadata {
    fn names<T>(types: &BTreeMap<String, T>) -> Vec<proto::metadata::Name> {
        types.keys().map(|name| proto::metadata::Name { name: name.clone() }).collect()
    }
    proto::Metadata {
        server_capabilities: CAPABILITIES,
        data_sources: names(&catalog.data_sources),
        resources: names(&catalog.resources),
        functions: names(&catalog.functions),
        ephemeral_resources: names(&catalog.ephemerals),
        list_resources: names(&catalog.lists),
        actions: names(&catalog.actions),
    }
}

pub fn schemas<P: Provider>(catalog: &Catalog<P>) -> proto::Schemas {
    proto::Schemas {
        provider: Some(schema(P::Config::block(), 0)),
        resources: each(&catalog.resources, |ty| schema(ty.block(), ty.version())),
        data_sources: each(&catalog.data_sources, |ty| schema(ty.block(), 0)),
        server_capabilities: CAPABILITIES,
        functions: functions(catalog),
        ephemeral_resources: each(&catalog.ephemerals, |ty| schema(ty.block(), 0)),
        list_resources: each(&catalog.lists, |ty| schema(ty.query_block(), 0)),
        actions: each(&catalog.actions, |ty| proto::ActionSchema { schema: Some(schema(ty.block(), 0)) }),
    }
}

pub fn identities<P: Provider>(catalog: &Catalog<P>) -> HashMap<String, proto::IdentitySchema> {
    let attribute = |attribute: &Attribute| proto::identity_schema::Attribute {
        name: attribute.name.to_owned(),
        r#type: type_bytes(&attribute.ty),
        required_for_import: attribute.presence == Presence::Required,
        optional_for_import: attribute.presence != Presence::Required,
        description: attribute.description.clone(),
    };
    each(&catalog.resources, |ty| proto::IdentitySchema {
        version: 0,
        attributes: ty.identity_block().attributes.iter().map(attribute).collect(),
    })
}

pub fn functions<P: Provider>(catalog: &Catalog<P>) -> HashMap<String, proto::Function> {
    each(&catalog.functions, |function: &Function| proto::Function {
        parameters: Vec::from_iter(function.parameters.iter().map(|parameter| proto::function::Parameter {
            name: parameter.name.to_owned(),
            r#type: type_bytes(&Type::String),
            description: parameter.description.to_owned(),
        })),
        returns: Some(proto::function::Return { r#type: type_bytes(&function.returns) }),
        summary: function.summary.to_owned(),
        description: function.description.to_owned(),
        description_kind: MARKDOWN,
    })
}

fn each<T, U>(types: &BTreeMap<String, T>, describe: impl Fn(&T) -> U) -> HashMap<String, U> {
    types.iter().map(|(name, ty)| (name.clone(), describe(ty))).collect()
}

fn type_bytes(ty: &Type) -> Vec<u8> {
    ty.to_json().to_string().into_bytes()
}

fn schema(root: &Block, version: i64) -> proto::Schema {
    proto::Schema { version, block: Some(block(root)) }
}

fn block(source: &Block) -> proto::Block {
    let mut described = proto::Block {
        description: source.description.clone(),
        description_kind: MARKDOWN,
        ..Default::default()
    };
    for each in &source.attributes {
        match (&each.presence, each.nested) {
            (&Presence::Block { min, max }, Some(nested)) => described.block_types.push(proto::NestedBlock {
                type_name: each.name.to_owned(),
                block: Some(block(nested)),
                nesting: nesting(&each.ty).into(),
                min_items: min.into(),
                max_items: max.into(),
            }),
            _ => described.attributes.push(attribute(each)),
        }
    }
    described
}

fn nesting(ty: &Type) -> Nesting {
    match ty {
        Type::List(_) => Nesting::List,
        Type::Set(_) => Nesting::Set,
        _ => Nesting::Single,
    }
}

fn attribute(source: &Attribute) -> proto::Attribute {
    proto::Attribute {
        name: source.name.to_owned(),
        r#type: type_bytes(&source.ty),
        description: source.documentation(),
        required: source.presence == Presence::Required,
        optional: !matches!(source.presence, Presence::Required | Presence::Computed),
        computed: source.is_computed(),
        sensitive: source.flags.sensitive,
        description_kind: MARKDOWN,
        write_only: source.flags.write_only,
    }
}
