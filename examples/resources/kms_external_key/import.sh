#!/bin/sh
# By id, ARN or alias. The configured material is then recorded, and not sent.
terraform import hardened_kms_external_key.orders 1234abcd-12ab-34cd-56ef-1234567890ab
