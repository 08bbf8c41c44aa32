terraform {
  required_providers {
    hardened = {
      source = "terraform.local/local/hardened"
    }
  }
}

provider "hardened" {
  region = "eu-west-1"

  default_tags {
    tags = {
      Team = "payments"
    }
  }
}

resource "hardened_kms_key" "orders" {
  description = "Encrypts the orders database"
}
