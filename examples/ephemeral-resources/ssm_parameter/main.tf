resource "hardened_ssm_parameter" "token" {
  name  = "/orders/payments/token"
  type  = "SecureString"
  value = "first-token"
}

ephemeral "hardened_ssm_parameter" "token" {
  arn = hardened_ssm_parameter.token.arn
}

resource "hardened_ssm_parameter" "copy" {
  name             = "/reports/payments/token"
  type             = "SecureString"
  value_wo         = ephemeral.hardened_ssm_parameter.token.value
  value_wo_version = 1
}
