#!/bin/sh
# By the key's id, ARN or alias.
terraform import hardened_kms_key_policy.logs 1234abcd-12ab-34cd-56ef-1234567890ab
