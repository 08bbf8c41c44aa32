//! Reads a module's folder as Terraform or OpenTofu would, as far as a switch of provider depends on it.
//!
//! [`module`] lists and decodes the files. [`json`] rewrites JSON ones in native syntax, and [`syntax`] parses that
//! into items. [`module`] then merges the items of all files, and uses [`references`] to find what they refer to.

mod json;
mod module;
mod references;
mod syntax;

pub use module::{
    Call, File, Module, ProviderBlock, Resource, file_names, has_configuration, is_override, read_text,
};
pub use references::{Alias, ProviderRef, address, provider_map};
pub use syntax::Item;
