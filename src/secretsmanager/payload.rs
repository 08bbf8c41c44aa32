//! A secret's value, as AWS gives and takes it.

use aws_sdk_secretsmanager::operation::get_secret_value::GetSecretValueOutput;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::tfplugin::Secret;
use crate::value::Payload;

pub const MAX_BYTES: usize = 65_536;

/// `None` if the reply holds no value.
pub fn of(reply: &GetSecretValueOutput) -> Option<Payload> {
    let binary = || reply.secret_binary().map(|bytes| Payload::Binary(Secret::new(STANDARD.encode(bytes))));
    reply.secret_string().map(|text| Payload::Text(Secret::new(text))).or_else(binary)
}

pub fn check_text(text: &str) -> Result<(), String> {
    check_size(text.len())
}

pub fn check_base64(text: &str) -> Result<(), String> {
    let advice = "It is not base64. Encode it with base64encode() or filebase64(), or use the string form.";
    check_size(Payload::binary(&Secret::new(text)).bytes().ok_or(advice)?.len())
}

fn check_size(bytes: usize) -> Result<(), String> {
    match bytes {
        0 => Err("It is empty, and Secrets Manager stores no empty value. Give a value, or leave the argument out.".to_owned()),
        1..=MAX_BYTES => Ok(()),
        _ => Err(format!("It has {bytes} bytes, and a secret holds at most {MAX_BYTES}. Split it, or keep it elsewhere.")),
    }
}
