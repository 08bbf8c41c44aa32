//! One module: its files merged, without those that an earlier run generated.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use hcl_edit::expr::Expression;
use hcl_edit::structure::Block;
use hcl_edit::{Ident, Span};

use super::body::{Body, Item};
use super::file::{File, file_names, is_override, read_text};
use super::references::{self, Alias, ProviderRef};
use crate::cli::adopt::error::{Place, Result};
use crate::cli::adopt::names::{Dialect, Generated, is_marked};
use crate::cli::adopt::served::{Mode, Served};
use crate::tfplugin::schema;

#[derive(Default)]
pub struct Module {
    /// Whether this dialect reads any file of the user's here.
    pub has_files: bool,
    pub has_tofu_files: bool,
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
            let (file, body) = File::parse(&shown.join(name), text, served)?;
            body.into_blocks().try_for_each(|block| module.add(&file, block, served))?;
        }
        Ok(module)
    }

    pub fn add(&mut self, file: &File, block: Block, served: &Served) -> Result<()> {
        for read in references::reads(&block) {
            let attributes = self.reads.entry(read.resource).or_default();
            attributes.entry(read.attribute).or_insert_with(|| file.place(read.span));
        }
        let place = file.place(block.span());
        let labels = Vec::from_iter(block.labels.iter().map(|label| label.as_str().to_owned()));
        let address_in = |name| references::address(&block.body.get_attribute(name)?.value);
        match (block.ident.as_str(), labels.as_slice()) {
            ("terraform", []) => {
                let entries = block.body.get_blocks("required_providers").flat_map(|it| it.body.attributes());
                let requirement = |entry: &hcl_edit::structure::Attribute| {
                    (entry.key.as_str().to_owned(), Requirement::new(&entry.value, file.place(entry.span())))
                };
                self.requirements.extend(entries.map(requirement));
            }
            ("moved", []) => self.moves.extend(address_in("from").zip(address_in("to"))),
            ("import", []) if block.body.has_attribute("provider") => {
                self.pinned_imports.extend(address_in("to").map(|target| (target, place)));
            }
            ("provider", [name]) => self.add_provider(name, Body::new(file, block.body), file, place)?,
            ("module", [name]) => self.add_call(checked(name, &place)?, Body::new(file, block.body), file)?,
            (keyword, [ty, name]) => {
                let mode = Mode::of_keyword(keyword);
                if let Some((mode, schema)) = mode.and_then(|mode| Some((mode, served.schema(mode, ty)?))) {
                    let (ty, name) = (ty.clone(), checked(name, &place)?.to_owned());
                    let provider = ProviderRef::new(ty.split('_').next().unwrap_or_default(), &None);
                    let body = Body::new(file, block.body);
                    self.add_resource(Resource { mode, ty, name, schema, provider, body }, file)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add_provider(&mut self, name: &str, body: Body, file: &File, place: Place) -> Result<()> {
        let alias = body.get("alias").map(|item| {
            let text = item.value().and_then(Expression::as_str);
            let text =
                text.ok_or_else(|| item.place.error("`alias` must be a name in quotes. Write it as one."))?;
            checked(text, &item.place).map(str::to_owned)
        });
        let new = ProviderBlock { body: Body::default(), is_declared: !is_override(file.name()), place };
        self.providers.entry((name.to_owned(), alias.transpose()?)).or_insert(new).body.override_with(body);
        Ok(())
    }

    fn add_call(&mut self, name: &str, body: Body, file: &File) -> Result<()> {
        if is_override(file.name()) && !self.calls.contains_key(name) {
            return Ok(());
        }
        let call = self.calls.entry(name.to_owned()).or_default();
        if let Some(item) = body.get("providers") {
            let passed = passed(item).ok_or_else(|| {
                item.place.error("`providers` must be a map such as { aws = aws.west }. Write it as one.")
            })?;
            // The CLIs take an empty map in an override for no map.
            if !passed.is_empty() {
                call.passed = passed;
            }
        }
        call.body.override_with(body);
        Ok(())
    }

    fn add_resource(&mut self, mut resource: Resource, file: &File) -> Result<()> {
        let address = resource.mode.address(&resource.ty, &resource.name);
        match self.resources.remove(&address) {
            Some(base) => {
                let changes = std::mem::replace(&mut resource.body, base.body);
                resource.body.override_with(changes);
            }
            None if is_override(file.name()) => return Ok(()),
            None => {}
        }
        if let Some(item) = resource.body.get("provider") {
            resource.provider = item.value().and_then(ProviderRef::parse).ok_or_else(|| {
                item.place.error("`provider` must be a reference such as aws.west. Write it as one.")
            })?;
        }
        self.resources.insert(address, resource);
        Ok(())
    }
}

impl Requirement {
    fn new(entry: &Expression, place: Place) -> Self {
        let member = |name: &str| {
            let mut members = entry.as_object()?.iter();
            let found =
                members.find(|(key, _)| ProviderRef::parse_key(key).is_some_and(|key| key.name == name));
            found.map(|(_, value)| value.expr())
        };
        let text = |name| member(name).and_then(Expression::as_str);
        let aliases = member("configuration_aliases").and_then(Expression::as_array).into_iter().flatten();
        Self {
            source: text("source").map(str::to_owned),
            version: text("version").or(entry.as_str()).map(str::to_owned),
            aliases: aliases.filter_map(|each| ProviderRef::parse(each)?.alias).collect(),
            place,
        }
    }
}

/// The `.tf` file that OpenTofu leaves unread for this `.tofu` file.
fn shadowed_by(name: &str) -> Option<String> {
    let native = name.strip_suffix(".tofu").map(|stem| format!("{stem}.tf"));
    native.or_else(|| name.strip_suffix(".tofu.json").map(|stem| format!("{stem}.tf.json")))
}

fn passed(item: &Item) -> Option<Vec<(ProviderRef, ProviderRef)>> {
    let entries = item.value()?.as_object()?.iter();
    entries.map(|(key, value)| ProviderRef::parse_key(key).zip(ProviderRef::parse(value.expr()))).collect()
}

/// Names are copied into references and comments, where anything else would be code.
fn checked<'a>(name: &'a str, place: &Place) -> Result<&'a str> {
    Ident::try_new(name).map(|_| name).map_err(|_| {
        place.error(format!("{name:?} is not a valid name. Use letters, digits, underscores and dashes."))
    })
}
