#!/bin/sh
# Stands in for the wrapper that the node cache's image puts around CoreDNS, and takes its steps in
# the same order. It gets that wrapper's arguments, of which the first are -localip ADDRESSES.
set -eu
addresses=$2

fill_in() {
  sed -e "s|__PILLAR__CLUSTER__DNS__|$KUBE_DNS_UPSTREAM_SERVICE_HOST|" \
    -e 's|__PILLAR__UPSTREAM__SERVERS__|/etc/resolv.conf|' /etc/coredns/Corefile.base >/tmp/next
  mv /tmp/next /tmp/Corefile
}

ip link add nodelocaldns type bridge # not every kernel has dummy interfaces
trap 'ip link delete nodelocaldns; nft delete table ip nodelocaldns' EXIT
trap exit TERM
for address in $(echo "$addresses" | tr , ' '); do ip address add "$address" dev nodelocaldns; done
fill_in
/programs/coredns -conf /tmp/Corefile >/tmp/log 2>&1 &
tail -F /tmp/log &
until grep -qs CoreDNS- /tmp/log; do sleep 0.1; done

# What is not tracked passes kube-proxy's NAT by, and so reaches the cache.
nft -f - <<END
table ip nodelocaldns {
  chain queries {
    type filter hook prerouting priority raw
    ip daddr { $addresses } meta l4proto { 6, 17 } th dport 53 notrack
  }
  chain own {
    type filter hook output priority raw
    ip daddr { $addresses } meta l4proto { 6, 17 } th dport 53 notrack
    ip saddr { $addresses } meta l4proto { 6, 17 } th sport 53 notrack
  }
}
END

while :; do
  sleep 2 &
  wait $!
  fill_in
done
