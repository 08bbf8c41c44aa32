#!/bin/sh
# By the replica's ARN, or by id and region.
terraform import hardened_kms_replica_external_key.ireland mrk-1234abcd12ab34cd56ef1234567890ab@eu-west-1
