resource "hardened_secretsmanager_secret" "db" {
  name = "app/db"
}

resource "hardened_secretsmanager_secret_rotation" "db" {
  secret_id           = hardened_secretsmanager_secret.db.id
  rotation_lambda_arn = "arn:aws:lambda:us-east-1:111122223333:function:rotate-db"
  rotate_immediately  = false

  rotation_rules {
    automatically_after_days = 30
  }
}

# terraform apply -invoke=action.hardened_secretsmanager_rotate_secret.db
action "hardened_secretsmanager_rotate_secret" "db" {
  config {
    secret_id = hardened_secretsmanager_secret.db.id
  }
}
