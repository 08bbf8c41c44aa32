resource "hardened_secretsmanager_secret" "database" {
  name = "orders/database"
}

resource "hardened_secretsmanager_secret_version" "first" {
  secret_id     = hardened_secretsmanager_secret.database.id
  secret_string = "first-password"
}

resource "hardened_secretsmanager_secret_rotation" "monthly" {
  secret_id           = hardened_secretsmanager_secret_version.first.secret_arn
  rotation_lambda_arn = "arn:aws:lambda:us-east-1:111122223333:function:rotate-database"

  rotation_rules {
    schedule_expression = "rate(30 days)"
  }
}
