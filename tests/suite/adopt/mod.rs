//! The `adopt` command. Most tests look at the files that it writes; the rest run the real CLIs.

mod dialects;
mod estate;
mod files;
mod guard;
mod guide;
mod hashicorp_aws;
mod project;
mod providers;
mod recursive;
mod safeguards;
mod scope;
mod selection;
mod syntax;
mod terragrunt;
mod test_files;
mod vendor;
