//! Parses HCL's native syntax with tree-sitter, and keeps the little that adopt needs of the result.
//!
//! A file becomes a list of [`Item`]s, each with its source text, which is what gets copied. Expressions are never
//! evaluated: an [`Expr`] only knows its outer shape, and an argument knows the names that it refers to.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use tree_sitter::{Node, Parser};

use crate::cli::adopt::error::Location;

/// The line, if it is known, and what is wrong there.
pub type ParseError = (Option<usize>, String);

/// The syntax tree is read by recursion, which this keeps within the stack.
const MAX_DEPTH: u32 = 1000;

/// An argument or a block.
#[derive(Clone)]
pub struct Item {
    /// An argument's name, or a block's type.
    pub keyword: String,
    pub labels: Vec<String>,
    /// As the user wrote it.
    pub source: String,
    pub location: Location,
    /// `None` for a block.
    pub value: Option<Expr>,
    /// What an argument refers to, such as `["var", "region"]`, without indexes and splats.
    pub references: Vec<Vec<String>>,
    /// What a block holds.
    pub items: Vec<Item>,
}

impl Item {
    /// The argument or block type that it sets. A `dynamic` block sets the one that it is labelled with.
    pub fn name(&self) -> &str {
        self.labels.first().filter(|_| self.keyword == "dynamic").unwrap_or(&self.keyword)
    }

    pub fn get(&self, name: &str) -> Option<&Self> {
        self.items.iter().find(|item| item.name() == name)
    }

    pub fn blocks<'a>(&'a self, keyword: &'a str) -> impl Iterator<Item = &'a Self> {
        self.items.iter().filter(move |item| item.keyword == keyword && item.value.is_none())
    }

    pub fn as_str(&self) -> Option<&str> {
        self.value.as_ref()?.as_str()
    }

    /// The item itself if it is an argument, or else those in it at any depth.
    pub fn arguments(&self) -> Vec<&Self> {
        match self.value {
            Some(_) => vec![self],
            None => self.items.iter().flat_map(Self::arguments).collect(),
        }
    }
}

#[derive(Clone)]
pub struct Expr {
    pub source: String,
    pub shape: Shape,
}

#[derive(Clone)]
pub enum Shape {
    /// A string without interpolation.
    String(String),
    /// The names along a reference, without its indexes and splats.
    Reference(Vec<String>),
    List(Vec<Expr>),
    Object(Vec<(Expr, Expr)>),
    Other,
}

impl Expr {
    pub fn parse(text: &str) -> Option<Self> {
        let (mut items, problem) = parse(&format!("x = {text}"), &Location::default());
        items.pop().filter(|_| problem.is_none() && items.is_empty())?.value
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.shape {
            Shape::String(text) => Some(text),
            _ => None,
        }
    }

    /// Empty unless it is a list.
    pub fn elements(&self) -> &[Self] {
        match &self.shape {
            Shape::List(elements) => elements,
            _ => &[],
        }
    }
}

/// The items of a file. If there is a problem, they are the top-level blocks that it does not touch.
/// Items have lines only if `start` has one.
pub fn parse(text: &str, start: &Location) -> (Vec<Item>, Option<ParseError>) {
    let (mut parser, text) = (Parser::new(), format!("{text}\n"));
    let language = parser.set_language(&tree_sitter_hcl::LANGUAGE.into());
    let Some(tree) = language.ok().and_then(|()| parser.parse(without_exponents(&text), None)) else {
        return (Vec::new(), Some((None, "the parser did not start".to_owned())));
    };
    let (root, reader) = (tree.root_node(), ItemReader { text: &text, start });
    if let Some(node) = too_deep(root) {
        return (Vec::new(), Some((reader.location(node).line, "it is nested too deeply".to_owned())));
    }
    // The grammar also takes a file that is one object, as in a .tfvars.json file.
    let error = root.has_error().then(|| first_error(root)).or_else(|| child(root, "object"));
    let problem = error.map(|node| {
        let column = node.start_position().column + 1;
        (reader.location(node).line, format!("at column {column}, the syntax is not valid"))
    });
    (reader.top_level(root, problem.is_some()), problem)
}

/// The grammar lacks numbers such as `1e6`, so it gets zeros of the same length. Items are cut from the real text.
fn without_exponents(text: &str) -> String {
    static EXPONENT: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?-u:\b)[0-9]+[eE][-+]?[0-9]+(?-u:\b)").ok());
    let zeros = |found: &Captures| "0".repeat(found[0].len());
    EXPONENT.as_ref().map_or_else(|| text.to_owned(), |it| it.replace_all(text, zeros).into_owned())
}

fn too_deep(root: Node) -> Option<Node> {
    let mut open = vec![(root, 0)];
    while let Some((node, depth)) = open.pop() {
        if depth > MAX_DEPTH {
            return Some(node);
        }
        if node.descendant_count() > (MAX_DEPTH - depth) as usize {
            open.extend(children(node).into_iter().map(|child| (child, depth + 1)));
        }
    }
    None
}

/// Skips the valid blocks at the start of an error node, to point at the real error.
fn first_error(node: Node) -> Node {
    let is_valid = |it: &Node| matches!(it.kind(), "body" | "block" | "comment");
    let all = Vec::from_iter(node.children(&mut node.walk()));
    match all.iter().find(|child| child.has_error()) {
        Some(inner) => first_error(*inner),
        None => all.into_iter().find(|it| !is_valid(it)).unwrap_or(node),
    }
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

fn children_of_kind<'t>(node: Node<'t>, kind: &str) -> Vec<Node<'t>> {
    children(node).into_iter().filter(|child| child.kind() == kind).collect()
}

fn child<'t>(node: Node<'t>, kind: &str) -> Option<Node<'t>> {
    children(node).into_iter().find(|child| child.kind() == kind)
}

#[derive(Clone, Copy)]
struct ItemReader<'a> {
    text: &'a str,
    start: &'a Location,
}

impl<'a> ItemReader<'a> {
    fn source(self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default().trim()
    }

    fn location(self, node: Node) -> Location {
        let line = self.start.line.map(|first| first + node.start_position().row);
        Location { file: self.start.file.clone(), line }
    }

    fn top_level(self, node: Node, is_broken: bool) -> Vec<Item> {
        // After an error, a nested block can look like a top-level one. Only the indentation tells.
        let is_trusted = |it: Node| !is_broken || (!it.has_error() && it.start_position().column == 0);
        let items = |node: Node| match node.kind() {
            "block" | "attribute" if is_trusted(node) => vec![self.item(node)],
            "body" | "ERROR" => self.top_level(node, is_broken),
            _ => Vec::new(),
        };
        children(node).into_iter().flat_map(items).collect()
    }

    fn item(self, node: Node) -> Item {
        let names = children(node).into_iter().filter(|it| matches!(it.kind(), "identifier" | "string_lit"));
        let mut names = names.map(|name| unquoted(self.source(name)));
        let (value, body) = (child(node, "expression"), child(node, "body"));
        Item {
            keyword: names.next().unwrap_or_default(),
            labels: names.collect(),
            source: self.source(node).to_owned(),
            location: self.location(node),
            value: value.map(|value| self.expr(value)),
            references: value.map(|value| self.references(value)).unwrap_or_default(),
            items: body.into_iter().flat_map(children).map(|inner| self.item(inner)).collect(),
        }
    }

    fn expr(self, node: Node) -> Expr {
        Expr { source: self.source(node).to_owned(), shape: self.shape(node) }
    }

    fn shape(self, node: Node) -> Shape {
        let parts = children(node);
        let is_literal = |it: &Node| !matches!(it.kind(), "template_interpolation" | "template_directive");
        let is_step = |it: &Node| matches!(it.kind(), "get_attr" | "index" | "splat");
        match (node.kind(), parts.as_slice()) {
            ("string_lit" | "quoted_template", _) if parts.iter().all(is_literal) => {
                Shape::String(unquoted(self.source(node)))
            }
            ("tuple", _) => Shape::List(
                children_of_kind(node, "expression").into_iter().map(|it| self.expr(it)).collect(),
            ),
            ("object", _) => {
                let field = |member: Node, name| Some(self.expr(member.child_by_field_name(name)?));
                Shape::Object(
                    parts.iter().filter_map(|it| field(*it, "key").zip(field(*it, "val"))).collect(),
                )
            }
            // `null` is also the name of a provider.
            ("expression", [first, steps @ ..])
                if (first.kind() == "variable_expr" || self.source(*first) == "null")
                    && steps.iter().all(is_step) =>
            {
                let mut finder = ReferenceFinder::new(self);
                finder.open = Some(vec![self.source(*first).to_owned()]);
                steps.iter().for_each(|step| finder.visit(*step));
                finder.open.map_or(Shape::Other, Shape::Reference)
            }
            ("expression" | "literal_value" | "template_expr" | "collection_value", [only]) => {
                self.shape(*only)
            }
            _ => Shape::Other,
        }
    }

    fn references(self, node: Node) -> Vec<Vec<String>> {
        let mut finder = ReferenceFinder::new(self);
        finder.visit_separately(node);
        finder.found
    }
}

/// Reads references in the order of the text, since the grammar groups `a == b.c` as `(a == b).c`.
struct ReferenceFinder<'a> {
    reader: ItemReader<'a>,
    /// The reference that the next `.name` continues.
    open: Option<Vec<String>>,
    /// The variables of the enclosing `for` expressions, each with the collection that it stands for, if known.
    variables: Vec<(&'a str, Option<Vec<String>>)>,
    found: Vec<Vec<String>>,
}

impl<'a> ReferenceFinder<'a> {
    fn new(reader: ItemReader<'a>) -> Self {
        Self { reader, open: None, variables: Vec::new(), found: Vec::new() }
    }

    fn close(&mut self) {
        self.found.extend(self.open.take());
    }

    /// Visits `node` without disturbing the open reference.
    fn visit_separately(&mut self, node: Node) {
        let outer = self.open.take();
        node.children(&mut node.walk()).for_each(|child| self.visit(child));
        self.close();
        self.open = outer;
    }

    fn visit(&mut self, node: Node) {
        match node.kind() {
            "comment" => {}
            "variable_expr" => {
                self.close();
                let name = self.reader.source(node);
                let variable = self.variables.iter().rfind(|(its, _)| *its == name);
                self.open =
                    variable.map_or_else(|| Some(vec![name.to_owned()]), |(_, meaning)| meaning.clone());
            }
            "get_attr" => {
                if let (Some(open), Some(name)) = (&mut self.open, child(node, "identifier")) {
                    open.push(self.reader.source(name).to_owned());
                }
            }
            "index" => self.visit_separately(node),
            "splat" | "attr_splat" | "full_splat" => children(node).into_iter().for_each(|it| self.visit(it)),
            "function_call" => {
                self.close();
                self.visit_separately(node);
            }
            "object_elem" => {
                self.close();
                let is_bare = |key: &Node| matches!(children(*key)[..], [it] if it.kind() == "variable_expr");
                let key = node.child_by_field_name("key").filter(|key| !is_bare(key));
                key.into_iter()
                    .chain(node.child_by_field_name("val"))
                    .for_each(|it| self.visit_separately(it));
            }
            "for_tuple_expr" | "for_object_expr" => {
                self.close();
                let outer = self.variables.len();
                self.visit_separately(node);
                self.variables.truncate(outer);
            }
            "for_intro" => self.bind_variables(node),
            _ if node.child_count() == 0 => self.close(),
            _ => node.children(&mut node.walk()).for_each(|child| self.visit(child)),
        }
    }

    fn bind_variables(&mut self, intro: Node) {
        let Some(collection) = child(intro, "expression") else { return };
        self.visit_separately(collection);
        let mut meaning = match self.reader.shape(collection) {
            Shape::Reference(names) if self.found.last() == Some(&names) => Some(names),
            _ => None,
        };
        // The last variable is the element, and the one before it is the key.
        for name in children_of_kind(intro, "identifier").into_iter().rev() {
            self.variables.push((self.reader.source(name), meaning.take()));
        }
    }
}

/// The value of a string without interpolation, or a bare name as it is. HCL's escapes are JSON's, and two more.
fn unquoted(source: &str) -> String {
    let text = serde_json::from_str(source).unwrap_or_else(|_| source.trim_matches('"').to_owned());
    text.replace("$${", "${").replace("%%{", "%{")
}
