resource "hardened_secretsmanager_secret" "database" {
  name               = "orders/database"
  description        = "Credentials of the orders database"
  restore_if_deleted = true
  tags               = { team = "payments" }

  replica {
    region = "eu-west-1"
  }
}
