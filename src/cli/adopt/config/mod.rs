//! Reads a module's folder as Terraform or OpenTofu would, as far as a switch of provider depends on it.
//!
//! [`file`] lists and decodes the files, and [`json`] rewrites JSON ones in native syntax. [`syntax`] parses that
//! into items. [`module`] merges the items of all files, with the help of [`references`].

mod file;
mod json;
mod module;
mod references;
mod syntax;

pub use file::{File, file_names, has_configuration, is_override, read_text};
pub use module::{Call, Module, ProviderBlock, Resource};
pub use references::{Alias, ProviderRef, address, provider_map};
pub use syntax::Item;
