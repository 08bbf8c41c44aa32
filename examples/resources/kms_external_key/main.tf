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

resource "hardened_kms_external_key" "orders" {
  description = "Encrypts the orders database"

  key_material_base64_wo         = var.key_material
  key_material_base64_wo_version = var.generation
}
