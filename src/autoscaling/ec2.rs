//! Reads the addresses and other details of a group's members from EC2, in parallel batches.

use std::collections::{BTreeMap, HashMap};

use aws_sdk_ec2::Client;
use aws_sdk_ec2::types::{self, Filter, InstanceStateName};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::group::Member;
use super::instances::{HostAddress, Instance, Instances};
use crate::aws::tags::Tags;
use crate::aws::{AwsError, Cx, pages, timestamp};
use crate::tfplugin::Result;

/// EC2's limit on the filter values of one call.
const IDS_PER_CALL: usize = 200;
const PAGE_SIZE: i32 = 1000;
const CALLS_AT_ONCE: usize = 4;
/// Holds the number that `$Latest` or `$Default` stood for at launch.
const TEMPLATE_VERSION_TAG: &str = "aws:ec2launchtemplate:version";

pub struct Described {
    pub instance: Instance,
    /// EC2's state, if that is neither `pending` nor `running`.
    pub inactive_state: Option<String>,
}

/// Describes the `members` that EC2 knows, by id.
///
/// It uses a filter, because a request by id fails entirely if EC2 does not know one of the instances yet.
pub async fn describe(
    cx: &Cx,
    query: &Instances,
    members: &BTreeMap<&str, &Member>,
) -> Result<HashMap<String, Described>> {
    let client: &Client = &cx.client(&query.region).await?;
    let ids: Vec<_> = members.keys().copied().collect();
    let calls = Vec::from_iter(ids.chunks(IDS_PER_CALL).map(|ids| fetch(cx, client, ids)));
    let mut replies = stream::iter(calls).buffer_unordered(CALLS_AT_ONCE);
    let mut described = HashMap::new();
    while let Some(reply) = replies.try_next().await? {
        described.extend(reply.into_iter().filter_map(|found| {
            let (id, member) = members.get_key_value(found.instance_id()?)?;
            Some((id.to_string(), combine(cx, query, member, found)))
        }));
    }
    Ok(described)
}

async fn fetch(cx: &Cx, client: &Client, ids: &[&str]) -> Result<Vec<types::Instance>, AwsError> {
    let filter = ids.iter().fold(Filter::builder().name("instance-id"), |filter, id| filter.values(*id));
    // An account can hide the instances that a service, such as ECS, manages.
    let request = client.describe_instances().include_managed_resources(true);
    let request = &request.filters(filter.build()).max_results(PAGE_SIZE);
    pages(|token| async move {
        let page =
            cx.read("ec2:DescribeInstances", || request.clone().set_next_token(token.clone()).send()).await?;
        let reservations = page.reservations.into_iter().flatten();
        Ok((
            reservations.filter_map(|reservation| reservation.instances).flatten().collect(),
            page.next_token,
        ))
    })
    .await
}

/// Combines what Auto Scaling and EC2 report about one instance.
fn combine(cx: &Cx, query: &Instances, member: &Member, found: types::Instance) -> Described {
    // EC2 sends an empty name where there is none.
    let present = |text: Option<String>| text.filter(|text| !text.is_empty());
    let ipv6_addresses = ipv6_addresses(&found);
    let (private_ip, public_ip) = (present(found.private_ip_address), present(found.public_ip_address));
    let host = match query.host_address {
        Some(HostAddress::Private) => private_ip.as_ref(),
        Some(HostAddress::Public) => public_ip.as_ref(),
        Some(HostAddress::Ipv6) => ipv6_addresses.first(),
        None => public_ip.as_ref().or(private_ip.as_ref()).or(ipv6_addresses.first()),
    };
    let tags = found.tags.into_iter().flatten();
    let tags: Tags = tags.filter_map(|tag| Some((tag.key?, tag.value.unwrap_or_default()))).collect();
    let instance = Instance {
        id: found.instance_id.unwrap_or_default(),
        host: host.cloned(),
        private_ip,
        public_ip,
        private_dns: present(found.private_dns_name),
        public_dns: present(found.public_dns_name),
        ipv6_addresses,
        availability_zone: found.placement.and_then(|placement| placement.availability_zone),
        subnet_id: present(found.subnet_id),
        instance_type: found.instance_type.map(|name| name.as_str().to_owned()),
        image_id: present(found.image_id),
        key_name: present(found.key_name),
        launch_time: timestamp(found.launch_time.as_ref()),
        launch_template_version: tags
            .get(TEMPLATE_VERSION_TAG)
            .or(member.launch_template_version.as_ref())
            .cloned(),
        lifecycle_state: member.state.clone(),
        health_status: member.health.clone(),
        tags: cx.provider.tags.visible(tags),
    };
    let state = found.state.and_then(|state| state.name);
    let inactive_state =
        state.filter(|state| !matches!(state, InstanceStateName::Pending | InstanceStateName::Running));
    Described { instance, inactive_state: inactive_state.map(|state| state.as_str().to_owned()) }
}

/// Sorted by interface, with each one's primary address first, so that `host` does not depend on the order of EC2's
/// reply.
fn ipv6_addresses(found: &types::Instance) -> Vec<String> {
    let mut ranked = Vec::new();
    for interface in found.network_interfaces() {
        let position = interface.attachment().map(|at| (at.network_card_index.unwrap_or(0), at.device_index));
        ranked.extend(interface.ipv6_addresses().iter().filter_map(|address| {
            Some((position, address.is_primary_ipv6 != Some(true), address.ipv6_address()?))
        }));
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|(.., address)| address.to_owned()).collect()
}
