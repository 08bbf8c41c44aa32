# Make the file with:
#   aws kms encrypt --key-id alias/orders --encryption-context app=orders \
#     --plaintext fileb://password.txt --query CiphertextBlob --output text >password.encrypted
ephemeral "hardened_kms_secrets" "orders" {
  secret {
    name    = "password"
    payload = file("${path.module}/password.encrypted")
    context = { app = "orders" }
  }
}

resource "hardened_secretsmanager_secret" "database" {
  name = "orders/database"
}

# The password is in no plan or state file. Raise the number when you commit a new ciphertext.
resource "hardened_secretsmanager_secret_version" "first" {
  secret_id                = hardened_secretsmanager_secret.database.id
  secret_string_wo         = ephemeral.hardened_kms_secrets.orders.plaintext["password"]
  secret_string_wo_version = 1
}
