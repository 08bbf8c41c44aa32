//! What expressions refer to: provider configurations, resources and their attributes.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use hcl_edit::Span;
use hcl_edit::expr::{Expression, ForExpr, ObjectKey, TraversalOperator};
use hcl_edit::parser::parse_expr;
use hcl_edit::structure::{Attribute, Block, Structure};
use hcl_edit::visit::{self, Visit};

use crate::cli::adopt::served::Mode;

/// `None` is a provider's default configuration.
pub type Alias = Option<String>;

/// Such as `aws`, `aws.west` or, in OpenTofu, `aws.by_region[each.key]`.
#[derive(Clone, Debug)]
pub struct ProviderRef {
    pub name: String,
    pub alias: Alias,
    pub key: Option<String>,
}

impl ProviderRef {
    pub fn new(name: &str, alias: &Alias) -> Self {
        Self { name: name.to_owned(), alias: alias.clone(), key: None }
    }

    /// JSON and old modules have it in quotes.
    pub fn parse(expression: &Expression) -> Option<Self> {
        let (root, operators) = match expression {
            Expression::String(text) => return Self::parse(&parse_expr(text).ok()?),
            Expression::Traversal(traversal) => (&traversal.expr, traversal.operators.as_slice()),
            other => (other, [].as_slice()),
        };
        let (mut alias, mut key) = (None, None);
        for (position, operator) in operators.iter().enumerate() {
            match (position, operator.value()) {
                (0, TraversalOperator::GetAttr(name)) => alias = Some(name.as_str().to_owned()),
                (1, TraversalOperator::Index(index)) => key = Some(index.to_string()),
                _ => return None,
            }
        }
        Some(Self { name: root.as_variable()?.as_str().to_owned(), alias, key })
    }

    pub fn parse_key(key: &ObjectKey) -> Option<Self> {
        match key {
            ObjectKey::Ident(name) => Some(Self::new(name.as_str(), &None)),
            ObjectKey::Expression(expression) => Self::parse(expression),
        }
    }

    /// The same configuration of another provider.
    pub fn renamed(&self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self.clone() }
    }
}

impl fmt::Display for ProviderRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))?;
        self.key.iter().try_for_each(|key| write!(f, "[{key}]"))
    }
}

/// The names along a traversal, without its indexes and splats.
fn names(expression: &Expression) -> Option<Vec<&str>> {
    match expression {
        Expression::Variable(name) => Some(vec![name.as_str()]),
        Expression::Traversal(traversal) => {
            let mut names = names(&traversal.expr)?;
            names.extend(traversal.operators.iter().filter_map(|operator| match operator.value() {
                TraversalOperator::GetAttr(name) => Some(name.as_str()),
                _ => None,
            }));
            Some(names)
        }
        _ => None,
    }
}

/// The address of a module or resource in the configuration: one without instance keys.
pub fn address(expression: &Expression) -> Option<String> {
    match expression {
        Expression::String(text) => address(&parse_expr(text).ok()?),
        other => names(other).map(|names| names.join(".")),
    }
}

/// The first name in `structure` that only its own module can resolve.
pub fn first_variable(structure: &Structure) -> Option<String> {
    struct Finder(Option<String>);
    impl Visit for Finder {
        fn visit_expr(&mut self, node: &Expression) {
            match names(node) {
                Some(names) => _ = self.0.get_or_insert(names.join(".")),
                None => visit::visit_expr(self, node),
            }
        }
    }
    let mut finder = Finder(None);
    finder.visit_structure(structure);
    finder.0
}

/// An attribute that an expression reads from a resource.
pub struct Read {
    pub resource: String,
    pub attribute: String,
    pub span: Option<Range<usize>>,
}

/// Follows `self`, `each.value`, `ignore_changes` and the variables of `for`, but not locals or outputs.
pub fn reads(block: &Block) -> Vec<Read> {
    let mut finder = Reads::default();
    if let (Some(mode), [ty, name]) = (Mode::of_keyword(block.ident.as_str()), block.labels.as_slice()) {
        let own = mode.address(ty.as_str(), name.as_str());
        let lifecycles = block.body.get_blocks("lifecycle");
        for ignored in lifecycles.filter_map(|lifecycle| lifecycle.body.get_attribute("ignore_changes")) {
            for path in ignored.value.as_array().into_iter().flatten().filter_map(address) {
                let attribute = path.split('.').next().unwrap_or_default().to_owned();
                finder.found.push(Read { resource: own.clone(), attribute, span: ignored.span() });
            }
        }
        finder.stand_ins.insert("self".to_owned(), own);
    }
    if let Some(resource) = block.body.get_attribute("for_each").and_then(|it| whole_resource(&it.value)) {
        finder.stand_ins.insert("each.value".to_owned(), resource);
    }
    finder.visit_body(&block.body);
    finder.found
}

/// How many of `names` it takes to name a resource.
fn address_length(names: &[&str]) -> usize {
    if matches!(names.first(), Some(&("data" | "ephemeral"))) { 3 } else { 2 }
}

fn whole_resource(expression: &Expression) -> Option<String> {
    names(expression).filter(|names| names.len() == address_length(names)).map(|names| names.join("."))
}

#[derive(Default)]
struct Reads {
    /// The names that stand for an instance of a resource here.
    stand_ins: BTreeMap<String, String>,
    span: Option<Range<usize>>,
    found: Vec<Read>,
}

impl Reads {
    fn read(&self, names: &[&str]) -> Option<Read> {
        let standing_in =
            |length| Some((self.stand_ins.get(&names.get(..length)?.join("."))?.clone(), length));
        let named = |length| Some((names.get(..length)?.join("."), length));
        let (resource, length) =
            standing_in(1).or_else(|| standing_in(2)).or_else(|| named(address_length(names)))?;
        Some(Read { resource, attribute: (*names.get(length)?).to_owned(), span: self.span.clone() })
    }
}

impl Visit for Reads {
    fn visit_attr(&mut self, node: &Attribute) {
        self.span = node.span();
        visit::visit_attr(self, node);
    }

    fn visit_expr(&mut self, node: &Expression) {
        self.found.extend(names(node).and_then(|names| self.read(&names)));
        visit::visit_expr(self, node);
    }

    fn visit_for_expr(&mut self, node: &ForExpr) {
        let (outer, variable) = (self.stand_ins.clone(), node.intro.value_var.as_str());
        match whole_resource(&node.intro.collection_expr) {
            Some(resource) => self.stand_ins.insert(variable.to_owned(), resource),
            None => self.stand_ins.remove(variable),
        };
        visit::visit_for_expr(self, node);
        self.stand_ins = outer;
    }
}
