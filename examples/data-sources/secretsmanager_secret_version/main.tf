resource "hardened_secretsmanager_secret" "database" {
  name = "orders/database"
}

resource "hardened_secretsmanager_secret_version" "first" {
  secret_id     = hardened_secretsmanager_secret.database.id
  secret_string = "first-password"
}

data "hardened_secretsmanager_secret_version" "live" {
  secret_id = hardened_secretsmanager_secret_version.first.secret_arn
}

output "password" {
  value     = data.hardened_secretsmanager_secret_version.live.secret_string
  sensitive = true
}
