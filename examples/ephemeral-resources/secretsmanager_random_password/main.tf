ephemeral "hardened_secretsmanager_random_password" "database" {
  password_length     = 40
  exclude_punctuation = true
}

resource "hardened_secretsmanager_secret" "database" {
  name = "orders/database"
}

# It is new in every run, so give it to one resource only. For a secret's own value, a generate block is shorter.
resource "hardened_secretsmanager_secret_version" "first" {
  secret_id                = hardened_secretsmanager_secret.database.id
  secret_string_wo         = ephemeral.hardened_secretsmanager_random_password.database.random_password
  secret_string_wo_version = 1
}
