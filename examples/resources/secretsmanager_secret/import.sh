#!/bin/sh
# By name or ARN.
terraform import hardened_secretsmanager_secret.database orders/database
