//! What one run remembers for the next. It is kept in the guard's comments, and so is committed with it.
//!
//! Rules say which addresses are in scope. The list of adopted blocks is what keeps one from going back unasked.

use std::collections::{BTreeMap, BTreeSet};

use super::source::Source;
use super::tree::Tree;

/// The address of the root module, which covers every other.
const EVERYTHING: &str = "";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Rule {
    Take,
    Leave,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    In,
    /// No `--only` covers it.
    Out,
    /// `--undo --only` has handed it back.
    HandedBack,
}

#[derive(Clone, Default)]
pub struct Record {
    pub source: Option<Source>,
    /// Whether the downloaded modules are committed.
    pub is_vendored: bool,
    /// By address. The rule for the longest matching address wins.
    rules: BTreeMap<String, Rule>,
    /// Nothing in here returns to hashicorp/aws except by `--undo`.
    pub adopted: BTreeSet<String>,
}

impl Record {
    /// Other lines are skipped, so a guard with a merge conflict gives what both sides remember.
    pub fn add_lines(&mut self, text: &str) {
        for (key, value) in
            text.lines().filter_map(|line| line.strip_prefix("# ")?.trim_end().split_once(": "))
        {
            let address = if value == "*" { EVERYTHING } else { value }.to_owned();
            match key {
                "source" => self.source = value.parse().ok(),
                "vendor" => self.is_vendored = true,
                "take" => _ = self.rules.insert(address, Rule::Take),
                "leave" => _ = self.rules.insert(address, Rule::Leave),
                "adopted" => _ = self.adopted.insert(address),
                _ => {}
            }
        }
    }

    pub fn lines(&self) -> String {
        let source = self.source.iter().map(|source| format!("# source: {source}\n"));
        let rules = self.rules.iter().map(|(address, rule)| {
            let key = if *rule == Rule::Take { "take" } else { "leave" };
            format!("# {key}: {}\n", if address == EVERYTHING { "*" } else { address })
        });
        source
            .chain(self.is_vendored.then(|| "# vendor: yes\n".to_owned()))
            .chain(rules)
            .chain(self.adopted.iter().map(|address| format!("# adopted: {address}\n")))
            .collect()
    }

    pub fn scope(&self, address: &str) -> Scope {
        match self.rules.iter().rfind(|(outer, _)| covers(outer, address)) {
            None | Some((_, Rule::Take)) => Scope::In,
            Some((outer, Rule::Leave)) if outer != EVERYTHING => Scope::HandedBack,
            Some(_) if self.adopted.contains(address) => Scope::In,
            Some(_) => Scope::Out,
        }
    }

    pub fn is_limited(&self) -> bool {
        self.rules.contains_key(EVERYTHING)
    }

    /// Whether the first step of `--undo` has been taken.
    pub fn is_undone(&self) -> bool {
        self.is_limited() && self.adopted.is_empty() && !self.rules.values().any(|rule| *rule == Rule::Take)
    }

    pub fn take_all(&mut self) {
        self.rules.clear();
    }

    pub fn take_only(&mut self, address: &str) {
        // Handing over again what was handed back must not limit the scope to it.
        if self.scope(address) != Scope::HandedBack && !self.rules.contains_key(address) {
            self.rules.insert(EVERYTHING.to_owned(), Rule::Leave);
        }
        self.take(address);
    }

    pub fn take(&mut self, address: &str) {
        self.rules.insert(address.to_owned(), Rule::Take);
    }

    pub fn hand_back(&mut self, address: &str) {
        self.rules.retain(|inner, _| !covers(address, inner));
        self.rules.insert(address.to_owned(), Rule::Leave);
        self.adopted.retain(|inner| !covers(address, inner));
    }

    pub fn hand_back_all(&mut self) {
        self.hand_back(EVERYTHING);
    }

    /// Copies each address's rule and adopted status to the addresses that `moved` blocks give it.
    pub fn follow_moves(&mut self, tree: &Tree) {
        let moves = moves(tree);
        for address in self.adopted.clone() {
            self.adopted.extend(destinations(address, &moves));
        }
        for (address, rule) in self.rules.clone() {
            for destination in destinations(address, &moves) {
                self.rules.entry(destination).or_insert(rule);
            }
        }
    }
}

/// Whether `address` names a managed resource. Modules and resources have two parts each, and data sources and
/// ephemeral resources have three.
pub fn is_managed(address: &str) -> bool {
    address.split('.').count().is_multiple_of(2)
}

pub fn type_of(address: &str) -> &str {
    address.rsplit('.').nth(1).unwrap_or_default()
}

pub fn covers(outer: &str, inner: &str) -> bool {
    outer == EVERYTHING
        || inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Every address that a chain of moves gives to `address`. Each move is used once, so a cycle ends.
fn destinations(address: String, moves: &[(String, String)]) -> Vec<String> {
    let (mut reached, mut unused) = (vec![address], Vec::from_iter(moves));
    let mut next = 0;
    while let Some(current) = reached.get(next).cloned() {
        let taken = unused.extract_if(.., |(from, _)| covers(from, &current));
        reached.extend(taken.map(|(from, to)| current.replacen(from, to, 1)));
        next += 1;
    }
    reached.split_off(1)
}

/// Whether `address`, or one that it has been moved to, is among `addresses`.
pub fn is_among(address: &str, addresses: &BTreeSet<String>, trees: &[&Tree]) -> bool {
    let mut moved = trees.iter().flat_map(|tree| destinations(address.to_owned(), &moves(tree)));
    addresses.contains(address) || moved.any(|destination| addresses.contains(&destination))
}

/// The `from` and `to` of every `moved` block, as full addresses.
fn moves(tree: &Tree) -> Vec<(String, String)> {
    Vec::from_iter(tree.nodes.iter().flat_map(|node| {
        let moves = tree.folders[node.folder].module.moves.iter().filter(|(from, to)| from != to);
        moves.map(|(from, to)| (node.address_of(from), node.address_of(to)))
    }))
}
