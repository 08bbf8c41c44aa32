list "hardened_secretsmanager_secret_policy" "policies" {
  provider = hardened
}
