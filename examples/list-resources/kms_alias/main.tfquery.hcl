list "hardened_kms_alias" "aliases" {
  provider = hardened
}
