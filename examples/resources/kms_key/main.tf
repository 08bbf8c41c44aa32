resource "hardened_kms_key" "orders" {
  description         = "Encrypts the orders database"
  enable_key_rotation = true
  restore_if_deleted  = true
  tags                = { team = "payments" }

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Sid       = "Admin"
      Effect    = "Allow"
      Principal = { AWS = ["111122223333", "arn:aws:iam::111122223333:role/deploy"] }
      Action    = "kms:*"
      Resource  = "*"
    }]
  })
}
