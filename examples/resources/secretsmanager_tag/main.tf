resource "hardened_secretsmanager_secret" "database" {
  name = "orders/database"

  # Or this resource would remove the tag again.
  lifecycle {
    ignore_changes = [tags]
  }
}

resource "hardened_secretsmanager_tag" "cost_centre" {
  secret_id = hardened_secretsmanager_secret.database.id
  key       = "cost-centre"
  value     = "payments"
}
