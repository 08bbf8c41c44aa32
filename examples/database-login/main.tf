terraform {
  required_providers {
    hardened = {
      source = "terraform.local/local/hardened"
    }
  }
}

resource "hardened_secretsmanager_secret" "login" {
  name                    = "example/login"
  recovery_window_in_days = 0
}

# The password is made once, at apply, and is in no plan or state.
resource "hardened_secretsmanager_secret_fields" "login" {
  secret_id = hardened_secretsmanager_secret.login.id
  settings  = { host = "orders.example.com", username = "orders" }

  generate {
    name    = "password"
    version = 1 # change it to make a new one
  }
}

# current_version_id is unknown while a write is planned, so this reads after it. It follows each rotation.
ephemeral "hardened_secretsmanager_secret_version" "login" {
  secret_id  = hardened_secretsmanager_secret_fields.login.id
  version_id = hardened_secretsmanager_secret_fields.login.current_version_id
}

# Stands for the database. An aws_db_instance takes these two values as password_wo and password_wo_version.
resource "hardened_secretsmanager_secret_version" "database" {
  secret_id                = hardened_secretsmanager_secret.database.id
  secret_string_wo         = jsondecode(ephemeral.hardened_secretsmanager_secret_version.login.secret_string).password
  secret_string_wo_version = hardened_secretsmanager_secret_fields.login.generation
}

resource "hardened_secretsmanager_secret" "database" {
  name                    = "example/stand-in-database"
  recovery_window_in_days = 0
}
