resource "hardened_ssm_parameter" "host" {
  name           = "/orders/database/host"
  type           = "String"
  insecure_value = "orders.example.com"
}

# Once someone else has written the real token, it stays live.
resource "hardened_ssm_parameter" "token" {
  name  = "/orders/payments/token"
  type  = "SecureString"
  value = "set-by-the-payments-team"
}
