import ast

import pytest

from tests.support import ROOT

LAYERS = [
    "",
    "datasets",
    "models",
    "inference",
    "evaluation",
    "reporting",
    "grading",
    "detecting",
    "export",
    "training",
    "cli",
]
PACKAGE = ROOT / "centernet"
MODULES = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py") if path.name != "__main__.py")


def layer(parts):
    return LAYERS.index(parts[0]) if parts and parts[0] in LAYERS else 0


def imports(module):
    """What the module imports as it loads."""
    for node in ast.parse((PACKAGE / module).read_text()).body:
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")


def test_imports_point_one_way():
    wrong = [
        (str(module), ".".join(name))
        for module in MODULES
        for name in imports(module)
        if name[0] == "centernet" and layer(name[1:]) > layer(module.parts)
    ]
    assert wrong == []


@pytest.mark.parametrize("library", ["torch", "torchvision", "timm", "onnx"])
def test_only_the_train_side_imports_torch(library):
    users = {module for module in MODULES if any(name[0] == library for name in imports(module))}
    assert {m.as_posix() for m in users if m.parts[0] not in ("models", "training", "export")} <= {
        "inference/torch_backend.py"
    }
