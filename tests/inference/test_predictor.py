import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import centernet
from tests.support import ROOT, noise


@pytest.fixture(scope="module")
def predictor(run):
    return centernet.load(run)


@pytest.mark.parametrize("size", [(256, 192), (333, 120), (150, 411)])
def test_torch_and_onnx_agree(run, predictor, scenes, size):
    image = Image.open(scenes / "scene0001.jpg").resize(size)
    ours, theirs = predictor(image, 0.05), centernet.load(run.folder / "best_detector.pt")(image, 0.05)
    assert len(ours) == len(theirs) > 0
    assert np.allclose(ours.boxes, theirs.boxes, atol=0.01)
    assert np.allclose(ours.scores, theirs.scores, atol=1e-4)
    assert ours.labels.tolist() == theirs.labels.tolist()


def test_path_image_array_and_rotated_file_agree(predictor, scenes, tmp_path):
    image, exif = Image.open(path := scenes / "scene0001.jpg"), Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    for source in (image, np.asarray(image), str(path), tmp_path / "turned.png"):
        assert np.array_equal(predictor(source).boxes, predictor(path).boxes)


def test_large_photo_gives_the_same_boxes_scaled(predictor, scenes, tmp_path):
    Image.open(path := scenes / "scene0001.jpg").resize((256 * 20, 192 * 20)).save(tmp_path / "large.jpg")
    large, small = predictor(tmp_path / "large.jpg", 0.1), predictor(path)
    assert all(abs(large.boxes / 20 - box).max(1).min() < 2 for box in small.boxes)


@pytest.mark.parametrize("size", [(1, 1), (20, 4000), (4000, 20)])
def test_boxes_stay_inside_odd_images(predictor, size):
    boxes = predictor(noise(*size), 0).boxes
    assert boxes.shape[1] == 4
    assert ((boxes >= 0) & (boxes <= size * 2)).all()


def test_threads_share_a_predictor(predictor, scenes):
    paths = sorted(scenes.glob("*.jpg"))[:24]
    with ThreadPoolExecutor(6) as pool:
        for alone, *together in zip(
            map(predictor, paths), pool.map(predictor, paths), predictor.map(paths), strict=True
        ):
            assert all(np.array_equal(alone.boxes, found.boxes) for found in together)


def test_detecting_and_grading_import_no_torch(run, scenes):
    image = str(scenes / "scene0001.jpg")
    script = (
        "import sys; from centernet.cli import main\n"
        f"assert main(['detect', {image!r}, '--weights', {str(run.folder)!r}, '--heatmap']) == 0\n"
        f"assert main(['grade', {str(run.folder)!r}, '--report', 'r.html']) == 0\n"
        "print({'torch', 'timm', 'onnx', 'matplotlib', 'albumentations', 'scipy'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{script}"],
        capture_output=True,
        text=True,
    )
    assert done.stdout.splitlines()[-1] == "set()", done.stderr
