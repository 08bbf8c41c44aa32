#!/bin/sh
# The secret's name or ARN, for its live version. No value is read or stored.
terraform import hardened_secretsmanager_secret_version.first orders/database
# Or add a version's id or label.
terraform import hardened_secretsmanager_secret_version.first 'orders/database|AWSPREVIOUS'
