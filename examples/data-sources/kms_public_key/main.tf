resource "hardened_kms_key" "signing" {
  customer_master_key_spec = "ECC_NIST_P256"
  key_usage                = "SIGN_VERIFY"
}

data "hardened_kms_public_key" "signing" {
  key_id = hardened_kms_key.signing.id
}

output "pem" {
  value = data.hardened_kms_public_key.signing.public_key_pem
}
