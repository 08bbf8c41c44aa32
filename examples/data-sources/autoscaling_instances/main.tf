data "hardened_autoscaling_instances" "web" {
  autoscaling_group_name    = "web"
  wait_for_desired_capacity = true
  host_address              = "private"

  timeouts {
    read = "10m"
  }
}

output "hosts" {
  value = data.hardened_autoscaling_instances.web.hosts
}
