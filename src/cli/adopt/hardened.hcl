# Terragrunt runs in a cache, which may be cleared at any time. So this hook hands the unit's keys and secrets over
# again before each command. It needs terraform-provider-hardened on PATH, and stops the command if it fails.
terraform {
  before_hook "hardened" {
    commands = ["init", "validate", "plan", "apply", "destroy", "import", "refresh", "console", "test", "query"]
    execute = [
      "terraform-provider-hardened", "terragrunt-hook", get_parent_terragrunt_dir(), get_terragrunt_dir(),
      "--upgrade=${length(setintersection(get_terraform_cli_args(), ["-upgrade", "--upgrade", "-upgrade=true"])) > 0}",
    ]
  }
}
