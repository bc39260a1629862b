"""`netsteward status`: whether all is well."""
