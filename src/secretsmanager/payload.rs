//! A secret's value. Nothing here puts any of it into a message.

use aws_sdk_secretsmanager::operation::get_secret_value::GetSecretValueOutput;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::tfplugin::Secret;

pub const MAX_BYTES: usize = 65_536;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Payload {
    Text(Secret),
    /// In base64, without line breaks.
    Binary(Secret),
}

impl Payload {
    pub fn binary(base64: &Secret) -> Self {
        Self::Binary(Secret::new(without_line_breaks(base64.expose())))
    }

    /// `None` if the reply holds no value.
    pub fn of(reply: &GetSecretValueOutput) -> Option<Self> {
        let binary = || reply.secret_binary().map(|bytes| Self::Binary(Secret::new(STANDARD.encode(bytes))));
        reply.secret_string().map(|text| Self::Text(Secret::new(text))).or_else(binary)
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

/// The `base64` command wraps its lines.
fn without_line_breaks(base64: &str) -> String {
    base64.replace(['\r', '\n'], "")
}

pub fn check_text(text: &str) -> Result<(), String> {
    check_size(text.len())
}

pub fn check_base64(text: &str) -> Result<(), String> {
    let advice = |_| {
        "It is not base64. Encode it with base64encode() or filebase64(), or use the string form.".to_owned()
    };
    check_size(STANDARD.decode(without_line_breaks(text)).map_err(advice)?.len())
}

fn check_size(bytes: usize) -> Result<(), String> {
    match bytes {
        0 => Err("It is empty, and Secrets Manager stores no empty value. Give a value, or leave the argument out.".to_owned()),
        1..=MAX_BYTES => Ok(()),
        _ => Err(format!("It has {bytes} bytes, and a secret holds at most {MAX_BYTES}. Split it, or keep it elsewhere.")),
    }
}
