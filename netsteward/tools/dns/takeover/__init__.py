"""Says whether CoreDNS can be scaled down without the cluster losing DNS.

`backends` reads kube-dns and what stands behind it. `checks` judges those objects, `queries` asks
the pods, and `providers` tells who would undo the change. `verdict` puts the answers together.
"""
