resource "hardened_secretsmanager_secret" "database" {
  name = "orders/database"
}

resource "hardened_secretsmanager_secret_version" "first" {
  secret_id     = hardened_secretsmanager_secret.database.id
  secret_string = "first-password"
}
