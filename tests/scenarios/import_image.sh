#!/bin/sh
# Usage: import_image.sh PROGRAM IMAGE ARCH. Gives containerd an image of one program and the libraries that it needs.
set -eu

work=$(mktemp -d -p /var/tmp)
cd "$work"
mkdir -p root/usr/local/bin root/tmp
ln "$1" root/usr/local/bin/
# The shell names the loader, which ldd leaves out for a program that needs nothing else.
for library in $( (ldd /bin/sh && ldd "$1") | grep -o '/[^ ]*' | sort -u); do
    cp --parents --dereference "$library" root
done
tar -cf layer.tar -C root .
layer=$(sha256sum layer.tar | cut -d ' ' -f 1)
cat >config.json <<END
{"architecture": "$3", "os": "linux", "config": {"Env": ["PATH=/usr/local/bin"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$layer"]}}
END
echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$2\"], \"Layers\": [\"layer.tar\"]}]" >manifest.json
tar -c manifest.json config.json layer.tar | ctr --namespace k8s.io images import --local -
rm -r "$work"
