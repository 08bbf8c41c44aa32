//! Lists and parses a folder's files, and merges them into one module: primary files first, then override files in the
//! order of their names.
//!
//! Files that an earlier run generated are left out, so every run starts from what the user wrote. A broken file is
//! noted and the rest is read, since only the caller knows whether this module matters.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use super::json;
use super::references::{self, Alias, ProviderRef, address_in, provider_map};
use super::syntax::{self, Expr, Item, Shape};
use crate::cli::adopt::error::{Error, Location, Result};
use crate::cli::adopt::names::{Dialect, Generated, is_marked};
use crate::cli::adopt::schemas::{ResourceMode, Schemas};
use crate::cli::adopt::text::is_identifier;
use crate::tfplugin::schema;

/// The names of the files in `folder` that either CLI reads, in the order in which it does.
pub fn file_names(folder: &Path) -> Result<BTreeSet<String>> {
    let unreadable = |error| Error::io("read", folder, &error);
    let mut names = BTreeSet::new();
    for entry in fs::read_dir(folder).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let native = name.strip_suffix(".json").unwrap_or(&name);
        let is_read = !name.starts_with('.') && (native.ends_with(".tf") || native.ends_with(".tofu"));
        if is_read && !entry.path().is_dir() {
            names.insert(name);
        }
    }
    Ok(names)
}

pub fn has_configuration(folder: &Path) -> bool {
    file_names(folder).is_ok_and(|names| !names.is_empty())
}

/// Reads a file without its byte order mark and CRLF. Invalid UTF-8 is no error, since the CLIs allow it in comments.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).map_err(|error| Error::io("read", path, &error))?;
    Ok(encoding_rs::UTF_8.decode_with_bom_removal(&bytes).0.replace("\r\n", "\n"))
}

pub fn is_override(file_name: &str) -> bool {
    let native = file_name.strip_suffix(".json").unwrap_or(file_name);
    native.rsplit_once('.').is_some_and(|(stem, _)| stem == "override" || stem.ends_with("_override"))
}

pub struct File {
    /// If the file is broken, the blocks that could be read all the same.
    pub items: Vec<Item>,
    pub error: Option<Error>,
}

impl File {
    /// `display_path` is the path for messages.
    pub fn parse(display_path: &Path, text: &str, schemas: &Schemas) -> Self {
        let is_json = display_path.extension().is_some_and(|extension| extension == "json");
        // The lines of the rewritten text are not those of a JSON file.
        let start = Location { file: display_path.into(), line: (!is_json).then_some(1) };
        let (items, problem) = match is_json.then(|| json::to_native(text, schemas)) {
            None => syntax::parse(text, &start),
            Some(Ok(native)) => syntax::parse(&native, &start),
            Some(Err(problem)) => (Vec::new(), Some(problem)),
        };
        let error = problem.map(|(line, problem)| {
            Location { line, ..start }.error(format!(
                "cannot parse this: {problem}. Correct it. Save the file as UTF-8, and run adopt again."
            ))
        });
        Self { items, error }
    }
}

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
    /// The blocks of the types that this provider serves, by address.
    pub resources: BTreeMap<String, Resource>,
    pub calls: BTreeMap<String, Call>,
    /// The attributes that expressions read, by the resource's address.
    pub reads: BTreeMap<String, BTreeMap<String, Location>>,
    /// The targets of the `import` blocks that name a provider.
    pub pinned_imports: BTreeMap<String, Location>,
    /// The `from` and `to` of each `moved` block.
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

    /// As in an override file: an argument replaces the one of the same name, and a block replaces all blocks of its
    /// type.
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
    pub location: Location,
}

pub struct ProviderBlock {
    pub body: Body,
    /// Whether a primary file declares it, and not only an override file.
    pub is_declared: bool,
    pub location: Location,
}

pub struct Resource {
    pub mode: ResourceMode,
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
    /// Its `source`, if that is a relative path without variables. It is normalized to NFC, as the CLIs do with
    /// strings.
    pub fn local_source(&self) -> Option<String> {
        let source = String::from_iter(self.body.get("source")?.as_str()?.replace('\\', "/").nfc());
        (source.starts_with("./") || source.starts_with("../")).then_some(source)
    }
}

impl Module {
    /// `display_path` is the folder's path for messages.
    pub fn read(folder: &Path, display_path: &Path, dialect: Dialect, schemas: &Schemas) -> Result<Self> {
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
            module.add_file(File::parse(&display_path.join(name), &text, schemas), schemas);
        }
        Ok(module)
    }

    pub fn add_file(&mut self, file: File, schemas: &Schemas) {
        self.errors.extend(file.error);
        for block in file.items {
            if let Err(error) = self.add(block, schemas) {
                self.errors.push(error);
            }
        }
    }

    fn add(&mut self, block: Item, schemas: &Schemas) -> Result<()> {
        for read in references::reads(&block) {
            self.reads.entry(read.resource).or_default().entry(read.attribute).or_insert(read.location);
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
                self.pinned_imports.extend(address("to").map(|target| (target, block.location.clone())));
            }
            ("provider", [name]) => self.add_provider(name.clone(), block)?,
            ("module", [name]) => self.add_call(valid_name(name, &block.location)?, block)?,
            (keyword, [ty, name]) => {
                let mode = ResourceMode::from_keyword(keyword);
                if let Some((mode, schema)) = mode.and_then(|mode| Some((mode, schemas.schema(mode, ty)?))) {
                    let (ty, name) = (ty.clone(), valid_name(name, &block.location)?);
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
            Some(text) => valid_name(text, &item.location),
            None => Err(item.location.error("`alias` must be a name in quotes. Write it as one.")),
        });
        let is_declared = !is_override(block.location.file_name());
        let new = ProviderBlock { body: Body::default(), is_declared, location: block.location.clone() };
        self.providers.entry((name, alias.transpose()?)).or_insert(new).body.override_with(block.items);
        Ok(())
    }

    fn add_call(&mut self, name: String, block: Item) -> Result<()> {
        if is_override(block.location.file_name()) && !self.calls.contains_key(&name) {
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
        if is_override(block.location.file_name()) && !self.resources.contains_key(&address) {
            return Ok(());
        }
        let provider = block.get("provider").map(|item| {
            item.value.as_ref().and_then(ProviderRef::parse).ok_or_else(|| {
                item.location.error("`provider` must be a reference such as aws.west. Write it as one.")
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
            location: entry.location.clone(),
        }
    }
}

/// The `.tf` file that OpenTofu leaves unread for this `.tofu` file.
fn shadowed_by(name: &str) -> Option<String> {
    let native = name.strip_suffix(".tofu").map(|stem| format!("{stem}.tf"));
    native.or_else(|| name.strip_suffix(".tofu.json").map(|stem| format!("{stem}.tf.json")))
}

/// Names are copied into generated references and comments, where anything but an identifier could inject code.
fn valid_name(name: &str, location: &Location) -> Result<String> {
    match is_identifier(name) {
        true => Ok(name.to_owned()),
        false => Err(location
            .error(format!("{name:?} is not a valid name. Use letters, digits, underscores and dashes."))),
    }
}
