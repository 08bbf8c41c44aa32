"""What the benchmark runs. Both providers get the same text, under the local name `aws`."""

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
