"""The objects that install netsteward in a cluster.

`bundle.Install` turns the choices of an install into objects: CRDs and roles from the controllers'
declarations (`rbac`), the manager's pods (`workload`, fitted to a Service by `kube_dns`), and the
agent's (`agent`), with the policies of `admission`. `netsteward manifests` prints them. `kustomize`
writes them into config/, and `chart` writes the data that the Helm chart's templates read.
"""

DEFAULT_NAMESPACE = "netsteward-system"
