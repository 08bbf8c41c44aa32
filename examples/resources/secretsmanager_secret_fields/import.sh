#!/bin/sh
# By name or ARN. The next apply writes only the members that differ.
terraform import hardened_secretsmanager_secret_fields.connection orders/database
