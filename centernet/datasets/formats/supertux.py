"""SuperTuxKart frames: `N_im.jpg` beside `N_boxes.npz`."""

import io
import zipfile
import zlib

import numpy as np

from centernet.datasets.labels import Entry, LabelError, Labels, Shape
from centernet.datasets.tree import Tree, name_of

ARRAYS = {"kart": "karts", "bomb": "bombs", "pickup": "pickup"}
_ENDING = "_boxes.npz"


def read(tree: Tree) -> Labels:
    labels = Labels("supertux", per_image=True, classes=dict.fromkeys(ARRAYS))
    for path in tree.label_files(".npz"):
        if not path.endswith(_ENDING):
            continue
        try:
            with open(path, "rb") as file, np.load(io.BytesIO(file.read())) as arrays:
                rows = {name: arrays[key].astype(float).reshape(-1, 4).tolist() for name, key in ARRAYS.items()}
        except (KeyError, ValueError, EOFError, TypeError, zipfile.BadZipFile, zlib.error) as error:
            raise LabelError(path, "it must hold the arrays karts, bombs and pickup, of four columns each") from error
        shapes = [Shape(name, *box) for name, boxes in rows.items() for box in boxes]
        labels.entries.append(Entry(path, (name_of(path).removesuffix(_ENDING) + "_im",), shapes))
    return labels
