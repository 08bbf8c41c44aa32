//! What EC2 says about instances.

use std::collections::BTreeSet;
use std::ops::Bound;

use serde_json::{Value, json};

use super::{Fleet, Launched, filters, tags_pass};
use crate::model::{Paging, Reply, Request, Tags, World, fail, iso_date};

const PAGING: Paging = Paging {
    token: "NextToken",
    size: "MaxResults",
    sizes: 5..=1000,
    default_size: u32::MAX as u64,
    bad_token: "InvalidPaginationToken",
};

pub(super) fn describe_instances(world: &World, fleet: &Fleet, request: &Request) -> Reply {
    let cursor = PAGING.cursor(world, request)?;
    let ids: BTreeSet<&str> = request.numbered("InstanceId", "").into_iter().collect();
    let filters = filters(request, "Filter", "Value");
    if !ids.is_empty() && request.text("MaxResults").is_some() {
        return fail(
            "InvalidParameterCombination",
            "The parameter instancesSet cannot be used with the parameter maxResults",
        );
    }
    if filters.iter().map(|(_, values)| values.len()).sum::<usize>() > 200 {
        return fail(
            "FilterLimitExceeded",
            "The maximum number of filter values specified on a single call is 200",
        );
    }
    for (name, values) in &filters {
        if !matches!(*name, "instance-id" | "instance-state-name")
            && tags_pass(&Tags::new(), name, values).is_none()
        {
            return fail("InvalidParameterValue", format!("The filter '{name}' is invalid"));
        }
    }
    let shows_managed = request.text("IncludeManagedResources") == Some("true");
    let is_known = |launched: &Launched| {
        request.now.saturating_sub(launched.at) >= launched.instance.unknown_to_ec2_for
            && (shows_managed || !launched.instance.is_managed)
    };
    if let Some(id) = ids.iter().find(|id| !fleet.instances.get(**id).is_some_and(is_known)) {
        return fail("InvalidInstanceID.NotFound", format!("The instance ID '{id}' does not exist"));
    }

    let id_filter = filters.iter().find(|(name, _)| *name == "instance-id").map(|(_, values)| values);
    let candidates: Box<dyn Iterator<Item = _>> = match Some(&ids).filter(|ids| !ids.is_empty()).or(id_filter)
    {
        Some(ids) => Box::new(ids.iter().filter_map(|id| fleet.instances.get_key_value(*id))),
        None => {
            Box::new(fleet.instances.range::<str, _>((Bound::Excluded(&*cursor.after), Bound::Unbounded)))
        }
    };
    let found = candidates.filter(|(id, launched)| {
        is_known(launched)
            && filters.iter().all(|(name, values)| match *name {
                "instance-id" => values.contains(id.as_str()),
                "instance-state-name" => values.contains(launched.instance.state_in_ec2()),
                _ => tags_pass(&launched.instance.tags, name, values) == Some(true),
            })
    });
    let (page, token) = if ids.is_empty() {
        cursor.page(found.map(|found| (found.0, found)))
    } else {
        (found.collect(), None)
    };

    // Instances that were launched together share a reservation.
    let page = world.any_order(page);
    let reservations = page.chunks(2).map(|instances| {
        let mut reservation =
            json!({"reservationId": format!("r-{:017x}", instances[0].1.serial), "ownerId": request.account});
        reservation["instancesSet"] =
            instances.iter().map(|(id, launched)| instance_entry(world, request, id, launched)).collect();
        reservation
    });
    let mut output = json!({"nextToken": token});
    output["reservationSet"] = reservations.collect();
    Ok(output)
}

fn instance_entry(world: &World, request: &Request, id: &str, launched: &Launched) -> Value {
    let instance = &launched.instance;
    let state = instance.state_in_ec2();
    let code = match state {
        "pending" => 0,
        "running" => 16,
        "shutting-down" => 32,
        "terminated" => 48,
        "stopping" => 64,
        _ => 80,
    };
    let attached = state != "terminated";
    let private_ip = instance.private_ip.resolve(0, launched.serial).filter(|_| attached);
    let public_ip =
        instance.public_ip.resolve(128, launched.serial).filter(|_| attached && state != "stopped");
    // A name that is not available is empty, not absent.
    let dns_name = |prefix: &str, address: &Option<String>, domain: &str| match address {
        Some(address) if state != "pending" => {
            format!("{prefix}-{}.{}.{domain}", address.replace('.', "-"), request.region)
        }
        _ => String::new(),
    };
    let subnet = attached.then_some("subnet-0123456789abcdef0");
    let ipv6 = instance.ipv6.iter().map(|address| {
        json!({"ipv6Address": address, "isPrimaryIpv6": instance.primary_ipv6.as_ref() == Some(address)})
    });
    let interface = attached.then(|| {
        json!({
            "networkInterfaceId": format!("eni-{:017x}", launched.serial),
            "attachment": {"deviceIndex": 0, "status": "attached"},
            "subnetId": subnet,
            "privateIpAddress": private_ip,
            "association": public_ip.as_ref().map(|address| json!({"publicIp": address})),
            "ipv6AddressesSet": Value::from(world.any_order(ipv6)),
        })
    });
    json!({
        "instanceId": id,
        "imageId": "ami-0123456789abcdef0",
        "instanceState": {"code": code, "name": state},
        "instanceType": instance.instance_type,
        "keyName": instance.key_name,
        "launchTime": iso_date(launched.at),
        "placement": {"availabilityZone": instance.zone_in(request.region)},
        "subnetId": subnet,
        "vpcId": attached.then_some("vpc-0123456789abcdef0"),
        "privateDnsName": dns_name("ip", &private_ip, "compute.internal"),
        "dnsName": dns_name("ec2", &public_ip, "compute.amazonaws.com"),
        "privateIpAddress": private_ip,
        "ipAddress": public_ip,
        "networkInterfaceSet": interface.as_slice(),
        "tagSet": instance.tags.iter().map(|(key, value)| json!({"key": key, "value": value})).collect::<Value>(),
    })
}
