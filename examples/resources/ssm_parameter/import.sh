#!/bin/sh
# The parameter's name or ARN. A SecureString is not decrypted.
terraform import hardened_ssm_parameter.token /orders/payments/token
