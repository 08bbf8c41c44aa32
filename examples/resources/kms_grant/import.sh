#!/bin/sh
# The key's id or ARN, a colon, and the grant's id.
terraform import hardened_kms_grant.app 1234abcd-12ab-34cd-56ef-1234567890ab:0c237476b39f8bc44e45212e08498fbe
