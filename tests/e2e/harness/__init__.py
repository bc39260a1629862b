"""Real Kubernetes nodes in private namespaces with no route out. `cluster` is their face.

Each `node` is a `sandbox` that runs the `daemons` and has the `images`. `network` joins the nodes
to each other, and to the host that stands for the `outside`.
"""
