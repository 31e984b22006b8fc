import random

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._host import mounts


@pytest.mark.parametrize("seed", range(20))
def test_all_goes_but_what_is_mounted_or_behind_a_link(tmp_path, seed):
    chance, root, outside = random.Random(seed), tmp_path / "root", tmp_path / "outside"
    folders = [root]
    for folder in (root, outside):
        folder.mkdir()
        (folder / "file").touch()
    for number in range(15):
        folders.append(chance.choice(folders) / f"folder {number}")
        folders[-1].mkdir()
        (folders[-1] / "file").touch()
        (folders[-1] / "link").symlink_to(outside)
    volumes = chance.sample(folders[1:], 2)
    mounted = {str(root), *map(str, volumes)}
    safe = {folder / "file" for folder in folders if {folder, *folder.parents} & set(volumes)}
    assert mounts.has_content(str(root), mounted)
    mounts.delete(str(root), mounted)
    assert {folder / "file" for folder in folders if (folder / "file").exists()} == safe
    assert ((outside / "file").exists(), mounts.has_content(str(root), mounted)) == (True, False)
