//! The instances of an Auto Scaling group: membership from Auto Scaling, joined with EC2 and the load balancers.

mod ec2;
mod group;
mod instances;
mod load_balancers;
mod lookup;
mod refresh;
mod state;
mod survey;
mod waiting;

pub use instances::Instances;
