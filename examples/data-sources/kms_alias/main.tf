resource "hardened_kms_key" "orders" {}

resource "hardened_kms_alias" "orders" {
  name          = "alias/orders"
  target_key_id = hardened_kms_key.orders.id
}

data "hardened_kms_alias" "orders" {
  name = hardened_kms_alias.orders.name
}

output "key_arn" {
  value = data.hardened_kms_alias.orders.target_key_arn
}
