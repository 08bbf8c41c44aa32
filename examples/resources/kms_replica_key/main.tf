resource "hardened_kms_key" "primary" {
  multi_region = true
}

resource "hardened_kms_replica_key" "ireland" {
  region          = "eu-west-1"
  primary_key_arn = hardened_kms_key.primary.arn
  description     = "Decrypts backups in Ireland"
}
