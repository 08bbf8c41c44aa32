//! One page, in the layout that the registries show.

use std::fs;

use terraform_provider_hardened::tfplugin::Function;
use terraform_provider_hardened::tfplugin::schema::Block;

use super::schema;
use crate::rig::repository;

const SERVICES: [(&str, &str); 4] = [
    ("kms_", "KMS"),
    ("secretsmanager_", "Secrets Manager"),
    ("ssm_", "Parameter Store"),
    ("autoscaling_", "Auto Scaling"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Kind {
    /// Under both `docs/` and `examples/`.
    pub folder: &'static str,
    title: &'static str,
    keyword: &'static str,
}

impl Kind {
    pub const RESOURCE: Self = Self { folder: "resources", title: "Resource", keyword: "resource" };
    pub const DATA_SOURCE: Self = Self { folder: "data-sources", title: "Data source", keyword: "data" };
    pub const EPHEMERAL: Self =
        Self { folder: "ephemeral-resources", title: "Ephemeral resource", keyword: "ephemeral" };
    pub const LIST: Self = Self { folder: "list-resources", title: "List resource", keyword: "list" };
    pub const ACTION: Self = Self { folder: "actions", title: "Action", keyword: "action" };
    pub const FUNCTION: Self = Self { folder: "functions", title: "Function", keyword: "provider" };
    pub const ALL: [Self; 6] =
        [Self::RESOURCE, Self::DATA_SOURCE, Self::EPHEMERAL, Self::LIST, Self::ACTION, Self::FUNCTION];
}

pub struct Page {
    pub kind: Kind,
    /// Without the provider's prefix.
    pub name: String,
    title: String,
    summary: String,
    /// The paragraphs before the example, and those after it.
    introduction: Vec<String>,
    reference: Vec<String>,
}

impl Page {
    pub fn of_type(kind: Kind, name: &str, has_twin: bool, block: &Block) -> Self {
        let twin = format!("It is also served as `aws_{name}`, its name in hashicorp/aws.");
        let summary = block.description.split_inclusive(". ").next().unwrap_or_default().trim();
        Self {
            kind,
            name: name.to_owned(),
            title: format!("hardened_{name}"),
            summary: summary.to_owned(),
            introduction: [block.description.clone()].into_iter().chain(has_twin.then_some(twin)).collect(),
            reference: schema::sections(block),
        }
    }

    pub fn with_import(mut self, identity: &Block) -> Self {
        let Some(script) = read(&self.example_folder(), "import.sh") else {
            assert!(self.introduction[0].contains("cannot be imported"), "{} needs an import.sh", self.name);
            return self;
        };
        let lines: Vec<_> = script.lines().filter(|line| !line.starts_with("#!")).collect();
        self.reference.extend(["## Import".to_owned(), fenced("shell", &lines.join("\n"))]);
        self.reference.push("In place of `id`, an `import` block can give an `identity` with:".to_owned());
        self.reference.push(schema::list(&identity.attributes));
        self
    }

    pub fn function(function: &Function) -> Self {
        let Function { name, summary, description, parameters, returns, .. } = function;
        let signature = Vec::from_iter(parameters.iter().map(|it| format!("{} string", it.name))).join(", ");
        let arguments = parameters.iter().map(|it| format!("- `{}` (string): {}", it.name, it.description));
        Self {
            kind: Kind::FUNCTION,
            name: (*name).to_owned(),
            title: (*name).to_owned(),
            summary: (*summary).to_owned(),
            introduction: vec![(*description).to_owned()],
            reference: vec![
                "## Signature".to_owned(),
                fenced("text", &format!("{name}({signature}) {}", schema::type_name(returns))),
                "## Arguments".to_owned(),
                Vec::from_iter(arguments).join("\n"),
            ],
        }
    }

    /// Under `docs/`.
    pub fn path(&self) -> String {
        format!("{}.md", self.example_folder())
    }

    /// How a configuration starts to use it.
    pub fn usage(&self) -> String {
        match self.kind {
            Kind::FUNCTION => format!("{}::hardened::{}(", self.kind.keyword, self.title),
            _ => format!("{} {:?}", self.kind.keyword, self.title),
        }
    }

    pub fn example(&self) -> String {
        example(&self.example_folder())
    }

    pub fn text(&self) -> String {
        let heading = format!("{} ({})", self.title, self.kind.title);
        let service = SERVICES.iter().find(|(prefix, _)| self.name.starts_with(prefix));
        let head = head(&heading, service.map_or("", |(_, service)| service), &self.summary);
        join([&[head][..], &self.introduction, &[self.example()], &self.reference].concat())
    }

    fn example_folder(&self) -> String {
        format!("{}/{}", self.kind.folder, self.name)
    }
}

/// The provider's own page.
pub fn index(block: &Block, pages: &[Page]) -> String {
    let mut parts = vec![head("Provider: hardened", "", &block.description), block.description.clone()];
    parts.push(example("provider"));
    for kind in Kind::ALL {
        let link = |page: &Page| format!("- [`{}`]({}): {}", page.title, page.path(), page.summary);
        let links: Vec<_> = pages.iter().filter(|page| page.kind == kind).map(link).collect();
        parts.extend([format!("## {}s", kind.title), links.join("\n")]);
    }
    parts.extend(schema::sections(block));
    join(parts)
}

fn head(heading: &str, subcategory: &str, summary: &str) -> String {
    format!(
        "---\n# Written by scripts/docs, from the schema and examples/.\n\
         page_title: {heading:?}\nsubcategory: {subcategory:?}\ndescription: {summary:?}\n---\n\n# {heading}"
    )
}

/// The configuration, any query files, and the notes on them.
fn example(folder: &str) -> String {
    let entries = fs::read_dir(repository("examples").join(folder)).into_iter().flatten();
    let mut queries: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    queries.retain(|name| name.ends_with(".tfquery.hcl"));
    queries.sort();
    let mut parts = vec!["## Example".to_owned()];
    parts.extend(read(folder, "main.tf").map(|text| fenced("terraform", &text)));
    for name in queries {
        parts.push(format!("In `{name}`, for `terraform query`:"));
        parts.extend(read(folder, &name).map(|text| fenced("terraform", &text)));
    }
    parts.extend(read(folder, "notes.md"));
    join(parts)
}

fn read(folder: &str, file: &str) -> Option<String> {
    fs::read_to_string(repository("examples").join(folder).join(file)).ok()
}

fn fenced(language: &str, code: &str) -> String {
    format!("```{language}\n{}\n```", code.trim())
}

fn join(parts: Vec<String>) -> String {
    Vec::from_iter(parts.iter().map(|part| part.trim()).filter(|part| !part.is_empty())).join("\n\n") + "\n"
}
