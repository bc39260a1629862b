"""Where other names go: the `routing` table, from the DNS ConfigMap and the `upstreams` of the flags."""
