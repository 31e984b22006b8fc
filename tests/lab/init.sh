#!/bin/sh
# A host's first process: makes the container enough of a machine for a kubelet, then becomes systemd.
set -eu

for point in $(findmnt --raw --noheadings --output TARGET --types cgroup,cgroup2); do
    mount -o remount,bind,rw "$point"
done

# Only net.* belongs to the host's namespace. The rest of /proc/sys stays read-only.
mkdir -p /run/lab/proc
mount -t proc proc /run/lab/proc
mount --bind /run/lab/proc/sys/net /proc/sys/net
umount /run/lab/proc

# Ordinary files stand in for the machine-wide settings that a node needs, at the kernel's defaults.
stand_in() {
    file=/run/lab/$(echo "$1" | tr / .)
    echo "$2" >"$file"
    mount --bind "$file" "/proc/$1"
}
stand_in sys/vm/overcommit_memory 0
stand_in sys/vm/panic_on_oom 0
stand_in sys/kernel/panic 0
stand_in sys/kernel/panic_on_oops 0
stand_in sys/kernel/keys/root_maxkeys 1000000
stand_in sys/kernel/keys/root_maxbytes 25000000
stand_in sys/fs/inotify/max_user_instances 128
stand_in sys/fs/inotify/max_user_watches 8192
if [ -e /proc/swaps ]; then
    stand_in swaps "$(head -n 1 /proc/swaps)"
fi

# At the end of a reboot, systemd would wait 90 s for the pods and shims that ignore its SIGTERM.
mkdir -p /run/systemd/system/reboot.target.wants
ln -s ../lab-end-pods.service /run/systemd/system/reboot.target.wants/
cat >/run/systemd/system/lab-end-pods.service <<UNIT
[Unit]
DefaultDependencies=no
After=shutdown.target
Before=final.target

[Service]
Type=oneshot
ExecStart=-/usr/bin/systemctl kill --signal=KILL kubepods.slice
ExecStart=-/usr/bin/pkill --signal KILL containerd-shim
UNIT

mount --make-rshared /
exec /usr/lib/systemd/systemd
