"""The form in which a list of exports travels from the module to its action, with each image only once.

Nightly exports have nearly the same images, and Ansible visits every value of a module's result several times.
"""

from __future__ import annotations

from typing import Any

_IMAGES = "distinct_images"


def compacted(listing: dict[str, Any]) -> dict[str, Any]:
    """Replaces each export's images by their positions in one list. Images count as the same if they are one object."""
    images = {id(image): image for export in listing["exports"] for image in export["images"]}
    positions = {identity: position for position, identity in enumerate(images)}
    exports = [
        {**export, "images": " ".join(str(positions[id(image)]) for image in export["images"])}
        for export in listing["exports"]
    ]
    return {**listing, "exports": exports, _IMAGES: list(images.values())}


def expanded(result: dict[str, Any]) -> dict[str, Any]:
    """Reverses `compacted`. Any other result is returned as it is."""
    if _IMAGES not in result:
        return result
    images = result[_IMAGES]
    exports = [
        {**export, "images": [images[int(position)] for position in export["images"].split()]}
        for export in result["exports"]
    ]
    return {name: value for name, value in {**result, "exports": exports}.items() if name != _IMAGES}
