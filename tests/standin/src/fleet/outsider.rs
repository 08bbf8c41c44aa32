//! What Auto Scaling does to a group. Combine with [`Aws::after`] for changes that take time.

use std::collections::BTreeSet;

use super::{Activity, Fleet, Group, Instance, Launched, RunningGroup};
use crate::Aws;
use crate::model::{Random, Request};

impl Fleet {
    pub(super) fn group(&mut self, name: &str) -> &mut RunningGroup {
        self.groups.get_mut(name).expect("the group exists")
    }

    fn launch(&mut self, random: &Random, request: &Request, name: &str, mut instance: Instance) -> String {
        let id = instance.id.take().unwrap_or_else(|| format!("i-0{}", random.hex(16)));
        let running = self.group(name);
        running.members.insert(id.clone());
        let description = format!("Launching a new EC2 instance: {id}");
        running.activities.push(Activity { id: random.uuid(), at: request.now, description, failure: None });
        let membership = ("aws:autoscaling:groupName".to_owned(), name.to_owned());
        instance.tags =
            running.group.tags.clone().into_iter().chain(instance.tags).chain([membership]).collect();
        self.launches += 1;
        let launched = Launched { instance, group: name.to_owned(), at: request.now, serial: self.launches };
        self.instances.insert(id.clone(), launched);
        id
    }

    fn launch_listed(&mut self, random: &Random, request: &Request, name: &str) -> Vec<String> {
        let instances = std::mem::take(&mut self.group(name).group.instances);
        instances.into_iter().map(|instance| self.launch(random, request, name, instance)).collect()
    }
}

impl Aws {
    pub(super) fn change_fleet<T>(&self, change: impl FnOnce(&mut Fleet, &Random, &Request) -> T) -> T {
        self.behind_the_scenes(|world, request| change(world.fleets.of(request), &world.random, request))
    }

    /// Creates a group, or replaces its namesake, and gives its instances' ids in the order that they were added.
    pub fn add_group(&self, mut group: Group) -> Vec<String> {
        group.desired.get_or_insert(group.instances.iter().filter(|instance| !instance.is_warm()).count());
        self.change_fleet(|fleet, random, request| {
            let name = group.name.clone();
            let running = RunningGroup {
                group,
                created: request.now,
                members: BTreeSet::new(),
                activities: Vec::new(),
                refreshes: Vec::new(),
            };
            fleet.groups.insert(name.clone(), running);
            fleet.launch_listed(random, request, &name)
        })
    }

    /// Changes a group, and gives the ids of any instances that `change` adds.
    pub fn update_group(&self, name: &str, change: impl FnOnce(Group) -> Group) -> Vec<String> {
        self.change_fleet(|fleet, random, request| {
            let group = &mut fleet.group(name).group;
            *group = change(std::mem::take(group));
            fleet.launch_listed(random, request, name)
        })
    }

    /// Launches an instance into a group, and gives its id. The desired capacity stays.
    pub fn add_instance(&self, group: &str, instance: Instance) -> String {
        self.change_fleet(|fleet, random, request| fleet.launch(random, request, group, instance))
    }

    pub fn update_instance(&self, id: &str, change: impl FnOnce(Instance) -> Instance) {
        self.change_fleet(|fleet, _, _| {
            let instance = &mut fleet.instances.get_mut(id).expect("the instance exists").instance;
            *instance = change(std::mem::take(instance));
        });
    }

    /// Takes an instance out of its group. EC2 goes on listing it, as terminated and without addresses.
    pub fn terminate_instance(&self, id: &str) {
        self.update_instance(id, |instance| instance.lifecycle("Terminated").ec2_state("terminated"));
        self.change_fleet(|fleet, _, _| {
            let group = fleet.instances[id].group.clone();
            fleet.group(&group).members.remove(id);
        });
    }

    /// Records a launch that failed with this status message.
    pub fn fail_scaling_activity(&self, group: &str, message: &str) {
        self.change_fleet(|fleet, random, request| {
            let description = format!("Launching a new EC2 instance.  Status Reason: {message}");
            let failure = Some(message.to_owned());
            fleet.group(group).activities.push(Activity {
                id: random.uuid(),
                at: request.now,
                description,
                failure,
            });
        });
    }
}
