resource "hardened_secretsmanager_secret" "database" {
  name = "orders/database"
}

resource "hardened_secretsmanager_secret_policy" "database" {
  secret_arn          = hardened_secretsmanager_secret.database.arn
  block_public_policy = true

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Sid       = "App"
      Effect    = "Allow"
      Principal = { AWS = "arn:aws:iam::111122223333:role/app" }
      Action    = "secretsmanager:GetSecretValue"
      Resource  = "*"
    }]
  })
}
