resource "hardened_kms_key" "orders" {}

data "hardened_kms_ciphertext" "token" {
  key_id    = hardened_kms_key.orders.id
  plaintext = "first-token"
  context   = { app = "orders" }
}
