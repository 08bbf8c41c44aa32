resource "hardened_secretsmanager_secret" "database" {
  name = "orders/database"
}

# A rotation job can add and change "password" beside these.
resource "hardened_secretsmanager_secret_fields" "connection" {
  secret_id = hardened_secretsmanager_secret.database.id

  settings = {
    host   = "orders.db.example.com"
    port   = 5432
    dbname = "orders"
  }
}
