resource "hardened_kms_key" "orders" {
  description = "Encrypts orders"
}

# terraform apply -invoke=action.hardened_kms_rotate_key.orders
action "hardened_kms_rotate_key" "orders" {
  config {
    key_id               = hardened_kms_key.orders.arn
    unless_rotated_since = plantimestamp()
  }
}
