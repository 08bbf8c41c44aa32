//! The state of a [`Sim`]. Attributes are stored as JSON, as in core's state file.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value as Json;

use super::Sim;
use super::config::{split_reference, value_at};

pub type State = BTreeMap<String, Stored>;

/// The address of the block that a current or deposed object belongs to.
pub fn block_address(address: &str) -> &str {
    address.split_once(' ').map_or(address, |(owner, _)| owner)
}

pub fn is_deposed(address: &str) -> bool {
    block_address(address) != address
}

/// Where the current object at `address` goes when a replacement is created first.
pub fn next_deposed(state: &State, address: &str) -> String {
    (1..).map(|number| format!("{address} (deposed {number})")).find(|it| !state.contains_key(it)).unwrap()
}

/// One instance in the state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Stored {
    /// The address of the provider that wrote it.
    pub provider: String,
    pub schema_version: i64,
    pub attributes: Json,
    pub identity: Json,
    /// JSON, or empty.
    pub private: String,
    pub tainted: bool,
    pub dependencies: BTreeSet<String>,
    pub create_before_destroy: bool,
    /// Whether it belongs to the second provider configuration.
    pub is_aliased: bool,
}

impl Stored {
    /// An instance that hashicorp/aws wrote.
    pub fn foreign(attributes: Json) -> Self {
        Self { provider: "registry.terraform.io/hashicorp/aws".to_owned(), attributes, ..Self::default() }
    }
}

impl Sim {
    /// The stored value of `type.name`, or of something in it such as `type.name.replica[0].region`.
    #[track_caller]
    pub fn state(&self, reference: &str) -> Json {
        let (address, path) = split_reference(reference);
        value_at(&self.stored(&address).attributes, &path)
    }

    /// A stored string, such as `type.name.arn`.
    #[track_caller]
    pub fn text(&self, reference: &str) -> String {
        let value = self.state(reference);
        value.as_str().unwrap_or_else(|| panic!("{reference} is {value}, not a string")).to_owned()
    }

    pub fn has(&self, address: &str) -> bool {
        self.state.contains_key(address)
    }

    pub fn addresses(&self) -> Vec<&str> {
        self.state.keys().map(String::as_str).collect()
    }

    #[track_caller]
    pub fn is_tainted(&self, address: &str) -> bool {
        self.stored(address).tainted
    }

    #[track_caller]
    pub fn stored(&self, address: &str) -> &Stored {
        let Some(stored) = self.state.get(address) else {
            panic!("the state has no {address}, only {:?}", self.addresses());
        };
        stored
    }

    /// Everything that is stored, private data included.
    pub fn state_text(&self) -> String {
        serde_json::to_string_pretty(&self.state).unwrap()
    }

    /// Puts an instance in the state as it is.
    pub fn load(&mut self, address: &str, stored: Stored) {
        self.state.insert(address.to_owned(), stored);
    }

    #[track_caller]
    pub fn taint(&mut self, address: &str) {
        self.load(address, Stored { tainted: true, ..self.stored(address).clone() });
    }

    #[track_caller]
    pub fn untaint(&mut self, address: &str) {
        assert!(self.is_tainted(address), "{address} is not tainted");
        self.load(address, Stored { tainted: false, ..self.stored(address).clone() });
    }

    /// `terraform state rm`, which forgets deposed objects too.
    #[track_caller]
    pub fn state_rm(&mut self, address: &str) {
        let forgotten = self.state.extract_if(.., |it, _| block_address(it) == address).count();
        assert!(forgotten > 0, "the state has no {address}");
    }
}
