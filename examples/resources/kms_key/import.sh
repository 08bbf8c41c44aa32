#!/bin/sh
# By id, ARN or alias. For another region than the provider's, add @region to an id.
terraform import hardened_kms_key.orders 1234abcd-12ab-34cd-56ef-1234567890ab
