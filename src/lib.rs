//! A Terraform and OpenTofu provider for the AWS resources where a wrong move costs data.
