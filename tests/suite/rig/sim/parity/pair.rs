//! Runs one configuration in both [`Sim`] and a real CLI, and compares them after every command.

use std::collections::{BTreeMap, BTreeSet};

use aws_standin::{Aws, Fault, When};
use serde_json::{Value as Json, json};

use super::proxy::RecordingProxy;
use crate::rig::sim::graph::ApplyStep;
use crate::rig::sim::state::{block_address, is_deposed};
use crate::rig::sim::trace::Trace;
use crate::rig::{Cli, Options, PlanMode, Report, Sim, Workspace};

/// Each step of an apply, with all those that must come before it.
type Precedence = BTreeMap<String, BTreeSet<String>>;

pub struct Pair {
    pub sim: Sim,
    proxy: RecordingProxy,
    pub ws: Workspace,
    moves: Vec<Json>,
    /// The calls of the latest command.
    calls: Vec<String>,
}

impl Pair {
    pub fn new(cli: Cli) -> Self {
        let mut ws = Workspace::new(cli);
        let sim = Sim { trace: Some(Trace::default()), ..Sim::new() };
        Self { sim, proxy: RecordingProxy::on(&mut ws), ws, moves: Vec::new(), calls: Vec::new() }
    }

    pub fn in_both(&self, act: impl Fn(&Aws)) {
        [&self.sim.aws, &self.ws.aws].into_iter().for_each(act);
    }

    pub fn refuse_next(&self, operation: &str) {
        let refusal = Fault::error("UnsupportedOperationException", "refused");
        self.in_both(|aws| aws.inject(When::next(operation), refusal.clone()));
    }

    pub fn taint(&mut self, address: &str) {
        self.sim.taint(address);
        self.ws.run(&["taint", address]).expect_success();
    }

    pub async fn moved(&mut self, from: &str, to: &str) {
        self.sim.moved(from, to).await.expect_success();
        self.moves.push(json!({"from": from, "to": to}));
    }

    pub async fn import(&mut self, address: &str, id: &str) {
        self.write_configuration();
        self.sim.import(address, id).await.expect_success();
        self.ws.import(address, id).expect_success();
        self.assert_same_calls();
        self.assert_same_state();
    }

    /// Saves a plan in both, and asserts that they made the same calls and built the same graph.
    pub async fn plan(&mut self, options: &Options) -> Report {
        self.write_configuration();
        let mut flags = vec!["plan".to_owned(), "-out=plan.bin".to_owned()];
        flags.extend((options.mode == PlanMode::Destroy).then(|| "-destroy".to_owned()));
        flags.extend((options.mode == PlanMode::RefreshOnly).then(|| "-refresh-only".to_owned()));
        flags.extend(options.skip_refresh.then(|| "-refresh=false".to_owned()));
        flags.extend(options.replace.iter().map(|address| format!("-replace={address}")));
        flags.extend(options.targets.iter().map(|address| format!("-target={address}")));
        let plan = self.sim.plan_with(options).await;
        let output = self.ws.run(&Vec::from_iter(flags.iter().map(String::as_str)));
        assert_eq!(plan.errors.is_empty(), output.succeeded(), "{plan}\n{output}");
        self.assert_same_calls();
        for warning in &plan.warnings {
            assert!(output.says(&warning.summary), "only the model warns:\n{plan}\n{output}");
        }
        if output.succeeded() && plan.graph().len() > 1 {
            let dot = self.ws.run(&["graph", "-plan=plan.bin"]).expect_success().stdout;
            assert_eq!(modelled_precedence(&plan), real_precedence(&dot), "{plan}");
        }
        plan
    }

    /// Applies the saved plan in both, and returns their AWS writes, sorted.
    pub async fn apply_plan(&mut self, plan: &Report, succeeds: bool) -> Vec<String> {
        let (report, output) = (self.sim.apply_plan(plan).await, self.ws.run(&["apply", "plan.bin"]));
        assert_eq!([report.errors.is_empty(), output.succeeded()], [succeeds; 2], "{report}\n{output}");
        self.assert_same_calls();
        self.assert_same_state();
        let [modelled, real] = [&self.sim.aws, &self.ws.aws].map(|aws| {
            let writes = aws.take_calls().into_iter().filter(|call| call.is_write);
            // Timing decides whether a new key's marker tag is removed before a failure, so that call is left out.
            let mut writes = Vec::from_iter(writes.map(|it| it.operation).filter(|it| it != "UntagResource"));
            writes.sort();
            writes
        });
        assert_eq!(modelled, real);
        real
    }

    pub async fn apply_with(&mut self, options: &Options) -> Vec<String> {
        let plan = self.plan(options).await;
        self.apply_plan(plan.expect_success(), true).await
    }

    pub async fn apply(&mut self) -> Vec<String> {
        self.apply_with(&Options::default()).await
    }

    pub async fn fail_to_apply(&mut self, options: &Options) -> Vec<String> {
        let plan = self.plan(options).await;
        self.apply_plan(plan.expect_success(), false).await
    }

    fn write_configuration(&self) {
        let imports = self.sim.imports.iter().map(|(to, id)| json!({"to": to, "id": id}));
        let mut file = json!({"import": Vec::from_iter(imports), "moved": self.moves});
        for (address, block) in &self.sim.config {
            let path =
                if address.starts_with("data.") { address.clone() } else { format!("resource.{address}") };
            *path.split('.').fold(&mut file, |json, name| &mut json[name]) = block.clone();
        }
        self.ws.write("main.tf.json", &file.to_string());
    }

    #[track_caller]
    pub fn assert_called(&self, trail: &str) {
        assert!(self.calls.iter().any(|call| call.contains(trail)), "no {trail:?} in {:#?}", self.calls);
    }

    #[track_caller]
    fn assert_same_calls(&mut self) {
        let (modelled, real) = (self.sim.trace.as_ref().unwrap().take(), self.proxy.trace.take());
        assert!(modelled == real, "the model called {modelled:#?}\nand the CLI {real:#?}");
        self.calls = real;
    }

    #[track_caller]
    fn assert_same_state(&self) {
        let line = |address: &str, deposed: bool, tainted: bool, creates_first: bool, attributes: &Json| {
            let shown =
                ["name", "description", "enable_key_rotation"].map(|name| attributes[name].to_string());
            format!("{address}: deposed {deposed}, tainted {tainted}, first {creates_first}, {shown:?}")
        };
        let managed = self.sim.state.iter().filter(|(address, _)| !address.starts_with("data."));
        let modelled = BTreeSet::from_iter(managed.map(|(address, it)| {
            line(
                block_address(address),
                is_deposed(address),
                it.tainted,
                it.create_before_destroy,
                &it.attributes,
            )
        }));
        let (state, mut real) = (self.ws.state_json(), BTreeSet::new());
        for resource in state["resources"].as_array().unwrap().iter().filter(|it| it["mode"] == "managed") {
            let address = ["type", "name"].map(|part| resource[part].as_str().unwrap()).join(".");
            real.extend(resource["instances"].as_array().unwrap().iter().map(|it| {
                let (tainted, creates_first) =
                    (it["status"] == "tainted", it["create_before_destroy"] == true);
                line(&address, it["deposed"].is_string(), tainted, creates_first, &it["attributes"])
            }));
        }
        assert!(modelled == real, "the model holds {modelled:#?}\nand the CLI {real:#?}");
    }
}

fn modelled_precedence(plan: &Report) -> Precedence {
    let name = |step: &ApplyStep| match step {
        ApplyStep::Delete(address) if is_deposed(address) => {
            format!("{} (destroy deposed", block_address(address))
        }
        ApplyStep::Delete(address) => format!("{address} (destroy)"),
        ApplyStep::Apply(address) => address.clone(),
    };
    transitive_closure(
        plan.graph().iter().map(|(step, earlier)| (name(step), earlier.iter().map(name).collect())).collect(),
    )
}

/// Parses the output of `graph`, whose edges look like `"[root] a (destroy)" -> "[root] b"`.
fn real_precedence(dot: &str) -> Precedence {
    let name = |node: &str| {
        let node = node.trim().trim_matches('"').trim_start_matches("[root] ");
        node.split_inclusive("(destroy deposed").next().unwrap().to_owned()
    };
    let mut edges = Precedence::new();
    for (later, earlier) in dot.lines().filter_map(|line| line.split_once(" -> ")) {
        edges.entry(name(later)).or_default().insert(name(earlier));
    }
    let is_step = |node: &String| {
        node.trim_start_matches("data.").starts_with("hardened_") && !node.ends_with("(expand)")
    };
    let steps = transitive_closure(edges).into_iter().filter(|(node, _)| is_step(node));
    steps.map(|(step, earlier)| (step, earlier.into_iter().filter(is_step).collect())).collect()
}

fn transitive_closure(mut edges: Precedence) -> Precedence {
    for middle in Vec::from_iter(edges.keys().cloned()) {
        let beyond = edges[&middle].clone();
        edges.values_mut().filter(|all| all.contains(&middle)).for_each(|all| all.extend(beyond.clone()));
    }
    edges
}
