locals {
  # Two lists that overlap give a policy with a duplicate.
  readers = ["arn:aws:iam::111122223333:role/app", "arn:aws:iam::111122223333:role/backup"]
  writers = ["arn:aws:iam::111122223333:role/app"]
}

output "policy" {
  value = provider::hardened::normalize_policy(jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { AWS = concat(local.readers, local.writers) }
      Action    = "kms:Decrypt"
      Resource  = "*"
    }]
  }))
}
