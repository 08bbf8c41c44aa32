//! The `generate` block: a password that is made at apply, and is kept only in the store.
//!
//! `classes` turns the arguments into sets of characters with minimum counts, which also validates them. `new_password`
//! draws from those sets with the system's secure random numbers.

use std::collections::BTreeSet;

use aws_lc_rs::rand::fill;

use crate::tfplugin::{Diagnostic, Result, Secret, model};

const DEFAULT_LENGTH: i32 = 32;
/// The most that a standard parameter holds.
const MAX_LENGTH: i64 = 4096;
const PUNCTUATION: &str = "!@#$%&*()-_=+[]<>:?";
/// Parameter Store refuses a value that has a pair of these, with a message that quotes it.
const BRACES: &str = "{}";
/// How many wholly random passwords are tried, before one is built around the minimums.
const MAX_DRAWS: usize = 64;

model! {
    /// Makes a random password at apply, if there is no value yet. It is in no plan or state. A change to the other
    /// arguments applies to the next password, and makes none.
    pub struct Generate {
        /// Change this from one number to another to make a new password.
        version: Option<i64> = optional(),
        /// How many characters it has; 32 if omitted.
        length: Option<i32> = optional().between(1, MAX_LENGTH),
        /// Whether to use `a` to `z`; true if omitted.
        lower: Option<bool> = optional(),
        /// Whether to use `A` to `Z`; true if omitted.
        upper: Option<bool> = optional(),
        /// Whether to use digits; true if omitted.
        numeric: Option<bool> = optional(),
        /// Whether to use punctuation. If omitted, it is used only when `override_special` or `min_special` asks for it.
        special: Option<bool> = optional(),
        /// The punctuation to use, in place of `!@#$%&*()-_=+[]<>:?`. Braces are never used.
        override_special: Option<String> = optional().check(check_punctuation),
        /// Characters never to use.
        exclude_characters: Option<String> = optional(),
        /// The fewest lower-case letters. Each class that is used has a minimum of 1 if omitted, where the length allows.
        min_lower: Option<i32> = optional().between(0, MAX_LENGTH),
        /// The fewest upper-case letters.
        min_upper: Option<i32> = optional().between(0, MAX_LENGTH),
        /// The fewest digits.
        min_numeric: Option<i32> = optional().between(0, MAX_LENGTH),
        /// The fewest punctuation characters.
        min_special: Option<i32> = optional().between(0, MAX_LENGTH),
    }
}

model! {
    /// Makes a random password at apply, if the secret has no such member. It is in no plan or state, and stays when
    /// the block is removed. A change to the other arguments applies to the next password, and makes none.
    pub struct GenerateMember {
        /// The member's name.
        name: String = required(),
        ..recipe: Generate,
    }
}

fn check_punctuation(text: &str) -> Result<(), String> {
    match text.chars().find(|letter| !letter.is_ascii_punctuation()) {
        Some(letter) => Err(format!("{letter:?} is not ASCII punctuation. Remove it.")),
        None => Ok(()),
    }
}

/// The `generation` of a resource that has a `generate` block. It depends only on the state, because core plans again
/// at apply and must get the same number.
pub fn next_generation(prior: Option<i64>, makes_password: bool) -> i64 {
    prior.map_or(1, |prior| prior.saturating_add(makes_password.into()))
}

struct Class {
    characters: Vec<char>,
    minimum: usize,
}

impl Generate {
    pub fn size(&self) -> usize {
        self.length.unwrap_or(DEFAULT_LENGTH).try_into().unwrap_or_default()
    }

    /// Why no password can meet these arguments, if none can.
    pub fn problem(&self) -> Option<String> {
        self.classes().err()
    }

    fn classes(&self) -> Result<Vec<Class>, String> {
        let special = self.override_special.as_deref().filter(|given| !given.is_empty());
        let asks_for_special = special.is_some() || self.min_special.is_some_and(|least| least > 0);
        let all: [(_, _, BTreeSet<char>, _); 4] = [
            ("lower", self.lower.unwrap_or(true), ('a'..='z').collect(), self.min_lower),
            ("upper", self.upper.unwrap_or(true), ('A'..='Z').collect(), self.min_upper),
            ("numeric", self.numeric.unwrap_or(true), ('0'..='9').collect(), self.min_numeric),
            (
                "special",
                self.special.unwrap_or(asks_for_special),
                special.unwrap_or(PUNCTUATION).chars().collect(),
                self.min_special,
            ),
        ];
        let excluded = self.exclude_characters.as_deref().unwrap_or_default();
        let mut used = Vec::new();
        for (name, is_on, characters, minimum) in all {
            let is_usable = |letter: &char| is_on && !excluded.contains(*letter) && !BRACES.contains(*letter);
            let characters = Vec::from_iter(characters.into_iter().filter(is_usable));
            let minimum = minimum.map(|least| usize::try_from(least).unwrap_or_default());
            if !characters.is_empty() {
                used.push((characters, minimum));
            } else if minimum.is_some_and(|least| least > 0) {
                return Err(format!(
                    "`min_{name}` asks for characters that `{name}` or `exclude_characters` rules out. Change one of them."
                ));
            }
        }
        let total = |omitted| used.iter().map(|(_, minimum)| minimum.unwrap_or(omitted)).sum::<usize>();
        if used.iter().map(|(characters, _)| characters.len()).sum::<usize>() < 2 {
            return Err("Fewer than two characters are left to choose from. Allow more.".to_owned());
        }
        if total(0) > self.size() {
            return Err(format!(
                "The minimums add up to {}, and the length is {}. Lower them, or raise `length`.",
                total(0),
                self.size()
            ));
        }
        let omitted = usize::from(total(1) <= self.size());
        let class =
            |(characters, minimum): (_, Option<_>)| Class { characters, minimum: minimum.unwrap_or(omitted) };
        Ok(used.into_iter().map(class).collect())
    }

    /// Draws until a password meets the minimums, so that all valid passwords are equally likely. If no draw does, it
    /// takes the minimums from their own classes and shuffles them in.
    pub fn new_password(&self) -> Result<Secret> {
        let classes = self.classes().map_err(Diagnostic::failure)?;
        let alphabet = Vec::from_iter(classes.iter().flat_map(|class| class.characters.iter().copied()));
        for _ in 0..MAX_DRAWS {
            let password = draw(&alphabet, self.size())?;
            let is_met = |class: &Class| {
                password.iter().filter(|letter| class.characters.contains(letter)).count() >= class.minimum
            };
            if classes.iter().all(is_met) {
                return Ok(Secret::new(String::from_iter(password)));
            }
        }
        let mut password = Vec::new();
        for class in &classes {
            password.extend(draw(&class.characters, class.minimum)?);
        }
        password.extend(draw(&alphabet, self.size().saturating_sub(password.len()))?);
        for last in 1..password.len() {
            password.swap(last, random_below(last + 1)?);
        }
        Ok(Secret::new(String::from_iter(password)))
    }
}

fn draw(characters: &[char], count: usize) -> Result<Vec<char>> {
    (0..count).map(|_| Ok(characters[random_below(characters.len())?])).collect()
}

/// Numbers that are too large are thrown away, since a remainder would favour the small ones.
fn random_below(bound: usize) -> Result<usize> {
    loop {
        let mut bytes = [0; size_of::<usize>()];
        fill(&mut bytes)
            .map_err(|_| Diagnostic::failure("The system gave no random numbers. Apply again."))?;
        let number = usize::from_ne_bytes(bytes) & (bound.next_power_of_two() - 1);
        if number < bound {
            return Ok(number);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::Generate;

    fn count(password: &str, is_of_class: fn(&char) -> bool) -> usize {
        password.chars().filter(is_of_class).count()
    }

    #[test]
    fn the_default_has_32_letters_and_digits_with_one_of_each_class() {
        for _ in 0..1000 {
            let password = Generate::default().new_password().unwrap();
            let counts = [char::is_ascii_lowercase, char::is_ascii_uppercase, char::is_ascii_digit]
                .map(|class| count(password.expose(), class));
            assert!(
                !counts.contains(&0) && counts.iter().sum::<usize>() == 32 && password.expose().len() == 32
            );
        }
    }

    #[test]
    fn minimums_that_fill_the_length_are_met_in_any_order() {
        let recipe = Generate {
            length: Some(40),
            min_numeric: Some(20),
            min_special: Some(20),
            override_special: Some("{/@}!".into()),
            exclude_characters: Some("/@012345678".into()),
            ..Generate::default()
        };
        let passwords = [(); 2].map(|()| recipe.new_password().unwrap());
        assert_ne!(passwords[0], passwords[1]);
        for password in passwords {
            assert_eq!(["9", "!"].map(|letter| password.expose().matches(letter).count()), [20, 20]);
        }
    }

    #[test]
    fn no_character_is_favoured() {
        let recipe = Generate { length: Some(3100), ..Generate::default() };
        let mut counts = BTreeMap::<char, u32>::new();
        for _ in 0..80 {
            recipe
                .new_password()
                .unwrap()
                .expose()
                .chars()
                .for_each(|letter| *counts.entry(letter).or_default() += 1);
        }
        // 4,000 each, give or take 63. A byte's remainder would give eight of them 4,844.
        assert!(counts.len() == 62 && counts.values().all(|count| count.abs_diff(4000) < 500), "{counts:?}");
    }
}
