"""The model file: a zip of `model.json` and NumPy arrays. Opening one runs no code."""

import json
import re
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from tokenize import TokenError
from typing import Any, cast

from landecho.errors import LandechoError
from landecho.features.image_recipe import ImageRecipe
from landecho.formats.labels import MOST_CLASSES, Legend
from landecho.formats.paths import PathLike, located, on_disk
from landecho.model.class_model import ClassModel
from landecho.model.classifier import Classifier, Scaling
from landecho.model.model import Model
from landecho.model.packing import Packer, Unpacker
from landecho.model.quantity_file import packed_quantities, unpacked_quantities
from landecho.model.quantity_model import QuantityModel
from landecho.model.tree_model import TreeModel
from landecho.model.typed import finite, require_typed, whole
from landecho.version import __version__

FORMAT = 1
_DOCUMENT = "model.json"
_LARGEST = 2**30  # bytes, unpacked
# They name the user's files and plots, and a model is made to be passed on.
_PRIVATE = ("notes", "output", "report", "provenance")
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    OSError,  # from a wrong offset
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    EOFError,
    RuntimeError,
    MemoryError,
    ArithmeticError,
    TokenError,  # from the header of an array
)


def write_model(model: Model, path: Path) -> None:
    packer = Packer()
    classes, quantities = (model.classes, model.quantities) if isinstance(model, TreeModel) else (model, model)
    document = {
        "format": FORMAT,
        "landecho": __version__,
        "recipe": model.recipe and model.recipe.to_json(),
        "image": model.image and asdict(model.image),
        "quantities": packed_quantities(quantities, packer) if isinstance(quantities, QuantityModel) else None,
        "classes": _packed_classes(classes, packer) if isinstance(classes, ClassModel) else None,
        "summary": {key: value for key, value in model.summary.items() if key not in _PRIVATE},
    }
    members = {_DOCUMENT: json.dumps(document, indent=2, allow_nan=False).encode()} | packer.members
    if sum(map(len, members.values())) > _LARGEST:
        raise LandechoError("The model is over the limit of 1 GB. Use fewer samples, features or trees.")
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)  # undated, so runs match


def read_model(path: PathLike) -> Model:
    with on_disk(located(path)) as local:
        return _read_file(local)


def _read_file(path: Path) -> Model:
    if path.is_dir():
        raise LandechoError(f"{path} is a folder. Give a model file, such as {path / 'model.landecho'}.")
    if not path.is_file():
        raise LandechoError(f"The model {path} does not exist. Check the path.")
    is_newer = False
    try:
        with zipfile.ZipFile(path) as archive:
            document = _document(archive)
            # A later release may add a field without changing the format.
            is_newer = document["format"] > FORMAT or _release(document["landecho"]) > _release(__version__)
            if document["format"] != FORMAT:
                raise ValueError(f"its format is {document['format']}")
            require_typed(model := _unpacked(document, Unpacker(archive)))
            return model
    except PermissionError:
        raise
    except _DAMAGE as error:
        if is_newer:
            raise LandechoError(f"{path} is from a newer Landecho than {__version__}. Upgrade to open it.") from None
        raise LandechoError(
            f"{path} is damaged, or is not a Landecho model ({error}). Copy it again, or train it again."
        ) from None


def _document(archive: zipfile.ZipFile) -> Any:
    if {member.compress_type for member in archive.infolist()} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise ValueError("it is packed in an unknown way")
    if sum(member.file_size for member in archive.infolist()) > _LARGEST:
        raise ValueError("it unpacks to more than 1 GB")
    return json.loads(archive.read(_DOCUMENT), parse_float=finite, parse_constant=finite, parse_int=whole)


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def _packed_classes(model: ClassModel, packer: Packer) -> dict[str, Any]:
    return {
        "legend": packer.fields(model.legend),
        "features": model.names,
        "columns": model.columns,
        "ranges": packer.value(model.ranges),
        "scaling": packer.fields(model.classifier.scaling),
        "predictor": packer.value(model.classifier.form),
    }


def _unpacked(document: dict[str, Any], unpacker: Unpacker) -> Model:
    shared: dict[str, Any] = {"summary": dict(document["summary"])}
    if document["recipe"]:
        from landecho.features.recipe import Recipe

        shared["recipe"] = Recipe.from_json(document["recipe"])
    if document["image"]:
        shared["image"] = ImageRecipe.from_json(document["image"])
    classes = _unpacked_classes(document["classes"], unpacker, shared) if document["classes"] else None
    quantities = None
    if document["quantities"] or not classes:
        quantities = unpacked_quantities(document["quantities"], unpacker, shared)
    if "recipe" in shared and shared["recipe"].tree_height:
        return TreeModel(classes=classes, quantities=quantities, **shared)
    return cast(Model, classes or quantities)


def _unpacked_classes(part: dict[str, Any], unpacker: Unpacker, shared: dict[str, Any]) -> ClassModel:
    legend, scaling = Legend(**unpacker.fields(part["legend"])), Scaling(**unpacker.fields(part["scaling"]))
    names, columns, ranges, form = (unpacker.value(part[key]) for key in ("features", "columns", "ranges", "predictor"))
    count = len(legend.names)
    if not (
        all(isinstance(name, str) for name in (legend.label, *legend.names, *columns))
        and set(names) <= set(columns)
        and len(legend.parents) in (0, count)
        and len(set(legend.codes)) == count + 1
        and 1 <= count <= MOST_CLASSES
        and ranges.shape == (2, len(names))
        and scaling.fits(len(names))
        and form.fits(len(scaling), count)
    ):
        raise ValueError("its arrays do not fit together")
    classifier = Classifier(scaling, form, count)
    return ClassModel(legend=legend, names=names, columns=columns, classifier=classifier, ranges=ranges, **shared)
