list "hardened_ssm_parameter" "all" {
  provider = hardened
}
