//! A value's contents. Nothing here puts any of them into a message.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::tfplugin::Secret;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Payload {
    Text(Secret),
    /// In base64, without line breaks.
    Binary(Secret),
}

impl Payload {
    /// The `base64` command wraps its lines.
    pub fn binary(base64: &Secret) -> Self {
        Self::Binary(Secret::new(base64.expose().replace(['\r', '\n'], "")))
    }

    /// As it travels to AWS.
    pub fn expose(&self) -> &str {
        let (Self::Text(secret) | Self::Binary(secret)) = self;
        secret.expose()
    }

    pub fn text(&self) -> Option<&str> {
        matches!(self, Self::Text(_)).then(|| self.expose())
    }

    pub fn bytes(&self) -> Option<Vec<u8>> {
        matches!(self, Self::Binary(_)).then(|| STANDARD.decode(self.expose()).ok())?
    }
}

/// The bytes as a Terraform string, if there is one that has exactly these. Terraform puts all text in Unicode form C.
pub fn exact_text(bytes: Vec<u8>) -> Option<Secret> {
    String::from_utf8(bytes).ok().filter(|text| unicode_normalization::is_nfc(text)).map(Secret::new)
}
