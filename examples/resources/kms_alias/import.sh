#!/bin/sh
terraform import hardened_kms_alias.orders alias/orders
