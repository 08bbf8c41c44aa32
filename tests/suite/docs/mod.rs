//! The reference pages in `docs/`, which are generated from the schemas and from `examples/`.

mod page;
mod schema;

use std::collections::BTreeMap;
use std::{env, fs};

use terraform_provider_hardened::aws::{Config, Host};
use terraform_provider_hardened::provider;
use terraform_provider_hardened::tfplugin::Model;

use self::page::{Kind, Page};
use crate::examples::examples_in;
use crate::rig::repository;

/// Every page but the index.
fn pages() -> Vec<Page> {
    let catalog = provider::plugin(Host::default()).catalog;
    let mut pages = Vec::from_iter(catalog.functions.values().map(Page::function));
    pages.extend(each(&catalog.resources, |name, twin, ty| {
        Page::of_type(Kind::RESOURCE, name, twin, ty.block()).with_import(ty.identity_block())
    }));
    for (kind, types) in [(Kind::DATA_SOURCE, &catalog.data_sources), (Kind::EPHEMERAL, &catalog.ephemerals)]
    {
        pages.extend(each(types, |name, twin, ty| Page::of_type(kind, name, twin, ty.block())));
    }
    pages.extend(each(&catalog.lists, |name, twin, ty| {
        Page::of_type(Kind::LIST, name, twin, ty.query_block())
    }));
    pages
        .extend(each(&catalog.actions, |name, twin, ty| Page::of_type(Kind::ACTION, name, twin, ty.block())));
    pages
}

/// Gives `page` each name without its prefix, and whether the type is served as `aws_*` too.
fn each<T>(types: &BTreeMap<String, T>, page: impl Fn(&str, bool, &T) -> Page) -> Vec<Page> {
    let ours = types.iter().filter_map(|(name, ty)| Some((name.strip_prefix("hardened_")?, ty)));
    ours.map(|(name, ty)| page(name, types.contains_key(&format!("aws_{name}")), ty)).collect()
}

#[test]
fn the_pages_are_current() {
    let (docs, pages) = (repository("docs"), pages());
    let mut wanted = BTreeMap::from([(docs.join("index.md"), Some(page::index(Config::block(), &pages)))]);
    wanted.extend(pages.iter().map(|page| (docs.join(page.path()), Some(page.text()))));
    for left_over in Kind::ALL.iter().flat_map(|kind| fs::read_dir(docs.join(kind.folder))).flatten() {
        wanted.entry(left_over.unwrap().path()).or_insert(None);
    }
    wanted.retain(|path, text| fs::read_to_string(path).ok() != *text);

    let stale: Vec<_> = wanted.keys().map(|path| path.strip_prefix(&docs).unwrap()).collect();
    let may_rewrite = env::var_os("REWRITE_DOCS").is_some();
    assert!(stale.is_empty() || may_rewrite, "Run `scripts/docs`. Stale, missing or left over: {stale:#?}");
    for (path, text) in &wanted {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        text.as_ref().map_or_else(|| fs::remove_file(path), |text| fs::write(path, text)).unwrap();
    }
}

#[test]
fn every_type_has_an_example_and_every_example_a_type() {
    let pages = pages();
    for kind in Kind::ALL {
        let types: Vec<_> = pages.iter().filter(|page| page.kind == kind).map(|page| &*page.name).collect();
        let folder = kind.folder;
        assert_eq!(
            examples_in(folder),
            types,
            "each type (right) needs examples/{folder}/<name>/main.tf (left)"
        );
    }
}

#[test]
fn every_example_shows_its_type() {
    for page in pages() {
        assert!(
            page.example().contains(&page.usage()),
            "the example for {} lacks {}",
            page.path(),
            page.usage()
        );
    }
}
