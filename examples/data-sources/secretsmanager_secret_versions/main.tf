resource "hardened_secretsmanager_secret" "database" {
  name = "orders/database"
}

resource "hardened_secretsmanager_secret_version" "first" {
  secret_id     = hardened_secretsmanager_secret.database.id
  secret_string = "first-password"
}

data "hardened_secretsmanager_secret_versions" "database" {
  secret_id          = hardened_secretsmanager_secret_version.first.secret_arn
  include_deprecated = true
}

output "labels" {
  value = { for it in data.hardened_secretsmanager_secret_versions.database.versions : it.version_id => it.version_stages }
}
