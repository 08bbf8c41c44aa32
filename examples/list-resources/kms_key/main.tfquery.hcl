list "hardened_kms_key" "keys" {
  provider = hardened
}
