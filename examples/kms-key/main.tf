terraform {
  required_providers {
    hardened = {
      source = "terraform.local/local/hardened"
    }
  }
}

variable "account_id" {
  description = "The account that your credentials are for."
  type        = string
  default     = "111122223333"
}

variable "user_name" {
  description = "An IAM user of that account."
  type        = string
  default     = "vault"
}

# The policy names root twice, as happens when a list of administrators includes the caller.
# KMS stores it once.
resource "hardened_kms_key" "unseal" {
  description             = "Unseals Vault"
  enable_key_rotation     = true
  deletion_window_in_days = 7

  policy = <<-POLICY
    {
      "Version": "2012-10-17",

      "Statement": [
        {
          "Sid": "Admin",
          "Effect": "Allow",
          "Principal": {
            "AWS": [
              "arn:aws:iam::${var.account_id}:user/${var.user_name}",
              "arn:aws:iam::${var.account_id}:root",
              "arn:aws:iam::${var.account_id}:root"
            ]
          },
          "Action": "kms:*",
          "Resource": "*"
        }
      ]
    }
  POLICY
}

output "key_arn" {
  value = hardened_kms_key.unseal.arn
}
