//! Reads a local state file, so that the report can name tainted keys and rotated versions. Remote state would need
//! credentials, so no decision depends on the state.

use std::collections::BTreeSet;
use std::{env, fs};

use serde::Deserialize;
use serde_json::Value;

use super::config;
use super::record::{is_managed, type_of};
use super::text::shell_word;
use super::tree::Root;

const KEY_TYPES: [&str; 4] =
    ["aws_kms_key", "aws_kms_replica_key", "aws_kms_external_key", "aws_kms_replica_external_key"];

pub struct Instance {
    /// With its instance keys, as `untaint` takes it.
    pub address: String,
    /// The address of its block.
    pub block: String,
    pub is_tainted: bool,
    /// A secret's version that was no longer current at the last refresh.
    pub is_rotated: bool,
}

#[derive(Deserialize)]
struct State {
    resources: Vec<StoredResource>,
}

#[derive(Deserialize)]
struct StoredResource {
    module: Option<String>,
    mode: String,
    r#type: String,
    name: String,
    instances: Vec<StoredInstance>,
}

#[derive(Deserialize)]
struct StoredInstance {
    index_key: Option<Value>,
    status: Option<String>,
    deposed: Option<String>,
    #[serde(default)]
    attributes: Attributes,
}

#[derive(Default, Deserialize)]
struct Attributes {
    is_current: Option<Value>,
}

/// The managed resources in the selected workspace's state file, if that is here and can be read.
pub fn instances(root: &Root) -> Vec<Instance> {
    let selected = || fs::read_to_string(root.path.join(&root.data_folder).join("environment")).ok();
    let workspace = env::var("TF_WORKSPACE").ok().or_else(selected).unwrap_or_default();
    let folder = match workspace.trim() {
        "" | "default" => root.path.clone(),
        name => root.path.join("terraform.tfstate.d").join(name),
    };
    let state =
        fs::read(folder.join("terraform.tfstate")).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let resources = state.map(|state: State| state.resources).unwrap_or_default();
    let managed = resources.iter().filter(|resource| resource.mode == "managed");
    managed
        .flat_map(|resource| resource.instances.iter().filter_map(|stored| instance(resource, stored)))
        .collect()
}

fn instance(resource: &StoredResource, stored: &StoredInstance) -> Option<Instance> {
    let module = resource.module.as_ref().map(|module| format!("{module}.")).unwrap_or_default();
    let key = stored.index_key.as_ref().map(|key| format!("[{key}]")).unwrap_or_default();
    let address = format!("{module}{}.{}{key}", resource.r#type, resource.name);
    Some(Instance {
        block: config::address(&address)?,
        address,
        is_tainted: stored.status.as_deref() == Some("tainted") && stored.deposed.is_none(),
        is_rotated: stored.attributes.is_current == Some(Value::Bool(false)),
    })
}

pub fn is_key(address: &str) -> bool {
    is_managed(address) && KEY_TYPES.contains(&type_of(address))
}

/// An `untaint` command for each tainted key among the `adopted` blocks.
pub fn untaint_commands(state: &[Instance], adopted: &BTreeSet<String>) -> Vec<String> {
    let tainted = state.iter().filter(|it| it.is_tainted && is_key(&it.block) && adopted.contains(&it.block));
    tainted.map(|it| format!("terraform untaint {}", shell_word(&it.address))).collect()
}
