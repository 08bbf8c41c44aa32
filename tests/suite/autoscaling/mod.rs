//! `hardened_autoscaling_instances`.

mod arguments;
mod cli;
mod load_balancers;
mod provisioning;
mod refreshes;
mod results;
mod selection;
mod timeouts;
mod waiting;

use std::time::Duration;

use aws_standin::{Group, Instance};
use serde_json::{Value as Json, json};

use crate::rig::{Report, Sim};

const TYPE: &str = "hardened_autoscaling_instances";

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn instance(id: &str) -> Instance {
    Instance::new().id(id)
}

/// The group `web`.
fn web(instances: impl IntoIterator<Item = Instance>) -> Group {
    instances.into_iter().fold(Group::new("web"), Group::instance)
}

fn sim_with(group: Group) -> Sim {
    let sim = Sim::new();
    sim.aws.add_group(group);
    sim
}

/// Changes an instance once this many seconds have passed.
fn change_at(sim: &Sim, second: u64, id: &'static str, change: fn(Instance) -> Instance) {
    sim.aws.after(seconds(second), move |aws| aws.update_instance(id, change));
}

/// Reads the group `web` with these extra arguments.
async fn read(sim: &Sim, mut arguments: Json) -> Report {
    arguments["autoscaling_group_name"] = json!("web");
    sim.read(TYPE, arguments).await
}

/// The ids that [`read`] returns. It asserts that there is no warning.
async fn ids(sim: &Sim, arguments: Json) -> Vec<String> {
    serde_json::from_value(read(sim, arguments).await.assert_no_warnings().value()["ids"].take()).unwrap()
}
