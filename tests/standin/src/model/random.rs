//! Seeded ids and orders.

use std::cell::RefCell;

pub(crate) const UPPER_AND_DIGITS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

#[derive(Clone, Default)]
pub(crate) struct Random(RefCell<fastrand::Rng>);

impl Random {
    pub fn seeded(seed: u64) -> Self {
        Self(RefCell::new(fastrand::Rng::with_seed(seed)))
    }

    pub fn number(&self) -> u64 {
        self.0.borrow_mut().u64(..)
    }

    pub fn bytes(&self, length: usize) -> Vec<u8> {
        (0..length).map(|_| self.0.borrow_mut().u8(..)).collect()
    }

    /// Characters from an ASCII alphabet.
    pub fn text(&self, alphabet: &str, length: usize) -> String {
        (0..length).filter_map(|_| self.0.borrow_mut().choice(alphabet.bytes())).map(char::from).collect()
    }

    pub fn hex(&self, length: usize) -> String {
        self.text("0123456789abcdef", length)
    }

    pub fn alphanumeric(&self, length: usize) -> String {
        (0..length).map(|_| self.0.borrow_mut().alphanumeric()).collect()
    }

    pub fn uuid(&self) -> String {
        format!("{}-{}-4{}-a{}-{}", self.hex(8), self.hex(4), self.hex(3), self.hex(3), self.hex(12))
    }

    pub fn shuffle<T>(&self, items: &mut [T]) {
        self.0.borrow_mut().shuffle(items);
    }
}
