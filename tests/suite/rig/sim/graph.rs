//! The dependency graph of an apply, the orders that it allows, and a walk that follows it as core does.
//! [`Stopper`] interrupts a walk.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use terraform_provider_hardened::aws::Aws;
use terraform_provider_hardened::tfplugin::Plugin;
use tokio_util::sync::CancellationToken;

use super::config::{Mode, ancestors, mode_and_type};
use super::state::{block_address, is_deposed, next_deposed};
use super::{Action, Report};

/// Each node with the nodes that it waits for. Nodes that are ready start in the order of this list.
pub type Graph<N> = Vec<(N, Vec<N>)>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ApplyStep {
    /// Deletes a current or a deposed object.
    Delete(String),
    /// Creates or updates a resource, reads a data source, or opens an ephemeral resource.
    Apply(String),
}

/// The order in which an apply runs independent steps.
#[derive(Clone, Debug)]
pub enum Order {
    /// Each step starts as soon as it is ready, so their calls interleave.
    Together,
    /// One at a time, as [`Report::orders`] lists them.
    OneByOne(Vec<ApplyStep>),
    /// A random order from this seed. Steps run one at a time, or overlap by some calls.
    Shuffled(u64),
}

impl Report {
    /// [`Order::Together`], and then every sequence of this plan's steps that core may choose.
    pub fn orders(&self) -> Vec<Order> {
        let one_by_one = sequences(&self.graph(), &[]).into_iter().map(Order::OneByOne);
        std::iter::once(Order::Together).chain(one_by_one).collect()
    }

    pub(super) fn graph(&self) -> Graph<ApplyStep> {
        let mut steps = BTreeSet::from_iter(self.deferred.iter().cloned().map(ApplyStep::Apply));
        for (address, action) in self.changes() {
            if action == Action::Replace && self.refreshed[address].create_before_destroy {
                steps.insert(ApplyStep::Delete(next_deposed(&self.refreshed, address)));
            } else if matches!(action, Action::Replace | Action::Delete) {
                steps.insert(ApplyStep::Delete(address.to_owned()));
            }
            if action != Action::Delete {
                steps.insert(ApplyStep::Apply(address.to_owned()));
            }
        }
        let nodes = Vec::from_iter(steps.iter().map(|step| Node::new(self, step)));
        let earlier = |node: &Node| {
            nodes.iter().filter(|other| node.waits_for(other)).map(|other| other.step.clone()).collect()
        };
        nodes.iter().map(|node| (node.step.clone(), earlier(node))).collect()
    }

    /// Whether the graph has a cycle, which `create_before_destroy` on only one side of a dependency can cause.
    pub(super) fn has_cycle(&self) -> bool {
        let (mut waiting, mut done) = (self.graph(), BTreeSet::new());
        while let Some(index) = waiting.iter().position(|(_, all)| all.iter().all(|it| done.contains(it))) {
            done.insert(waiting.swap_remove(index).0);
        }
        !waiting.is_empty()
    }
}

struct Node<'a> {
    step: &'a ApplyStep,
    block: &'a str,
    /// The blocks that its configuration depends on.
    config_dependencies: BTreeSet<String>,
    /// The dependencies that the state records for the block's current object. Core uses them for deposed objects too.
    state_dependencies: BTreeSet<String>,
    /// Whether a delete runs after the related creates and updates, as with `create_before_destroy`.
    deletes_last: bool,
}

impl<'a> Node<'a> {
    fn new(plan: &Report, step: &'a ApplyStep) -> Self {
        let (ApplyStep::Delete(address) | ApplyStep::Apply(address)) = step;
        let block = block_address(address);
        let stored = plan.refreshed.get(block).filter(|_| mode_and_type(block).0 == Mode::Managed);
        let config_dependencies = match step {
            ApplyStep::Apply(_) => ancestors(&plan.config, block),
            ApplyStep::Delete(_) => BTreeSet::new(),
        };
        let state_dependencies = stored.map_or(&config_dependencies, |stored| &stored.dependencies).clone();
        let deletes_last = is_deposed(address) || stored.is_some_and(|stored| stored.create_before_destroy);
        Self { step, block, config_dependencies, state_dependencies, deletes_last }
    }

    fn waits_for(&self, other: &Self) -> bool {
        let is_related = self.block == other.block
            || self.state_dependencies.contains(other.block)
            || other.state_dependencies.contains(self.block);
        match (self.step, other.step) {
            (ApplyStep::Apply(_), ApplyStep::Apply(_)) => self.config_dependencies.contains(other.block),
            (ApplyStep::Delete(_), ApplyStep::Delete(_)) => other.state_dependencies.contains(self.block),
            (ApplyStep::Apply(_), ApplyStep::Delete(_)) => is_related && !other.deletes_last,
            (ApplyStep::Delete(_), ApplyStep::Apply(_)) => is_related && self.deletes_last,
        }
    }
}

/// Every valid order of all the steps that starts with `done`.
fn sequences(graph: &Graph<ApplyStep>, done: &[ApplyStep]) -> Vec<Vec<ApplyStep>> {
    if done.len() == graph.len() {
        return vec![done.to_vec()];
    }
    let ready = graph
        .iter()
        .filter(|(step, earlier)| !done.contains(step) && earlier.iter().all(|it| done.contains(it)));
    ready.flat_map(|(step, _)| sequences(graph, &[done, std::slice::from_ref(step)].concat())).collect()
}

/// Interrupts or kills the command that is running.
#[derive(Clone, Default)]
pub struct Stopper(Arc<Mutex<Process>>);

#[derive(Default)]
struct Process {
    plugins: Vec<Arc<Plugin<Aws>>>,
    stopped: bool,
    killed: CancellationToken,
}

impl Stopper {
    /// Presses Ctrl-C.
    pub fn stop(&self) {
        let Process { plugins, stopped, .. } = &mut *self.0.lock().unwrap();
        assert!(!plugins.is_empty(), "no command has started");
        plugins.iter().for_each(|plugin| plugin.stop());
        *stopped = true;
    }

    /// `kill -9`: calls in flight never return, so the state keeps only the results of finished calls.
    pub fn kill(&self) {
        let Process { stopped, killed, .. } = &mut *self.0.lock().unwrap();
        killed.cancel();
        *stopped = true;
    }

    pub(super) fn start(&self, plugins: Vec<Arc<Plugin<Aws>>>) {
        *self.0.lock().unwrap() = Process { plugins, ..Process::default() };
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.0.lock().unwrap().stopped
    }

    /// Visits each node once its dependencies have succeeded. After Ctrl-C, no further node starts.
    pub(super) async fn walk<N: Ord>(
        &self,
        mut waiting: Graph<N>,
        parallelism: usize,
        visit: impl AsyncFn(&N) -> Option<()>,
    ) {
        let (mut running, mut done, visit) = (FuturesUnordered::new(), BTreeSet::new(), &visit);
        let killed = self.0.lock().unwrap().killed.clone();
        let mut failed = false;
        loop {
            let room = if self.is_stopped() { 0 } else { parallelism - running.len() };
            let ready = waiting.extract_if(.., |(_, earlier)| earlier.iter().all(|node| done.contains(node)));
            running
                .extend(ready.take(room).map(|(node, _)| async move { visit(&node).await.map(|()| node) }));
            match killed.run_until_cancelled(running.next()).await.flatten() {
                Some(Some(node)) => _ = done.insert(node),
                Some(None) => failed = true,
                None => break,
            }
        }
        assert!(waiting.is_empty() || failed || self.is_stopped(), "the dependencies form a cycle");
    }
}
