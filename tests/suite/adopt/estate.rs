//! A sample configuration. Its git modules are nested, aliased, counted, in JSON, saved on Windows, or have a provider
//! block.

use super::project::Project;

pub const REQUIRES_AWS: &str = r#"terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}
"#;

const VAULT: &str = r#"resource "aws_kms_key" "unseal" {
  multi_region = true
  description  = <<-TEXT
    Unseals Vault
  TEXT
}

terraform {
  required_providers {
    aws = {
      source                = "hashicorp/aws"
      configuration_aliases = [aws.replica]
    }
  }
}

resource "aws_kms_replica_key" "unseal" {
  provider        = aws.replica
  primary_key_arn = aws_kms_key.unseal.arn
}
"#;

const VAULT_SECRET: &str = r#"{
  "//": "A token that a job rotates.",
  "resource": {
    "aws_secretsmanager_secret": {"token": {"name": "token", "kms_key_id": "${aws_kms_key.unseal.arn}"}},
    "aws_secretsmanager_secret_version": {
      "token": {"secret_id": "${aws_secretsmanager_secret.token.id}", "secret_string": "seed"}
    }
  }
}"#;

const VAULT_ALIAS: &str = r#"resource "aws_kms_alias" "unseal" {
  name          = "alias/unseal"
  target_key_id = aws_kms_key.unseal.id
}
"#;

const CLUSTER: &str = r#"terraform {
  required_providers {
    aws = {
      source                = "hashicorp/aws"
      configuration_aliases = [aws.other]
    }
  }
}

module "vault" {
  source    = "VAULT"
  count     = 1
  providers = { aws = aws, aws.replica = aws.other }
}

module "logs" {
  source = "./modules/logs"
}
"#;

const LEGACY: &str = r#"variable "region" {}

provider "aws" {
  region = var.region
}

resource "aws_kms_key" "old" {}

data "aws_kms_key" "old" {
  key_id = aws_kms_key.old.id
}
"#;

const ROOT: &str = r#"provider "aws" {
  default_tags {
    tags = { team = local.team }
  }
}

locals {
  team = "platform"
}

module "platform" {
  source    = "./platform"
  for_each  = toset(["prod"])
  providers = { aws = aws.west, aws.home = aws }
}

module "legacy" {
  source = "LEGACY"
  region = "eu-west-1"
}

resource "aws_kms_key" "root" {
}
"#;

const ROOT_JSON: &str = r#"{"provider": {"aws": [{
  "alias": "west",
  "region": "us-${lower(\"WEST\")}-2",
  "default_tags": {"tags": {"side": "${local.team}-west"}}
}]}}"#;

const PLATFORM: &str = r#"terraform {
  required_providers {
    aws = {
      source                = "hashicorp/aws"
      configuration_aliases = [aws.home]
    }
  }
}

module "cluster" {
  source    = "CLUSTER"
  providers = { aws = aws, aws.other = aws.home }
}
"#;

pub const IN_VAULT: &str = "module.platform[\"prod\"].module.cluster.module.vault[0]";

pub fn write(project: &Project) {
    let as_on_windows = format!("\u{feff}{}", VAULT.replace('\n', "\r\n"));
    let vault =
        project.publish("vault", "v1", &[("main.tf", &as_on_windows), ("secret.tf.json", VAULT_SECRET)]);
    let logs = format!("{REQUIRES_AWS}\nresource \"aws_kms_key\" \"logs\" {{}}\n");
    let cluster = [("main.tf", &*CLUSTER.replace("VAULT", &vault)), ("modules/logs/main.tf", &logs)];
    let cluster = project.publish("cluster", "v1", &cluster);
    let legacy = project.publish("legacy", "v1", &[("main.tf", LEGACY)]);
    project.config(&ROOT.replace("LEGACY", &legacy));
    project.write("versions.tf", REQUIRES_AWS);
    project.write("west.tf.json", ROOT_JSON);
    project.write("platform/main.tf", &PLATFORM.replace("CLUSTER", &cluster));
}

/// Moves to a release of the cluster whose vault has one more resource.
pub fn upgrade(project: &Project) {
    let vault = project.publish("vault", "v2", &[("alias.tf", VAULT_ALIAS)]);
    project.publish("cluster", "v2", &[("main.tf", &CLUSTER.replace("VAULT", &vault))]);
    project.edit("platform/main.tf", "ref=v1", "ref=v2");
}
