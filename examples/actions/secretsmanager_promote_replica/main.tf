resource "hardened_secretsmanager_secret" "db" {
  name = "app/db"

  replica {
    region = "eu-west-1"
  }
}

# terraform apply -invoke=action.hardened_secretsmanager_promote_replica.db
action "hardened_secretsmanager_promote_replica" "db" {
  config {
    # Not a reference: Terraform would refresh the secret, in the region that is down.
    secret_id = "app/db"
    region    = "eu-west-1"
  }
}
