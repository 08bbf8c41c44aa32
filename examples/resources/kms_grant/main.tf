resource "hardened_kms_key" "orders" {}

resource "hardened_kms_grant" "app" {
  name              = "app"
  key_id            = hardened_kms_key.orders.id
  grantee_principal = "arn:aws:iam::111122223333:role/app"
  operations        = ["Encrypt", "Decrypt"]

  constraints {
    encryption_context_equals = { table = "orders" }
  }
}
