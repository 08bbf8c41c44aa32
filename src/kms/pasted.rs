//! Base64 as people keep it in files.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// Passes over line breaks, indentation and a byte order mark. The message quotes nothing of the text.
pub fn decode(text: &str) -> Result<Vec<u8>, String> {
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

pub fn check(text: &str) -> Result<(), String> {
    decode(text).map(drop)
}
