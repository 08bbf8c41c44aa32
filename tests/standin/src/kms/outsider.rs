//! What a test can do to keys beyond the API.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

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

    /// Imports material that does not expire. For more, give [`Aws::kms`] the unwrapped bytes as `KeyMaterial`.
    pub fn import_material(&self, id: &str, material: &[u8]) {
        let material = BASE64_STANDARD.encode(material);
        let input =
            json!({"KeyId": id, "KeyMaterial": material, "ExpirationModel": "KEY_MATERIAL_DOES_NOT_EXPIRE"});
        self.kms("ImportKeyMaterial", input).expect("the key takes the material");
    }

    /// The bytes of the key's current material, if it has them.
    pub fn current_material(&self, id: &str) -> Option<Vec<u8>> {
        self.behind_the_scenes(|world, request| {
            let Key { materials, kind, .. } = resolve(world, request, id, true).expect("the key exists");
            let current = materials.current(request.now)?;
            (!kind.is_imported() || materials.imported.contains_key(&current.id))
                .then(|| current.bytes.clone())
        })
    }

    /// A ciphertext in base64, under an encryption context, which may be null.
    pub fn encrypt(&self, id: &str, plaintext: &[u8], context: Value) -> String {
        let input = json!({"KeyId": id, "Plaintext": BASE64_STANDARD.encode(plaintext), "EncryptionContext": context});
        let output = self.kms("Encrypt", input).expect("the key can encrypt");
        output["CiphertextBlob"].as_str().unwrap_or_default().to_owned()
    }

    /// `None` if Decrypt would fail.
    pub fn decrypt(&self, ciphertext: &str, context: Value) -> Option<Vec<u8>> {
        let output =
            self.kms("Decrypt", json!({"CiphertextBlob": ciphertext, "EncryptionContext": context})).ok()?;
        BASE64_STANDARD.decode(output["Plaintext"].as_str()?).ok()
    }

    fn change_key(&self, id: &str, change: impl FnOnce(&mut Key, &Request)) {
        self.behind_the_scenes(|world: &mut World, request| {
            let mut key = resolve(world, request, id, true).expect("the key exists");
            change(&mut key, request);
            key.save(world, request);
        });
    }
}
