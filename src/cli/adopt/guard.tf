locals {
  # Picks out what the overrides depend on: provider blocks, what is passed to modules, and who manages what.
  hardened_pattern = @PATTERN@

  # A digest of that for each module, as adopt left it.
@LOCAL@
@DOWNLOADED@
  # The key, source and version of each downloaded module that is committed.
  hardened_vendored = @VENDORED@

  # HCL cannot read TF_DATA_DIR. Where adopt has seen one, downloaded modules are left to hardened_checks.tf.
  hardened_uses_default_data_folder = abspath(path.module) == abspath(".") && !fileexists("@NOTE@")

  hardened_digests = merge(local.hardened_local, {
    for folder, digest in local.hardened_downloaded : folder => digest if local.hardened_uses_default_data_folder
  })

  hardened_installed = try([
    for it in jsondecode(file(".terraform/modules/modules.json")).Modules : [it.Key, it.Source, try(it.Version, "")]
  ], [])

  # In a pattern, a folder's name must stand for itself.
  hardened_globs = {
    for folder in keys(local.hardened_digests) :
    folder => replace("${path.module}/${folder}", "/[\\[\\]{}*?]/", "\\$0")
  }

  hardened_outdated = concat([
    for folder, digest in local.hardened_digests : folder == "." ? "the root" : folder
    if digest != substr(sha256(join(" ", regexall("\\S+", join(" ", compact(flatten([
      for name in fileset(".", "${local.hardened_globs[folder]}/[^.]*.{tf,tofu,tf.json,tofu.json}") : try(
        regexall(local.hardened_pattern, file(name)),
        filesha256(name),
        regexall(local.hardened_pattern, file("${dirname(name)}/@LINK@${basename(name)}")),
        filesha256("${dirname(name)}/@LINK@${basename(name)}"),
        "unreadable",
      )
    ])))))), 0, 16)
    ], [
    for it in local.hardened_vendored : "the version of ${it[0]}"
    if local.hardened_uses_default_data_folder && !contains(local.hardened_installed, it)
  ])
}

# Its value changes with what is handed over, so that a pipeline which skips empty plans applies the switch.
output "hardened_guard" {
  value = @VALUE@

  precondition {
    condition     = length(local.hardened_outdated) == 0
    error_message = <<-MESSAGE
      Run `terraform-provider-hardened adopt`, and then `init`.

      Its overrides are lost or outdated, so hashicorp/aws could take keys and secrets back. Do not act on this plan.
      Modules that differ: ${join(", ", local.hardened_outdated)}.
    MESSAGE
  }
}
