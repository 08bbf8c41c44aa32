data "hardened_kms_keys" "orders" {
  alias_prefix = "alias/orders"
  key_states   = ["Enabled"]
}

# A run that was killed may have left a key in no state.
data "hardened_kms_keys" "unfinished" {
  unfinished = true
}

output "keys_to_look_at" {
  value = { for key in data.hardened_kms_keys.unfinished.keys : key.arn => key.creation_date }
}
