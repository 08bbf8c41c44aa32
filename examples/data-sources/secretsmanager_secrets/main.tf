data "hardened_secretsmanager_secrets" "orders" {
  tags = { team = "payments" }

  filter {
    name   = "name"
    values = ["orders/"]
  }
}

output "names" {
  value = data.hardened_secretsmanager_secrets.orders.names
}
