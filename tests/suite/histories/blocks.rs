//! The configuration, as the user of a history has written it so far.

use std::collections::BTreeMap;

use aws_standin::REGION;
use serde_json::{Value as Json, json};

use super::event::{Name, Target};
use super::kinds::{KEY, Kind, SECRET};
use super::outsider::Outsider;
use crate::rig::{Sim, unknown};

#[derive(Clone)]
pub struct Block {
    pub kind: &'static Kind,
    pub address: String,
    pub arguments: Json,
    pub target: Target,
    /// The id in its `import` block.
    pub import_id: Option<String>,
    /// Whether the user has given it a value or a target that no apply has carried out yet.
    pub is_edited: bool,
    /// Whether it was imported, and neither edited nor applied since.
    pub is_only_imported: bool,
}

#[derive(Default)]
pub struct Blocks {
    pub all: BTreeMap<Name, Block>,
    /// The address and the arguments of what comes before each block in a `count` list.
    firsts: BTreeMap<Name, (String, Json)>,
    pub is_under_key: bool,
    numbers: u32,
}

impl Blocks {
    pub fn add(&mut self, name: Name, target: Target) {
        if self.all.contains_key(name) {
            return;
        }
        let kind = Kind::named(name);
        let (address, arguments) = (self.new_address(name), self.numbered(&kind.arguments));
        let block = Block {
            kind,
            address,
            arguments,
            target,
            import_id: None,
            is_edited: true,
            is_only_imported: false,
        };
        self.all.insert(name, block);
        self.retarget(name, target);
    }

    pub fn retarget(&mut self, name: Name, target: Target) {
        let Some(block) = self.all.get_mut(name) else { return };
        let Some((_, owner)) = block.kind.target else { return };
        (block.target, block.is_edited, block.is_only_imported) = (target, true, false);
        if target == Target::Managed {
            self.add(owner, Target::Theirs(0));
        }
    }

    pub fn remove(&mut self, name: Name) {
        self.all.remove(name);
        self.is_under_key &= name != KEY;
        let refers =
            |it: &Block| it.target == Target::Managed && it.kind.target.is_some_and(|it| it.1 == name);
        for dependent in Vec::from_iter(self.all.values().filter(|it| refers(it)).map(|it| it.kind.name)) {
            self.remove(dependent);
        }
    }

    pub fn edit(&mut self, name: Name, change: &Json) {
        let Json::Object(change) = self.numbered(change) else { panic!("{change} is not an object") };
        if let Some(block) = self.all.get_mut(name) {
            block.arguments.as_object_mut().unwrap().extend(change);
            (block.is_edited, block.is_only_imported) = (true, false);
        }
    }

    /// Gives the old address and the new one.
    pub fn rename(&mut self, name: Name) -> Option<(String, String)> {
        let new = self.new_address(name);
        let block = self.all.get_mut(name)?;
        // The user would not import an object to one address while another is about to destroy it.
        if block.import_id.take().is_some() {
            (block.is_edited, block.is_only_imported) = (true, false);
        }
        Some((std::mem::replace(&mut block.address, new.clone()), new))
    }

    pub fn add_first_of_list(&mut self, name: Name) {
        let Some(block) = self.all.get(name).filter(|it| it.kind.target.is_none()) else { return };
        let mut arguments = block.kind.arguments.clone();
        if let Json::String(own_name) = arguments["name"].take() {
            arguments["name"] = format!("{own_name}-scratch#").into();
        }
        arguments.as_object_mut().unwrap().retain(|_, it| !it.is_null());
        let first = (self.new_address(name), self.numbered(&arguments));
        self.firsts.entry(name).or_insert(first);
    }

    pub fn shift_list(&mut self, name: Name) {
        if let Some(((address, _), block)) = self.firsts.remove(name).zip(self.all.get_mut(name)) {
            (block.address, block.import_id, block.is_edited, block.is_only_imported) =
                (address, None, true, false);
        }
    }

    pub fn move_policy(&mut self, name: Name) {
        let Some(resource) = Kind::named(name).policy_resource().filter(|_| self.all.contains_key(name))
        else {
            return;
        };
        if self.all.get(resource).is_some_and(|it| it.target == Target::Managed) {
            let policy = self.all.remove(resource).unwrap().arguments["policy"].take();
            self.all.get_mut(name).unwrap().arguments["policy"] = policy;
        } else if !self.all.contains_key(resource) {
            let policy = self.all.get_mut(name).unwrap().arguments["policy"].take();
            self.add(resource, Target::Managed);
            if !policy.is_null() {
                self.all.get_mut(resource).unwrap().arguments["policy"] = policy;
            }
        }
    }

    /// The arguments of the block at this address.
    pub fn arguments_at(&self, address: &str) -> Option<&Json> {
        let own = self.all.values().map(|it| (&it.address, &it.arguments));
        own.chain(self.firsts.values().map(|it| (&it.0, &it.1))).find(|it| it.0 == address).map(|it| it.1)
    }

    /// Makes this the configuration of `sim`, with these arguments unknown at plan.
    pub fn write(&self, sim: &mut Sim, outsider: &Outsider, hidden: &[(Name, &str)]) {
        sim.clear();
        self.firsts.values().for_each(|(address, arguments)| _ = sim.set(address, arguments.clone()));
        for (name, block) in &self.all {
            let mut config = block.arguments.clone();
            if let Some((argument, owner)) = block.kind.target {
                config[argument] = match block.target {
                    Target::Managed => format!("${{{}.arn}}", self.all[owner].address).into(),
                    Target::TheirsByName(which) if !argument.ends_with("_arn") => outsider.name(which).into(),
                    Target::Theirs(which) | Target::TheirsByName(which) => outsider.arn(which).into(),
                };
            }
            // A value is generated only to be the live one.
            if !config["generate"].is_null() && config["version_stages"] == json!(["blue"]) {
                config["version_stages"].take();
            }
            if *name == SECRET && self.is_under_key {
                config["kms_key_id"] = format!("${{{}.arn}}", self.all[KEY].address).into();
            }
            for &(_, argument) in hidden.iter().filter(|(it, _)| it == name) {
                let value = match &config[argument] {
                    Json::Null if argument == "region" => json!(REGION),
                    value => value.clone(),
                };
                config[argument] = if value.is_null() { value } else { unknown(value) };
            }
            sim.set(&block.address, config);
            if let Some(id) = &block.import_id {
                sim.import_block(&block.address, id);
            }
        }
    }

    fn new_address(&mut self, name: Name) -> String {
        self.numbers += 1;
        format!("hardened_{name}.n{}", self.numbers)
    }

    fn numbered(&mut self, arguments: &Json) -> Json {
        self.numbers += 1;
        let number = self.numbers.to_string();
        arguments.to_string().replace("\"#\"", &number).replace('#', &number).parse().unwrap()
    }
}
