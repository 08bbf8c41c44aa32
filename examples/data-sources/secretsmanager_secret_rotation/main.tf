resource "hardened_secretsmanager_secret" "database" {
  name = "orders/database"
}

data "hardened_secretsmanager_secret_rotation" "database" {
  secret_id = hardened_secretsmanager_secret.database.id
}

output "is_rotated" {
  value = data.hardened_secretsmanager_secret_rotation.database.rotation_enabled
}
