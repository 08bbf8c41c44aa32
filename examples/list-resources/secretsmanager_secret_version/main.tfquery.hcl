list "hardened_secretsmanager_secret_version" "versions" {
  provider = hardened

  config {
    secret_id = "orders/database"
  }
}
