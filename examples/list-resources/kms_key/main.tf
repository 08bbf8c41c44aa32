resource "hardened_kms_key" "orders" {}
