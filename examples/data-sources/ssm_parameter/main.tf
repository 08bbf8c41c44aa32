resource "hardened_ssm_parameter" "host" {
  name           = "/orders/database/host"
  type           = "String"
  insecure_value = "orders.example.com"
}

data "hardened_ssm_parameter" "host" {
  name = hardened_ssm_parameter.host.arn
}

output "host" {
  value = data.hardened_ssm_parameter.host.insecure_value
}
