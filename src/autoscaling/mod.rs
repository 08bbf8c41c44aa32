//! `hardened_autoscaling_instances`: the members of an Auto Scaling group, with their addresses.
//!
//! [`instances`] declares the data source and reads it. A read finds the [`group`], and builds a [`snapshot`] of it from
//! what [`ec2`] and the [`load_balancers`] say of each member. Without a wait, that is the result. With one,
//! [`waiting`] takes snapshots until one has enough ready instances and no [`instance_refresh`] is running.

mod ec2;
mod group;
mod instance_refresh;
mod instances;
mod load_balancers;
mod snapshot;
mod waiting;

pub use instances::Instances;
