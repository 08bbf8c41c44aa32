//! A group at one moment: which members are ready, why the others are not, and whether the wait is over.
//!
//! A snapshot starts with Auto Scaling's reply, and counts a member as ready until a load balancer or EC2 reports
//! otherwise. So if too few members are ready at one stage, the remaining services need not be called.

use std::collections::{BTreeMap, HashMap};

use super::ec2::{self, Described};
use super::group::{self, Group, Member, abbreviate};
use super::instances::{HostAddress, Instance, Instances};
use super::load_balancers::Health;
use crate::aws::Cx;
use crate::tfplugin::Result;

/// What a read has found.
pub struct Listing {
    pub group: String,
    /// Sorted by id.
    pub instances: Vec<Instance>,
}

pub struct Snapshot<'a> {
    query: &'a Instances,
    pub group: Group,
    /// A description of the running instance refresh, if the read waits for one.
    pub refresh: Option<String>,
    load_balancers: Vec<Health>,
    ec2: Option<HashMap<String, Described>>,
}

impl<'a> Snapshot<'a> {
    pub fn new(query: &'a Instances, group: Group) -> Self {
        Self { query, group, refresh: None, load_balancers: Vec::new(), ec2: None }
    }

    pub async fn read_load_balancers(&mut self, cx: &Cx) -> Result<()> {
        if self.query.wait_for_load_balancer {
            for load_balancer in &self.group.load_balancers {
                self.load_balancers.push(load_balancer.health(cx, &self.query.region).await?);
            }
        }
        Ok(())
    }

    /// Asks only about the members that EC2 has not described yet.
    pub async fn read_ec2(&mut self, cx: &Cx) -> Result<()> {
        let described = ec2::describe(cx, self.query, &self.undescribed()).await?;
        self.ec2.get_or_insert_default().extend(described);
        Ok(())
    }

    pub fn unknown_to_ec2(&self) -> Vec<&str> {
        self.undescribed().into_keys().collect()
    }

    /// Describes what the wait still needs, or returns `None` if the group is ready.
    pub fn what_is_missing(&self) -> Option<String> {
        if self.refresh.is_some() {
            return self.refresh.clone();
        }
        // Without a count to reach, only this check keeps the wait going for an instance that has just launched.
        if !self.query.waits_for_count_or_capacity() && self.ec2.is_some() && !self.undescribed().is_empty() {
            return Some(format!("EC2 does not know {} yet", abbreviate(&self.unknown_to_ec2())));
        }
        // Warm pool instances are never in a load balancer, so they are listed but do not count when waiting for one.
        let counts = |member: &Member| !(self.query.wait_for_load_balancer && group::is_warm(&member.state));
        let ready: Vec<_> = self.ready().map(|(_, member)| member).filter(|member| counts(member)).collect();
        let wanted = self.query.wait_for_count.and_then(|count| count.try_into().ok()).unwrap_or(0);
        if ready.len() < wanted {
            return Some(format!("{} of {wanted} instances are ready", ready.len()));
        }
        let serving = ready.iter().filter(|member| group::fills_capacity(&member.state));
        let filled = serving.map(|member| member.weight.unwrap_or(1)).fold(0, u64::saturating_add);
        let desired = self.group.desired_capacity;
        (self.query.waits_for_capacity() && filled < desired)
            .then(|| format!("ready instances fill {filled} of the desired capacity of {desired}"))
    }

    /// How many members are in which state, a line for each.
    pub fn members_by_status(&self) -> Vec<String> {
        let mut by_status = BTreeMap::<_, Vec<&str>>::new();
        for (id, member) in &self.group.members {
            by_status.entry(self.status(id, member)).or_default().push(id);
        }
        let line =
            |(status, ids): (String, Vec<&str>)| format!("{} {status}: {}", ids.len(), abbreviate(&ids));
        by_status.into_iter().map(line).collect()
    }

    /// The selected instances, ready or not.
    pub fn list_all(&self) -> Listing {
        self.list(self.selected())
    }

    pub fn list_ready(&self) -> Listing {
        self.list(self.ready())
    }

    fn list<'m>(&self, members: impl Iterator<Item = (&'m str, &'m Member)>) -> Listing {
        let described = members
            .filter_map(|(id, member)| self.described(id).filter(|it| !self.is_down_in_ec2(member, it)));
        Listing {
            group: self.group.name.clone(),
            instances: described.map(|it| it.instance.clone()).collect(),
        }
    }

    fn selected(&self) -> impl Iterator<Item = (&str, &Member)> {
        let members = self.group.members.iter().map(|(id, member)| (id.as_str(), member));
        members.filter(|(_, member)| member.is_selected(self.query))
    }

    fn ready(&self) -> impl Iterator<Item = (&str, &Member)> {
        self.selected().filter(|(id, member)| self.why_not_ready(id, member).is_none())
    }

    fn described(&self, id: &str) -> Option<&Described> {
        self.ec2.as_ref()?.get(id)
    }

    fn undescribed(&self) -> BTreeMap<&str, &Member> {
        self.selected().filter(|(id, _)| self.described(id).is_none()).collect()
    }

    /// The group takes a minute or two to notice that someone has stopped or terminated an instance.
    fn is_down_in_ec2(&self, member: &Member, described: &Described) -> bool {
        self.query.healthy_only && member.state == group::IN_SERVICE && described.inactive_state.is_some()
    }

    fn status(&self, id: &str, member: &Member) -> String {
        let state = &member.state;
        if !self.query.selects_state(state) {
            state.clone()
        } else if !member.is_selected(self.query) {
            format!("{state} but {}", member.health)
        } else {
            self.why_not_ready(id, member)
                .map_or_else(|| state.clone(), |reason| format!("{state} but {reason}"))
        }
    }

    /// What keeps a selected member from being ready.
    fn why_not_ready(&self, id: &str, member: &Member) -> Option<String> {
        match self.described(id) {
            None if self.ec2.is_some() => Some("not yet known to EC2".to_owned()),
            Some(it) if self.is_down_in_ec2(member, it) => {
                it.inactive_state.as_ref().map(|state| format!("{state} in EC2"))
            }
            Some(it) if it.instance.host.is_none() => Some(format!("without {}", self.wanted_address())),
            _ if group::is_warm(&member.state) => None,
            _ => self.load_balancers.iter().find_map(|health| health.problem(id)),
        }
    }

    fn wanted_address(&self) -> &'static str {
        match self.query.host_address {
            Some(HostAddress::Private) => "the private address that `host_address` asks for",
            Some(HostAddress::Public) => "the public address that `host_address` asks for",
            Some(HostAddress::Ipv6) => "the IPv6 address that `host_address` asks for",
            None => "an address",
        }
    }
}
