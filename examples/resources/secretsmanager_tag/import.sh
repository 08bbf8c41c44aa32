#!/bin/sh
# The secret's name or ARN, a comma, and the tag's key.
terraform import hardened_secretsmanager_tag.cost_centre orders/database,cost-centre
