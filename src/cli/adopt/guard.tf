locals {
  # Picks out what the overrides depend on: provider blocks, what is passed to modules, and who manages what.
  hardened_pattern = @PATTERN@

  # A digest of that for each module, as adopt left it: by its folder in the root, or in a data folder.
@LOCAL@
@DOWNLOADED@
  # HCL cannot read TF_DATA_DIR, so every data folder that is near, or that adopt has noted, is checked.
  hardened_data_folders = distinct(concat(
    [for found in try(fileset(".", "*/modules/modules.json"), []) : dirname(dirname(found))],
    [for found in try(fileset(".", ".terraform/*/modules/modules.json"), []) : dirname(dirname(found))],
    [for noted in concat([".terraform"], try(jsondecode(file("@NOTE@")).folders, [])) : noted if fileexists("${noted}/modules/modules.json")],
  ))

  hardened_folders = merge(local.hardened_local, [
    for data_folder in coalescelist(local.hardened_data_folders, [".terraform"]) :
    { for folder, digest in local.hardened_downloaded : "${data_folder}/${folder}" => digest }
  ]...)

  hardened_outdated = [
    for folder, digest in local.hardened_folders : folder == "." ? "the root" : folder
    if digest != substr(sha256(join(" ", regexall("\\S+", join(" ", compact(flatten([
      for name in fileset(folder, "[^.]*.{tf,tofu,tf.json,tofu.json}") :
      try(regexall(local.hardened_pattern, file("${folder}/${name}")), filesha256("${folder}/${name}"))
    ])))))), 0, 16)
  ]
}

output "hardened_guard" {
  value = null

  precondition {
    condition     = length(local.hardened_outdated) == 0
    error_message = <<-MESSAGE
      Run `terraform-provider-hardened adopt`, and then `init`.

      Its overrides are lost or outdated, so hashicorp/aws could take keys and secrets back. Do not act on this plan.
      Modules that differ: ${join(", ", local.hardened_outdated)}.
      If you use several data folders, run it with each as TF_DATA_DIR, or delete those that are no longer used.
    MESSAGE
  }
}
