# One of each resource. They take effect, so read them first, or try them on a test cluster.
# egress-router.yaml is left out because it needs your NetBird setup key; the NetworkEgress turns
# Ready once that router runs. clusterdnspolicy.yaml is left out because it needs your DNS server.
# clusterfirewall-pods.yaml is a second firewall, which allows names for pods.
# dnspolicy.yaml is left out because behind this node cache it needs netsteward as the cluster's DNS.
# default-deny/ has a firewall for each of Calico, Cilium and Flannel: apply the one that fits.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- addressset.yaml
- clusterfirewall.yaml
- dns-configmap.yaml
- networkegress.yaml
- nodelocaldns.yaml
