#!/bin/sh
# By the name or ARN of the secret.
terraform import hardened_secretsmanager_secret_rotation.monthly orders/database
