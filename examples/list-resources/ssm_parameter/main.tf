resource "hardened_ssm_parameter" "host" {
  name           = "/orders/database/host"
  type           = "String"
  insecure_value = "orders.example.com"
}
