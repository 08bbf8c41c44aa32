//! AWS Key Management Service.
//!
//! Four resource types are keys: [`key`], [`replica`], and the two in [`external`], whose material is imported. Each
//! declares its own schema and create request, and leaves the rest to [`common`]. The other types ([`alias`],
//! [`grant`], [`key_policy`], [`ciphertext`], the [`rotate_key`] action and the [`data`] sources) refer to a key.
//!
//! All of them call KMS through a [`handle::Handle`]. KMS is eventually consistent: for a while after a write, a read
//! may return the old value, or not find a new object. The code calls that delay "lag". Calls that fail because of
//! lag are retried, and a write is confirmed by reading it back.

mod alias;
mod ciphertext;
mod common;
pub mod data;
mod external;
mod grant;
mod handle;
mod key;
mod key_policy;
pub mod moved;
mod replica;
mod rotate_key;

pub use alias::Alias;
pub use ciphertext::Ciphertext;
pub use external::{ExternalKey, ExternalReplica};
pub use grant::Grant;
pub use key::Key;
pub use key_policy::PolicyOfKey;
pub use replica::ReplicaKey;
pub use rotate_key::RotateKey;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// Decodes base64 that may come from a file, so it ignores whitespace and a byte order mark. The error never quotes
/// the text, which may be secret.
fn decode_base64(text: &str) -> Result<Vec<u8>, String> {
    let (text, ..) = encoding_rs::UTF_8.decode(text.as_bytes());
    let compact = String::from_iter(text.split_whitespace());
    match STANDARD.decode(compact) {
        Ok(bytes) if bytes.is_empty() => Err("It is empty. Give the bytes in base64.".to_owned()),
        Ok(bytes) => Ok(bytes),
        Err(_) => {
            Err("It is not base64. Read a file of base64 with file(), and a binary one with filebase64()."
                .to_owned())
        }
    }
}

fn check_base64(text: &str) -> Result<(), String> {
    decode_base64(text).map(drop)
}
