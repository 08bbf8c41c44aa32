# The addresses of an Auto Scaling group's instances, once all of them are in service.

terraform {
  required_providers {
    hardened = {
      source = "terraform.local/local/hardened"
    }
  }
}

variable "group_name" {
  description = "The name of an existing Auto Scaling group."
  type        = string
  default     = "web"
}

data "hardened_autoscaling_instances" "group" {
  autoscaling_group_name    = var.group_name
  wait_for_desired_capacity = true
}

output "hosts" {
  description = "What a connection block would use: the public address, else the private one, else IPv6."
  value       = data.hardened_autoscaling_instances.group.hosts
}

output "addresses" {
  description = "The addresses of each instance, by id."
  value = {
    for id, instance in data.hardened_autoscaling_instances.group.by_id :
    id => { private_ip = instance.private_ip, public_ip = instance.public_ip }
  }
}
