"""Resource types: the one source of the CRDs' schemas and of their validation.

A resource is a set of annotated structs, as in `firewall` or `egress`. `schema` turns them into an
OpenAPI schema, and `crd` puts that into a CRD. The informers decode objects into the same structs.
`kind`, `meta` and `status` hold what all resources share. Nothing here does I/O.
"""
