"""What becomes of queries when a plugin, or one of its options, is left behind."""

_UNCHANGED = "no answer changes"
_PASSED_ON = "the names that it answers go to the plugins after it, or get SERVFAIL"

_EFFECTS = {
    "acl": "the queries that it blocks are answered",
    "any": "ANY queries get all of a name's records",
    "autopath": "pods walk their search paths themselves",
    "bufsize": "UDP replies may be of another size",
    "cache": "answers are kept for another time",
    "chaos": "other queries of class CH are REFUSED",
    "dns64": "names without an IPv6 address get no made-up one",
    "dnssec": "answers are not signed",
    "dnstap": f"{_UNCHANGED}, but queries are not sent there (see `dns tap`)",
    "federation": "its names get NXDOMAIN",
    "forward": "its servers are asked as if this were not written",
    "forward next": "the first server's answer is final",
    "header": "the flags of replies are not changed",
    "hosts": "its names are resolved as if they were not listed",
    "import": "whatever that file does to queries is missing",
    "k8s_external": "the names that it adds get NXDOMAIN",
    "k8s_external apex": "it is ns1.dns in the zone",
    "kubernetes": "the cluster's names are answered as if this were not written",
    "kubernetes fallthrough": "they get NXDOMAIN",
    "kubernetes labels": "every Service resolves",
    "kubernetes multicluster": "its names are resolved like outside ones",
    "kubernetes namespace_labels": "the Services of every namespace resolve",
    "kubernetes namespaces": "the Services of every namespace resolve",
    "kubernetes noendpoints": "headless Services resolve",
    "loadbalance": "the order of records may differ",
    "local": "localhost and its reverse names are forwarded",
    "minimal": "replies keep their authority and additional records",
    "multicluster": "its names are resolved like outside ones",
    "multicluster fallthrough": "they get NXDOMAIN",
    "multicluster kubeconfig": "the ServiceImports of our own cluster are answered",
    "nsid": "replies do not name the server",
    "rewrite": "these queries are resolved as they were asked",
    "transfer": "zone transfers are REFUSED",
    "file transfer": "zone transfers are REFUSED",
    "file fallthrough": "names that are not in the file get NXDOMAIN",
    "tsig": "signatures are not checked",
    **dict.fromkeys(("errors", "health", "log", "prometheus", "ready", "trace"), _UNCHANGED),
}


def effect_of(name: str, within: str) -> str:
    """What losing a plugin does to queries, or losing an option of the plugin `within`."""
    within = "forward" if within == "proxy" else within
    return _EFFECTS.get(f"{within} {name}") or _EFFECTS.get(within or name, _PASSED_ON)
