"""What the benchmark runs. Both providers get the same text, under the local name `aws`."""

import json
from pathlib import Path

NULL_RESOURCE = 'resource "null_resource" "floor" {}\n'


def keys(count: int) -> str:
    return f"""
resource "aws_kms_key" "key" {{
  count               = {count}
  description         = "key ${{count.index}}"
  enable_key_rotation = true
  tags                = {{ team = "platform" }}

  policy = jsonencode({{
    Version = "2012-10-17"
    Statement = [{{
      Sid       = "Admin"
      Effect    = "Allow"
      Principal = {{ AWS = "arn:aws:iam::111122223333:root" }}
      Action    = "kms:*"
      Resource  = "*"
    }}]
  }})
}}
"""


def secrets(count: int) -> str:
    return f"""
resource "aws_secretsmanager_secret" "secret" {{
  count = {count}
  name  = "secret-${{count.index}}"
}}

resource "aws_secretsmanager_secret_version" "version" {{
  count         = {count}
  secret_id     = aws_secretsmanager_secret.secret[count.index].id
  secret_string = "value ${{count.index}}"
}}
"""


def parameters(count: int) -> str:
    """Every other one is a SecureString."""
    return f"""
resource "aws_ssm_parameter" "parameter" {{
  count = {count}
  name  = "/app/parameter-${{count.index}}"
  type  = count.index % 2 == 0 ? "SecureString" : "String"
  value = "value ${{count.index}}"
  tags  = {{ team = "platform" }}
}}
"""


def mixed_estate(secret_count: int, key_count: int) -> str:
    aliases = f"""
resource "aws_kms_alias" "alias" {{
  count         = {key_count}
  name          = "alias/key-${{count.index}}"
  target_key_id = aws_kms_key.key[count.index].id
}}
"""
    return secrets(secret_count) + keys(key_count) + aliases


def through_locals(estate: str) -> str:
    """The same estate, with one reference to each counted resource in place of one for each instance."""
    for name, resource in (
        ("secret_ids", "aws_secretsmanager_secret.secret"),
        ("key_ids", "aws_kms_key.key"),
    ):
        estate = estate.replace(f"{resource}[count.index].id", f"local.{name}[count.index]")
        estate += f"\nlocals {{\n  {name} = {resource}[*].id\n}}\n"
    return estate


def floor(secret_count: int, key_count: int) -> str:
    """The graph of `mixed_estate`, in resources that need no provider."""
    return "".join(
        f"""
resource "terraform_data" "{name}" {{
  count = {count}
  input = "{name} ${{count.index}}"
}}

resource "terraform_data" "of_{name}" {{
  count = {count}
  input = terraform_data.{name}[count.index].id
}}
"""
        for name, count in (("secret", secret_count), ("key", key_count))
    )


def write_estate(root: Path, modules: int) -> None:
    """A root over downloaded modules of five resources each, laid out as `terraform get` leaves them."""
    alias = """
resource "aws_kms_alias" "alias" {
  name          = "alias/key"
  target_key_id = aws_kms_key.key[0].id
}

resource "aws_kms_key" "spare" {}
"""
    calls = ['provider "aws" {\n  alias  = "west"\n  region = "us-west-2"\n}\n']
    installed = []
    for name in (f"m{index}" for index in range(modules)):
        source, folder = f"example.test/team/{name}/aws", f".terraform/modules/{name}"
        calls.append(
            f'module "{name}" {{\n  source    = "{source}"\n  providers = {{ aws = aws.west }}\n}}\n'
        )
        installed.append({"Key": name, "Source": source, "Dir": folder})
        (root / folder).mkdir(parents=True)
        (root / folder / "keys.tf").write_text(keys(1) + alias)
        (root / folder / "secrets.tf").write_text(secrets(1))
    (root / "main.tf").write_text("\n".join(calls))
    (root / ".terraform/modules/modules.json").write_text(json.dumps({"Modules": installed}))
