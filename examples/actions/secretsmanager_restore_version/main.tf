resource "hardened_secretsmanager_secret" "db" {
  name = "app/db"
}

resource "hardened_secretsmanager_secret_version" "first" {
  secret_id     = hardened_secretsmanager_secret.db.id
  secret_string = "change-me"
}

# terraform apply -invoke=action.hardened_secretsmanager_restore_version.first
action "hardened_secretsmanager_restore_version" "first" {
  config {
    secret_id  = hardened_secretsmanager_secret.db.id
    version_id = hardened_secretsmanager_secret_version.first.version_id
  }
}
