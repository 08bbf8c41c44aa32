//! Walking a graph as core does, and ending a walk from outside.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use terraform_provider_hardened::aws::Aws;
use terraform_provider_hardened::tfplugin::Plugin;
use tokio_util::sync::CancellationToken;

/// Each node, with those that it waits for. Of the nodes that are ready, the first starts first.
pub type Graph<N> = Vec<(N, Vec<N>)>;

/// Ends whichever command is running.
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

    /// `kill -9`: the calls that are running never answer, and the state keeps only those that did.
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

    /// Visits each node once those that it waits for have succeeded. After Stop it starts no more.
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
