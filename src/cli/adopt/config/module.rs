//! Merges a folder's files into one module: primary files first, then override files in the order of their names.
//!
//! Files that an earlier run generated are left out, so every run starts from what the user wrote. A broken file
//! is noted and the rest is read, since only the caller knows whether this module matters.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use super::file::{File, file_names, is_override, read_text};
use super::references::{self, Alias, ProviderRef, address_in, provider_map};
use super::syntax::{Expr, Item, Shape};
use crate::cli::adopt::error::{Error, Place, Result};
use crate::cli::adopt::names::{Dialect, Generated, is_marked};
use crate::cli::adopt::served::{Mode, Served};
use crate::cli::adopt::text::is_identifier;
use crate::tfplugin::schema;

#[derive(Default)]
pub struct Module {
    /// Whether this dialect reads any file of the user's here.
    pub has_files: bool,
    pub has_tofu_files: bool,
    /// A `backend` or `cloud` block.
    pub has_backend: bool,
    pub has_required_variables: bool,
    /// What could not be read. The other fields then lack it.
    pub errors: Vec<Error>,
    /// The kinds of file that an earlier run left here.
    pub generated: BTreeSet<Generated>,
    /// By local name.
    pub requirements: BTreeMap<String, Requirement>,
    pub providers: BTreeMap<(String, Alias), ProviderBlock>,
    /// Those of the served types, by address.
    pub resources: BTreeMap<String, Resource>,
    pub calls: BTreeMap<String, Call>,
    /// The attributes that expressions read, by the resource's address.
    pub reads: BTreeMap<String, BTreeMap<String, Place>>,
    /// The targets of the `import` blocks that name a provider.
    pub pinned_imports: BTreeMap<String, Place>,
    /// From and to.
    pub moves: Vec<(String, String)>,
}

/// The contents of a top-level block, once override files have been applied to it.
#[derive(Default)]
pub struct Body {
    pub items: Vec<Item>,
}

impl Body {
    pub fn get(&self, name: &str) -> Option<&Item> {
        self.items.iter().find(|item| item.name() == name)
    }

    /// Each argument replaces its namesake, and each block all those of its type.
    fn override_with(&mut self, items: Vec<Item>) {
        let replaced = BTreeSet::from_iter(items.iter().map(Item::name));
        self.items.retain(|item| !replaced.contains(item.name()));
        self.items.extend(items);
    }
}

pub struct Requirement {
    pub source: Option<String>,
    pub version: Option<String>,
    pub aliases: BTreeSet<String>,
    pub place: Place,
}

pub struct ProviderBlock {
    pub body: Body,
    /// Whether a primary file declares it, and not only an override file.
    pub is_declared: bool,
    pub place: Place,
}

pub struct Resource {
    pub mode: Mode,
    pub ty: String,
    pub name: String,
    pub schema: &'static schema::Block,
    pub provider: ProviderRef,
    pub body: Body,
}

#[derive(Default)]
pub struct Call {
    /// The `providers` map: each configuration as the child names it, and as the parent does.
    pub passed: Vec<(ProviderRef, ProviderRef)>,
    pub body: Body,
}

impl Call {
    /// Its `source`, if that is a relative path without variables. The CLIs compose a string's accents.
    pub fn local_source(&self) -> Option<String> {
        let source = String::from_iter(self.body.get("source")?.as_str()?.replace('\\', "/").nfc());
        (source.starts_with("./") || source.starts_with("../")).then_some(source)
    }
}

impl Module {
    /// `shown` is the folder's path for messages.
    pub fn read(folder: &Path, shown: &Path, dialect: Dialect, served: &Served) -> Result<Self> {
        let (mut module, mut texts) = (Self::default(), BTreeMap::new());
        for name in file_names(folder)? {
            let text = read_text(&folder.join(&name))?;
            match Generated::named(&name).filter(|_| is_marked(&text)) {
                Some(kind) => _ = module.generated.insert(kind),
                None => _ = texts.insert(name, text),
            }
        }
        let shadowed = BTreeSet::from_iter(texts.keys().filter_map(|name| shadowed_by(name)));
        module.has_tofu_files = !shadowed.is_empty();
        texts.retain(|name, _| match dialect {
            Dialect::Terraform => shadowed_by(name).is_none(),
            Dialect::Tofu => !shadowed.contains(name),
        });
        module.has_files = !texts.is_empty();

        let (overrides, primaries): (Vec<_>, Vec<_>) =
            texts.into_iter().partition(|(name, _)| is_override(name));
        for (name, text) in primaries.into_iter().chain(overrides) {
            module.add_file(File::parse(&shown.join(name), &text, served), served);
        }
        Ok(module)
    }

    pub fn add_file(&mut self, file: File, served: &Served) {
        self.errors.extend(file.error);
        for block in file.items {
            if let Err(error) = self.add(block, served) {
                self.errors.push(error);
            }
        }
    }

    fn add(&mut self, block: Item, served: &Served) -> Result<()> {
        for read in references::reads(&block) {
            self.reads.entry(read.resource).or_default().entry(read.attribute).or_insert(read.place);
        }
        let address = |name| address_in(block.get(name)?.value.as_ref()?);
        match (block.keyword.as_str(), block.labels.as_slice()) {
            ("terraform", []) => {
                self.has_backend |= block.get("backend").or(block.get("cloud")).is_some();
                let entries = block.blocks("required_providers").flat_map(|it| &it.items);
                self.requirements.extend(entries.map(|it| (it.keyword.clone(), Requirement::new(it))));
            }
            ("variable", [_]) => self.has_required_variables |= block.get("default").is_none(),
            ("moved", []) => self.moves.extend(address("from").zip(address("to"))),
            ("import", []) if block.get("provider").is_some() => {
                self.pinned_imports.extend(address("to").map(|target| (target, block.place.clone())));
            }
            ("provider", [name]) => self.add_provider(name.clone(), block)?,
            ("module", [name]) => self.add_call(checked(name, &block.place)?, block)?,
            (keyword, [ty, name]) => {
                let mode = Mode::of_keyword(keyword);
                if let Some((mode, schema)) = mode.and_then(|mode| Some((mode, served.schema(mode, ty)?))) {
                    let (ty, name) = (ty.clone(), checked(name, &block.place)?);
                    let provider = ProviderRef::new(ty.split('_').next().unwrap_or_default(), &None);
                    self.add_resource(
                        Resource { mode, ty, name, schema, provider, body: Body::default() },
                        block,
                    )?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add_provider(&mut self, name: String, block: Item) -> Result<()> {
        let alias = block.get("alias").map(|item| match item.as_str() {
            Some(text) => checked(text, &item.place),
            None => Err(item.place.error("`alias` must be a name in quotes. Write it as one.")),
        });
        let is_declared = !is_override(block.place.file_name());
        let new = ProviderBlock { body: Body::default(), is_declared, place: block.place.clone() };
        self.providers.entry((name, alias.transpose()?)).or_insert(new).body.override_with(block.items);
        Ok(())
    }

    fn add_call(&mut self, name: String, block: Item) -> Result<()> {
        if is_override(block.place.file_name()) && !self.calls.contains_key(&name) {
            return Ok(());
        }
        let passed = block.get("providers").map(provider_map).transpose()?;
        let call = self.calls.entry(name).or_default();
        // The CLIs take an empty map in an override for no map.
        if let Some(passed) = passed.filter(|passed| !passed.is_empty()) {
            call.passed = passed;
        }
        call.body.override_with(block.items);
        Ok(())
    }

    fn add_resource(&mut self, new: Resource, block: Item) -> Result<()> {
        let address = new.mode.address(&new.ty, &new.name);
        if is_override(block.place.file_name()) && !self.resources.contains_key(&address) {
            return Ok(());
        }
        let provider = block.get("provider").map(|item| {
            item.value.as_ref().and_then(ProviderRef::parse).ok_or_else(|| {
                item.place.error("`provider` must be a reference such as aws.west. Write it as one.")
            })
        });
        let provider = provider.transpose()?;
        let resource = self.resources.entry(address).or_insert(new);
        if let Some(provider) = provider {
            resource.provider = provider;
        }
        resource.body.override_with(block.items);
        Ok(())
    }
}

impl Requirement {
    fn new(entry: &Item) -> Self {
        let members = match entry.value.as_ref().map(|value| &value.shape) {
            Some(Shape::Object(members)) => members.as_slice(),
            _ => &[],
        };
        let member = |name: &str| {
            let found = members.iter().find(|(key, _)| key.as_str().unwrap_or(&key.source) == name);
            found.map(|(_, value)| value)
        };
        let text = |name| member(name).and_then(Expr::as_str);
        let aliases = member("configuration_aliases").into_iter().flat_map(Expr::elements);
        Self {
            source: text("source").map(str::to_owned),
            version: text("version").or(entry.as_str()).map(str::to_owned),
            aliases: aliases.filter_map(|each| ProviderRef::parse(each)?.alias).collect(),
            place: entry.place.clone(),
        }
    }
}

/// The `.tf` file that OpenTofu leaves unread for this `.tofu` file.
fn shadowed_by(name: &str) -> Option<String> {
    let native = name.strip_suffix(".tofu").map(|stem| format!("{stem}.tf"));
    native.or_else(|| name.strip_suffix(".tofu.json").map(|stem| format!("{stem}.tf.json")))
}

/// Names are copied into references and comments, where anything else would be code.
fn checked(name: &str, place: &Place) -> Result<String> {
    match is_identifier(name) {
        true => Ok(name.to_owned()),
        false => Err(place
            .error(format!("{name:?} is not a valid name. Use letters, digits, underscores and dashes."))),
    }
}
