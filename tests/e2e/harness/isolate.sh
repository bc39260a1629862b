#!/bin/sh
# Furnishes the sandbox's new namespaces, and then becomes their init.
# Its argument is the state folder, whose name is the host's.
set -eu
cd "$1"
basename "$1" >/proc/sys/kernel/hostname

# Paths that containerd, runc and the kubelet will not be talked out of.
for path in run var/lib var/log; do
  mkdir -p "$path"
  mount --no-mtab --bind "$path" "/$path"
done

# A read-only /sys, in which the sandbox's cgroups are the roots.
cgroups=$(stat --file-system --format=%T /sys/fs/cgroup)
mount -t sysfs -o ro sysfs /sys
if [ "$cgroups" = cgroup2fs ]; then
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
else
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while IFS=: read -r _ controllers _; do
    name=${controllers#name=}
    root=/sys/fs/cgroup/${name:-unified}
    mkdir "$root"
    case $controllers in
      '') mount -t cgroup2 cgroup2 "$root" ;;
      name=*) mount -t cgroup -o "none,$controllers" cgroup "$root" ;;
      *) mount -t cgroup -o "$controllers" cgroup "$root" ;;
    esac
  done </proc/self/cgroup
fi

# These settings are the whole machine's. The kubelet finds the values it wants in plain files.
for tree in vm kernel fs; do mount --bind -o ro "/proc/sys/$tree" "/proc/sys/$tree"; done
while read -r setting value; do
  file=sysctl-$(basename "$setting")
  echo "$value" >"$file"
  mount --bind "$file" "/proc/sys/$setting"
done <<SETTINGS
vm/overcommit_memory 1
vm/panic_on_oom 0
kernel/panic 10
kernel/panic_on_oops 1
kernel/keys/root_maxkeys 1000000
kernel/keys/root_maxbytes 25000000
SETTINGS
mount --make-rshared /  # among the sandbox's own mounts: unshare has cut the tie to the machine's

touch isolated
exec catatonit -P
