"""What a model file says about itself."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from centernet.errors import UserError

FORMAT_VERSION = 1
METADATA_KEY = "centernet"
DEFAULT_THRESHOLD = 0.3
HEATMAP_MODELS = ("nano", "small", "large")
BASELINES = ("fasterrcnn", "fasterrcnn-v2", "retinanet")
MIN_SIZE, MAX_SIZE = 64, 4096
_UNCROWDED = 150  # detections an image


@dataclass(frozen=True)
class Provenance:
    """What a model learned from. It holds no paths, because model files are passed around.

    `seen` and `chosen_on` are fingerprints of the images that trained it, and that chose its checkpoint and threshold.
    """

    started_from: str = ""
    dataset: str = ""
    split_seed: int | None = None
    seen: list[str] = field(default_factory=list, repr=False)
    chosen_on: list[str] = field(default_factory=list, repr=False)


@dataclass(frozen=True)
class ModelSpec:
    """Images are scaled to fit `size_wh`, and padded to all of it only if `fixed_size`.

    `object_size` is the typical object's side in input pixels. `scale` is how far a typical training image was
    scaled. A `tiled` model was trained on crops of large images, and must see them in tiles at that scale.
    `tiny` says that many objects are a few pixels across. With `flip`, it also looks at the mirror image and averages.
    A `one_way` model was never shown mirror images. `guide` names a second, frozen backbone, if it has one.
    A backbone with a `window` sees images only as squares of that side.
    """

    architecture: str
    classes: list[str]
    size_wh: tuple[int, int]
    backbone: str = ""
    window: int = 0
    guide: str = ""
    stride: int = 8
    neck_width: int = 64
    object_size: float = 64.0
    tiny: bool = False
    max_detections: int = 100
    points: bool = False
    scale: float = 1.0
    tiled: bool = False
    threshold: float = DEFAULT_THRESHOLD
    fixed_size: bool = False
    flip: bool = False
    one_way: bool = False
    category_ids: list[int] = field(default_factory=list)
    parameters: int = 0
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def scattered(self) -> bool:
        """Scattered tiny objects are hard to find. In a crowd, wide peaks would merge and it is the boxes that lag."""
        return self.tiny and self.max_detections <= _UNCROWDED

    @property
    def classifies(self) -> bool:
        """Whether there are classes to tell apart, and boxes whose cells can learn them."""
        return len(self.classes) > 1 and not self.points

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, text: Any, file: object) -> "ModelSpec":
        try:
            fields = json.loads(text)
            if (version := fields.pop("format_version")) > FORMAT_VERSION:
                raise UserError(f"{file} has format version {version}, newer than this centernet reads; upgrade it")
            width, height = fields.pop("size_wh")
            return cls(size_wh=(width, height), provenance=Provenance(**fields.pop("provenance")), **fields)
        except (TypeError, ValueError, KeyError, AttributeError) as error:
            raise UserError(f"{file} is not a centernet model: it does not describe its classes and size") from error
