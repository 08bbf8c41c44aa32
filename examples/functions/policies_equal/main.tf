locals {
  written = jsonencode({
    Version   = "2012-10-17"
    Statement = { Effect = "Allow", Principal = { AWS = "111122223333" }, Action = ["kms:*"], Resource = "*" }
  })
  stored = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Principal = { AWS = "arn:aws:iam::111122223333:root" }, Action = "kms:*", Resource = "*" }]
  })
}

# true
output "same" {
  value = provider::hardened::policies_equal(local.written, local.stored)
}
