resource "hardened_secretsmanager_secret" "database" {
  name = "orders/database"
}

# The password is made once, and is in no plan or state. A rotation job can change it from then on.
resource "hardened_secretsmanager_secret_fields" "connection" {
  secret_id = hardened_secretsmanager_secret.database.id

  settings = {
    host   = "orders.db.example.com"
    port   = 5432
    dbname = "orders"
  }

  generate {
    name    = "password"
    version = 1 # change it to make a new one
  }
}
