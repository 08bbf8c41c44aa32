//! How a test describes groups and instances.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::time::Duration;

use crate::model::Tags;

/// An Auto Scaling group, for [`Aws::add_group`](crate::Aws::add_group).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Group {
    pub(super) name: String,
    pub(super) desired: Option<usize>,
    pub(super) capacity_type: Option<String>,
    pub(super) tags: Tags,
    pub(super) target_groups: Vec<String>,
    pub(super) load_balancers: Vec<String>,
    pub(super) status: Option<String>,
    /// Instances that have yet to be launched.
    pub(super) instances: Vec<Instance>,
}

impl Group {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// The desired capacity. By default, how many instances it starts with outside the warm pool.
    pub fn desired(self, capacity: usize) -> Self {
        Self { desired: Some(capacity), ..self }
    }

    /// What the desired capacity counts: `units`, `vcpu` or `memory-mib`.
    pub fn capacity_type(self, unit: &str) -> Self {
        Self { capacity_type: Some(unit.to_owned()), ..self }
    }

    /// A tag, which its instances get too.
    pub fn tag(mut self, key: &str, value: &str) -> Self {
        self.tags.insert(key.to_owned(), value.to_owned());
        self
    }

    /// Attaches a target group. Several groups may share one.
    pub fn target_group(mut self, arn: &str) -> Self {
        self.target_groups.push(arn.to_owned());
        self
    }

    /// Attaches a classic load balancer.
    pub fn load_balancer(mut self, name: &str) -> Self {
        self.load_balancers.push(name.to_owned());
        self
    }

    /// Marks the group as being deleted.
    pub fn deleting(self) -> Self {
        Self { status: Some("Delete in progress".to_owned()), ..self }
    }

    pub fn instance(mut self, instance: Instance) -> Self {
        self.instances.push(instance);
        self
    }

    /// Adds `count` default instances.
    pub fn instances(self, count: usize) -> Self {
        std::iter::repeat_with(Instance::new).take(count).fold(self, Self::instance)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Address {
    None,
    Automatic,
    Given(String),
}

impl Address {
    /// An automatic address is on loopback, so that nothing which connects to it leaves the machine.
    pub fn resolve(&self, network: u8, serial: u32) -> Option<String> {
        match self {
            Self::None => None,
            Self::Given(address) => Some(address.clone()),
            Self::Automatic => {
                let [.., high, low] = (serial / 250).to_be_bytes();
                Some(Ipv4Addr::new(127, network + high, low, (serial % 250) as u8 + 1).to_string())
            }
        }
    }
}

/// An instance. By default it is in service, healthy everywhere, and has a private address in 127.0.0.0/8.
#[derive(Clone, Debug)]
#[must_use]
pub struct Instance {
    pub(super) id: Option<String>,
    pub(super) lifecycle: String,
    pub(super) health: String,
    pub(super) ec2_state: Option<String>,
    pub(super) private_ip: Address,
    pub(super) public_ip: Address,
    pub(super) ipv6: Vec<String>,
    pub(super) primary_ipv6: Option<String>,
    pub(super) zone: Option<String>,
    pub(super) instance_type: String,
    pub(super) weight: Option<u32>,
    pub(super) key_name: Option<String>,
    pub(super) template_version: String,
    pub(super) tags: Tags,
    pub(super) unknown_to_ec2_for: Duration,
    pub(super) is_managed: bool,
    /// Its state in target groups, by port.
    pub(super) target_health: BTreeMap<u16, String>,
}

impl Default for Instance {
    fn default() -> Self {
        Self::new()
    }
}

impl Instance {
    pub fn new() -> Self {
        Self {
            id: None,
            lifecycle: "InService".to_owned(),
            health: "Healthy".to_owned(),
            ec2_state: None,
            private_ip: Address::Automatic,
            public_ip: Address::None,
            ipv6: Vec::new(),
            primary_ipv6: None,
            zone: None,
            instance_type: "t3.micro".to_owned(),
            weight: None,
            key_name: None,
            template_version: "1".to_owned(),
            tags: Tags::new(),
            unknown_to_ec2_for: Duration::ZERO,
            is_managed: false,
            target_health: BTreeMap::from([(80, "healthy".to_owned())]),
        }
    }

    /// Its id, in place of a random one. It has no effect after launch.
    pub fn id(self, id: &str) -> Self {
        Self { id: Some(id.to_owned()), ..self }
    }

    /// Auto Scaling's `LifecycleState`. One that starts with `Warmed:` puts it in the warm pool.
    pub fn lifecycle(self, state: &str) -> Self {
        Self { lifecycle: state.to_owned(), ..self }
    }

    /// Auto Scaling's `HealthStatus`: `Healthy` or `Unhealthy`.
    pub fn health(self, status: &str) -> Self {
        Self { health: status.to_owned(), ..self }
    }

    /// EC2's state. By default it follows the lifecycle: `pending`, `stopped`, `terminated` or else `running`.
    pub fn ec2_state(self, state: &str) -> Self {
        Self { ec2_state: Some(state.to_owned()), ..self }
    }

    pub fn private_ip(self, address: &str) -> Self {
        Self { private_ip: Address::Given(address.to_owned()), ..self }
    }

    pub fn no_private_ip(self) -> Self {
        Self { private_ip: Address::None, ..self }
    }

    /// Gives it a public address in 127.128.0.0/9.
    pub fn public(self) -> Self {
        Self { public_ip: Address::Automatic, ..self }
    }

    pub fn public_ip(self, address: &str) -> Self {
        Self { public_ip: Address::Given(address.to_owned()), ..self }
    }

    /// Adds an IPv6 address to its network interface.
    pub fn ipv6(mut self, address: &str) -> Self {
        self.ipv6.push(address.to_owned());
        self
    }

    /// Adds an IPv6 address, and marks it as the interface's primary one.
    pub fn primary_ipv6(self, address: &str) -> Self {
        Self { primary_ipv6: Some(address.to_owned()), ..self.ipv6(address) }
    }

    /// Its availability zone. By default, the region's `a`.
    pub fn zone(self, zone: &str) -> Self {
        Self { zone: Some(zone.to_owned()), ..self }
    }

    pub fn instance_type(self, name: &str) -> Self {
        Self { instance_type: name.to_owned(), ..self }
    }

    /// How many units of the desired capacity it fills.
    pub fn weight(self, units: u32) -> Self {
        Self { weight: Some(units), ..self }
    }

    pub fn key_name(self, name: &str) -> Self {
        Self { key_name: Some(name.to_owned()), ..self }
    }

    pub fn launch_template_version(self, version: &str) -> Self {
        Self { template_version: version.to_owned(), ..self }
    }

    pub fn tag(mut self, key: &str, value: &str) -> Self {
        self.tags.insert(key.to_owned(), value.to_owned());
        self
    }

    /// For this long after launch, only Auto Scaling knows it.
    pub fn unknown_to_ec2_for(self, time: Duration) -> Self {
        Self { unknown_to_ec2_for: time, ..self }
    }

    /// A service manages it, and EC2 shows it only to those who ask for such instances.
    pub fn managed_by_a_service(self) -> Self {
        Self { is_managed: true, ..self }
    }

    /// Its state on port 80 in the group's target groups, such as `initial` or `draining`.
    /// Classic load balancers report `InService` only while it is `healthy` on every port.
    pub fn target_health(self, state: &str) -> Self {
        self.target_health_on(80, state)
    }

    /// Registers it on a port, with this state.
    pub fn target_health_on(mut self, port: u16, state: &str) -> Self {
        self.target_health.insert(port, state.to_owned());
        self
    }

    /// Keeps it out of the group's load balancers.
    pub fn unregistered(self) -> Self {
        Self { target_health: BTreeMap::new(), ..self }
    }

    pub(super) fn is_warm(&self) -> bool {
        self.lifecycle.starts_with("Warmed:")
    }

    pub(super) fn zone_in(&self, region: &str) -> String {
        self.zone.clone().unwrap_or_else(|| format!("{region}a"))
    }

    pub(super) fn state_in_ec2(&self) -> &str {
        self.ec2_state.as_deref().unwrap_or(match self.lifecycle.trim_start_matches("Warmed:") {
            "Pending" => "pending",
            "Stopped" | "Hibernated" => "stopped",
            "Terminated" => "terminated",
            _ => "running",
        })
    }
}
