#!/usr/bin/env bash
# Runs a command in this folder, on the kernel of a Debian release: run.sh RELEASE COMMAND...
# QEMU emulates a machine without a network device, which sees this one's files and cannot change them.
set -euo pipefail

if [ "$(id -u) $(uname -m)" != "0 x86_64" ] || ! hash mmdebstrap qemu-system-x86_64; then
  echo "This needs root on x86_64, and the packages mmdebstrap and qemu-system-x86." >&2
  exit 2
fi

release=$1
shift
cache=${XDG_CACHE_HOME:-$HOME/.cache}/netsteward/kernels/$release
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Keeps the kernel, and a first file system of busybox and the modules that the tests can need.
if [ ! -e "$cache/vmlinuz" ]; then
  unshare --mount mmdebstrap --quiet --mode=root --variant=extract \
    --include=linux-image-amd64,busybox-static "$release" "$work/debian"
  rm -rf "$cache"
  mkdir -p "$cache/root"
  (
    cd "$work/debian"
    cp -r --parents bin/busybox lib/modules/*/kernel/{arch,crypto,fs,lib,net} \
      lib/modules/*/kernel/drivers/{virtio,net/*.ko} "$cache/root"
    bin/busybox depmod -b "$cache/root" "$(ls lib/modules)"
    cp boot/vmlinuz-* "$cache/vmlinuz"
  )
fi

cp "$(dirname "$0")/init.sh" "$work/init"
printf 'cd %q && PATH=%q HOME=%q %s\n' "$PWD" "$PATH" "$HOME" "$(printf '%q ' "$@")" >"$work/command"
pack() { (cd "$1" && shift && find "$@" | "$cache/root/bin/busybox" cpio -o -H newc 2>/dev/null); }
{ pack "$cache/root" . && pack "$work" init command; } >"$work/initrd"

qemu-system-x86_64 -accel tcg -cpu Nehalem -m 2G -nodefaults -nic none -display none -no-reboot \
  -kernel "$cache/vmlinuz" -initrd "$work/initrd" \
  -append 'console=ttyS0 loglevel=2 panic=-1 mitigations=off' \
  -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
  -serial stdio -serial "file:$work/status" </dev/null
grep -q passed "$work/status"
