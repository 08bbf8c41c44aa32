//! The steps of an apply, which of them wait for which, and the orders that this leaves free.

use std::collections::BTreeSet;

use super::config::{Mode, ancestors, kind};
use super::state::{is_deposed, next_deposed, owner};
use super::walk::Graph;
use super::{Action, Report};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    /// Of a current or a deposed object.
    Delete(String),
    /// Create, update, read or open it.
    Provide(String),
}

/// How an apply takes the steps that do not wait for each other.
#[derive(Clone, Debug)]
pub enum Order {
    /// Each starts as soon as it may, and their calls alternate.
    Together,
    /// One at a time, as [`Report::orders`] lists them.
    OneByOne(Vec<Step>),
    /// One at a time or overlapping by some calls, as this seed has it.
    Shuffled(u64),
}

impl Report {
    /// [`Order::Together`], and then every sequence of this plan's steps that core may choose.
    pub fn orders(&self) -> Vec<Order> {
        let one_by_one = sequences(&self.graph(), &[]).into_iter().map(Order::OneByOne);
        std::iter::once(Order::Together).chain(one_by_one).collect()
    }

    pub(super) fn graph(&self) -> Graph<Step> {
        let mut steps = BTreeSet::from_iter(self.late.iter().cloned().map(Step::Provide));
        for (address, action) in self.changes() {
            if action == Action::Replace && self.refreshed[address].create_before_destroy {
                steps.insert(Step::Delete(next_deposed(&self.refreshed, address)));
            } else if matches!(action, Action::Replace | Action::Delete) {
                steps.insert(Step::Delete(address.to_owned()));
            }
            if action != Action::Delete {
                steps.insert(Step::Provide(address.to_owned()));
            }
        }
        let nodes = Vec::from_iter(steps.iter().map(|step| Node::new(self, step)));
        let earlier = |node: &Node| {
            nodes.iter().filter(|other| node.waits_for(other)).map(|other| other.step.clone()).collect()
        };
        nodes.iter().map(|node| (node.step.clone(), earlier(node))).collect()
    }

    /// `create_before_destroy` on one side of a dependency only can leave core with no order at all.
    pub(super) fn has_cycle(&self) -> bool {
        let (mut waiting, mut done) = (self.graph(), BTreeSet::new());
        while let Some(index) = waiting.iter().position(|(_, all)| all.iter().all(|it| done.contains(it))) {
            done.insert(waiting.swap_remove(index).0);
        }
        !waiting.is_empty()
    }
}

struct Node<'a> {
    step: &'a Step,
    block: &'a str,
    /// What the configuration refers to.
    needs: BTreeSet<String>,
    /// What the state says that the block's current object uses. Core goes by that for deposed ones too.
    uses: BTreeSet<String>,
    /// Whether it is a delete that comes after the creates and updates that it touches, and not before.
    comes_last: bool,
}

impl<'a> Node<'a> {
    fn new(plan: &Report, step: &'a Step) -> Self {
        let (Step::Delete(address) | Step::Provide(address)) = step;
        let block = owner(address);
        let stored = plan.refreshed.get(block).filter(|_| kind(block).0 == Mode::Managed);
        let needs = match step {
            Step::Provide(_) => ancestors(&plan.config, block),
            Step::Delete(_) => BTreeSet::new(),
        };
        let uses = stored.map_or(&needs, |stored| &stored.dependencies).clone();
        let comes_last = is_deposed(address) || stored.is_some_and(|stored| stored.create_before_destroy);
        Self { step, block, needs, uses, comes_last }
    }

    fn waits_for(&self, other: &Self) -> bool {
        let touches =
            self.block == other.block || self.uses.contains(other.block) || other.uses.contains(self.block);
        match (self.step, other.step) {
            (Step::Provide(_), Step::Provide(_)) => self.needs.contains(other.block),
            (Step::Delete(_), Step::Delete(_)) => other.uses.contains(self.block),
            (Step::Provide(_), Step::Delete(_)) => touches && !other.comes_last,
            (Step::Delete(_), Step::Provide(_)) => touches && self.comes_last,
        }
    }
}

/// Every way to go on from `done`.
fn sequences(graph: &Graph<Step>, done: &[Step]) -> Vec<Vec<Step>> {
    if done.len() == graph.len() {
        return vec![done.to_vec()];
    }
    let ready = graph
        .iter()
        .filter(|(step, earlier)| !done.contains(step) && earlier.iter().all(|it| done.contains(it)));
    ready.flat_map(|(step, _)| sequences(graph, &[done, std::slice::from_ref(step)].concat())).collect()
}
