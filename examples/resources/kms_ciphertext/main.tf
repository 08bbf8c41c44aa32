resource "hardened_kms_key" "orders" {}

ephemeral "hardened_secretsmanager_random_password" "token" {}

# The state holds the ciphertext alone.
resource "hardened_kms_ciphertext" "token" {
  key_id               = hardened_kms_key.orders.id
  plaintext_wo         = ephemeral.hardened_secretsmanager_random_password.token.random_password
  plaintext_wo_version = 1
  context              = { app = "orders" }
}

output "token" {
  value = hardened_kms_ciphertext.token.ciphertext_blob
}
