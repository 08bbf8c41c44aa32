terraform {
  required_providers {
    hardened = {
      source = "terraform.local/local/hardened"
    }
  }
}

resource "hardened_secretsmanager_secret" "database" {
  name                    = "example/database"
  recovery_window_in_days = 0
}

# Terraform sets the first password. From then on, the value belongs to whatever rotates it.
resource "hardened_secretsmanager_secret_version" "first" {
  secret_id     = hardened_secretsmanager_secret.database.id
  secret_string = "first-password"
}

# Stands for anything that would be replaced if the version were.
resource "terraform_data" "dependent" {
  triggers_replace = [
    hardened_secretsmanager_secret_version.first.arn,
    hardened_secretsmanager_secret_version.first.version_id,
  ]
}

output "version_id" {
  value = hardened_secretsmanager_secret_version.first.version_id
}
