resource "hardened_secretsmanager_secret" "database" {
  name = "orders/database"
}

data "hardened_secretsmanager_secret" "database" {
  name = hardened_secretsmanager_secret.database.name
}

output "secret_arn" {
  value = data.hardened_secretsmanager_secret.database.arn
}
