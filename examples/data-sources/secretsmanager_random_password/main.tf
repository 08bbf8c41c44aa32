data "hardened_secretsmanager_random_password" "database" {
  password_length = 40
}

resource "hardened_secretsmanager_secret" "database" {
  name = "orders/database"
}

resource "hardened_secretsmanager_secret_version" "first" {
  secret_id     = hardened_secretsmanager_secret.database.id
  secret_string = data.hardened_secretsmanager_random_password.database.random_password

  # Every plan reads another password.
  lifecycle {
    ignore_changes = [secret_string]
  }
}
