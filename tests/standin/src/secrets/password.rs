//! GetRandomPassword.

use serde_json::json;

use super::invalid_parameter;
use crate::model::{Reply, Request, World};

const CLASSES: [(&str, &str); 4] = [
    ("ExcludeLowercase", "abcdefghijklmnopqrstuvwxyz"),
    ("ExcludeUppercase", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
    ("ExcludeNumbers", "0123456789"),
    ("ExcludePunctuation", r##"!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~"##),
];

pub(super) fn generate(world: &World, request: &Request) -> Reply {
    let length = request.number("PasswordLength", 1..=4096)?.unwrap_or(32) as usize;
    let excluded = request.optional("ExcludeCharacters", 0..=4096)?.unwrap_or_default();
    let allowed = |class: &str| class.replace(|c| excluded.contains(c), "");
    let included = CLASSES.iter().filter(|(flag, _)| request.flag(flag) != Some(true));
    let classes: Vec<String> =
        included.map(|(_, class)| allowed(class)).filter(|class| !class.is_empty()).collect();
    let alphabet =
        classes.concat() + &allowed(if request.flag("IncludeSpace") == Some(true) { " " } else { "" });
    let required = if request.flag("RequireEachIncludedType") == Some(false) { &[] } else { &classes[..] };
    if alphabet.is_empty() {
        return invalid_parameter("All characters have been excluded from selection.");
    }
    if length < required.len() {
        return invalid_parameter("Password length is too short based on the required types.");
    }
    let one_of_each: String = required.iter().map(|class| world.random.text(class, 1)).collect();
    let mut password: Vec<char> =
        (one_of_each + &world.random.text(&alphabet, length - required.len())).chars().collect();
    world.random.shuffle(&mut password);
    Ok(json!({"RandomPassword": String::from_iter(password)}))
}
