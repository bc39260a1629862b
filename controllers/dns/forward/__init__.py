"""Where outside names go: the `routing` table, from the DNS ConfigMap and the `upstreams`."""
