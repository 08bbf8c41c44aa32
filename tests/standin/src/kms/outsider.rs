//! What a test can do to keys beyond the API.

use serde_json::Value;

use super::key::{Key, KeyState};
use super::lookup::resolve;
use crate::Aws;
use crate::model::{Request, World};

impl Aws {
    /// The `KeyMetadata` of every customer managed key in the region, oldest first, those pending deletion included.
    pub fn keys(&self) -> Vec<Value> {
        self.behind_the_scenes(|world, request| {
            let prefix = request.arn("kms", "key/");
            let keys =
                world.keys.scan(request, &prefix, "").filter_map(|(arn, _)| Key::load(world, request, arn));
            let mut keys: Vec<Key> = keys.filter(|key| !key.aws_managed).collect();
            keys.sort_by_key(|key| key.created);
            keys.iter().map(|key| crate::dispatch::without_nulls(key.metadata(world, request))).collect()
        })
    }

    /// Deletes a key for good, as the end of its waiting period does.
    pub fn purge_key(&self, id: &str) {
        self.change_key(id, |key, request| key.deletion_date = Some(request.now));
    }

    /// Puts a key into `Enabled`, `Disabled`, `PendingImport`, `Updating` or `Unavailable`, whatever it was in.
    pub fn set_key_state(&self, id: &str, state: &str) {
        use KeyState::{Disabled, Enabled, PendingImport, Unavailable, Updating};
        let states = [Enabled, Disabled, PendingImport, Updating, Unavailable];
        let state =
            states.into_iter().find(|known| format!("{known:?}") == state).expect("a state that can be set");
        self.change_key(id, |key, _| (key.state, key.deletion_date) = (state, None));
    }

    fn change_key(&self, id: &str, change: impl FnOnce(&mut Key, &Request)) {
        self.behind_the_scenes(|world: &mut World, request| {
            let mut key = resolve(world, request, id, true).expect("the key exists");
            change(&mut key, request);
            key.save(world, request);
        });
    }
}
