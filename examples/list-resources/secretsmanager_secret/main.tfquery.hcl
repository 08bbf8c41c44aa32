list "hardened_secretsmanager_secret" "secrets" {
  provider = hardened
}
