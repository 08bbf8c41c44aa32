//! `hardened_autoscaling_instances`: the members of an Auto Scaling group, with their addresses.
//!
//! [`instances`] declares the data source and reads it. A read finds the [`group`], and builds a [`snapshot`] of it
//! from what [`ec2`] and the [`load_balancers`] report about each member. Without a `wait_for_*` argument, that
//! snapshot is the result. With one, [`waiting`] takes snapshots until enough instances are ready and no
//! [`instance_refresh`] is running.

mod ec2;
mod group;
mod instance_refresh;
mod instances;
mod load_balancers;
mod snapshot;
mod waiting;

pub use instances::Instances;
