#!/bin/sh
# boot.sh DISK MACHINE: runs a host until it halts. The caller gives it its own cgroups and its own network and mount
# namespaces, so every mount made here goes when the host does.
set -eu
cd "$1"

# Relative paths, since the options of a mount cannot hold every path.
mount -t overlay overlay -o lowerdir=image,upperdir=upper,workdir=work root
# An overlay cannot stack on an overlay.
for name in containerd kubelet; do
    mkdir -p "$name" "root/var/lib/$name"
    mount --bind "$name" "root/var/lib/$name"
done
mkdir -p /run/systemd/nspawn
mount -t tmpfs tmpfs /run/systemd/nspawn

# The clock, the swap and the kernel's modules are the machine's.
SYSTEMD_NSPAWN_LOCK=0 exec systemd-nspawn --quiet --directory=root --machine="$2" --hostname="${PWD##*/}" \
    --register=no --keep-unit --settings=no --resolv-conf=off --timezone=off --link-journal=no --console=pipe \
    --capability=all --drop-capability=CAP_SYS_TIME,CAP_SYS_MODULE,CAP_WAKE_ALARM \
    --system-call-filter=@known --system-call-filter='~swapon swapoff kexec_load kexec_file_load' \
    --network-namespace-path="/proc/$$/ns/net" --kill-signal=SIGRTMIN+3 \
    --bind-ro=/dev/kmsg --bind-ro=/sys/module \
    /bin/sh -c "$(cat "${0%/*}/init.sh")"
