resource "hardened_secretsmanager_secret" "database" {
  name = "orders/database"
}
