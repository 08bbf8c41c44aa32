resource "hardened_ssm_parameter" "host" {
  name           = "/orders/database/host"
  type           = "String"
  insecure_value = "orders.example.com"
}

data "hardened_ssm_parameters_by_path" "orders" {
  path       = "/orders"
  recursive  = true
  depends_on = [hardened_ssm_parameter.host]
}

output "settings" {
  value     = zipmap(data.hardened_ssm_parameters_by_path.orders.names, data.hardened_ssm_parameters_by_path.orders.values)
  sensitive = true
}
