#!/bin/sh
# By id, ARN or alias. The next apply checks the configured material by importing it.
terraform import hardened_kms_external_key.orders 1234abcd-12ab-34cd-56ef-1234567890ab
