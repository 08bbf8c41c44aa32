//! Reading a module's folder as Terraform or OpenTofu would, as far as a switch of provider depends on it.

mod body;
mod file;
mod json;
mod module;
mod references;

pub use body::Item;
pub use file::{File, file_names, read_text};
pub use module::{Call, Module, ProviderBlock, Resource};
pub use references::{Alias, ProviderRef, address, first_variable};
