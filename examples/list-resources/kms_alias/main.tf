resource "hardened_kms_key" "orders" {}

resource "hardened_kms_alias" "orders" {
  name          = "alias/orders"
  target_key_id = hardened_kms_key.orders.id
}
