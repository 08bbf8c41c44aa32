resource "hardened_secretsmanager_secret" "database" {
  name = "orders/database"
}

resource "hardened_secretsmanager_secret_version" "first" {
  secret_id     = hardened_secretsmanager_secret.database.id
  secret_string = "first-password"
}

ephemeral "hardened_secretsmanager_secret_version" "live" {
  secret_id = hardened_secretsmanager_secret_version.first.secret_arn
}

resource "hardened_secretsmanager_secret" "copy" {
  name = "reports/database"
}

resource "hardened_secretsmanager_secret_version" "copy" {
  secret_id                = hardened_secretsmanager_secret.copy.id
  secret_string_wo         = ephemeral.hardened_secretsmanager_secret_version.live.secret_string
  secret_string_wo_version = 1
}
