#!/bin/busybox sh
# The first process of run.sh's machine. It runs /command on the host's files, with writes in memory.
set -eu

/bin/busybox mkdir -p /sbin /usr/bin /usr/sbin /host /writes /merged
/bin/busybox --install -s # the kernel loads modules by this file system's /sbin/modprobe
for module in virtio_pci 9pnet_virtio 9p overlay br_netfilter; do modprobe $module; done

mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 host /host
mount -t tmpfs writes /writes
mkdir /writes/upper /writes/work
mount -t overlay -o lowerdir=/host,upperdir=/writes/upper,workdir=/writes/work root /merged
mount -t proc proc /merged/proc
mount -t sysfs sys /merged/sys
mount -t devtmpfs dev /merged/dev
ln -s /proc/self/fd/0 /merged/dev/stdin
ip link set lo up

echo "Linux $(uname -r)"
if chroot /merged /bin/bash -c "$(cat /command)"; then echo passed >/merged/dev/ttyS1; fi
poweroff -f
