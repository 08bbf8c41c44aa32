# Make the file with:
#   aws kms encrypt --key-id alias/orders --encryption-context app=orders \
#     --plaintext fileb://password.txt --query CiphertextBlob --output text >password.encrypted
data "hardened_kms_secrets" "orders" {
  secret {
    name    = "password"
    payload = file("${path.module}/password.encrypted")
    context = { app = "orders" }
  }
}

output "password" {
  value     = data.hardened_kms_secrets.orders.plaintext["password"]
  sensitive = true
}
