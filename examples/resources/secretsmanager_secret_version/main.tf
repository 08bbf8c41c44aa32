resource "hardened_secretsmanager_secret" "database" {
  name = "orders/database"
}

resource "hardened_secretsmanager_secret_version" "first" {
  secret_id = hardened_secretsmanager_secret.database.id

  # A random value that is in no plan or state. For one of your own, use secret_string or secret_string_wo.
  generate {}
}
