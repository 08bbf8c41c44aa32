variable "key_material" {
  description = "32 random bytes, in base64. Keep a copy of every generation."
  type        = string
  ephemeral   = true
}

variable "generation" {
  description = "Raise it with new material, to rotate."
  type        = number
  default     = 1
}

resource "hardened_kms_external_key" "primary" {
  multi_region = true

  key_material_base64_wo         = var.key_material
  key_material_base64_wo_version = var.generation
}

resource "hardened_kms_replica_external_key" "ireland" {
  region          = "eu-west-1"
  primary_key_arn = hardened_kms_external_key.primary.arn

  key_material_base64_wo         = var.key_material
  key_material_base64_wo_version = var.generation
}
