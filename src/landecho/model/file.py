"""The model file: a zip of `model.json` and NumPy arrays. Opening one runs no code."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from landecho.errors import LandechoError
from landecho.features.recipe import Recipe
from landecho.formats.paths import PathLike
from landecho.model.domain import Domain
from landecho.model.equation import SCALES, Equation
from landecho.model.model import Model, Predictor
from landecho.version import __version__

FORMAT = 1
_DOCUMENT = "model.json"
_LARGEST = 2**30  # bytes, unpacked


def write_model(model: Model, path: Path) -> None:
    members: dict[str, bytes] = {}

    def packed(part: Equation | Domain, folder: str) -> dict[str, Any]:
        fields = dict(vars(part))
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                np.save(stream := io.BytesIO(), value, allow_pickle=False)
                members[f"{folder}/{name}.npy"], fields[name] = stream.getvalue(), {"array": f"{folder}/{name}.npy"}
        return fields

    targets = [
        {"name": name, "form": "linear", "per_hectare": per_hectare, "least_observed": least}
        | {"predictor": packed(equation, f"{number}/predictor"), "domain": packed(domain, f"{number}/domain")}
        for number, (name, (equation, domain, per_hectare, least)) in enumerate(model.targets.items())
    ]
    document = {
        "format": FORMAT,
        "landecho": __version__,
        "recipe": model.recipe and model.recipe.to_json(),
        "targets": targets,
        # Notes name the user's files and plots, and a model is made to be passed on.
        "summary": {key: model.summary[key] for key in ("targets", "validation")},
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in ({_DOCUMENT: json.dumps(document, indent=2, allow_nan=False).encode()} | members).items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)  # undated, so runs match


def read_model(path: PathLike) -> Model:
    if not Path(path).is_file():
        raise LandechoError(f"The model {path} does not exist. Check the path.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _LARGEST:
                raise ValueError("it unpacks to more than 1 GB")
            document = json.loads(archive.read(_DOCUMENT))
            if document["format"] > FORMAT:
                raise LandechoError(
                    f"{path} is in model format {document['format']}, from a newer Landecho. Upgrade to open it."
                )
            return _unpacked(document, archive)
    except (
        zipfile.BadZipFile,
        zlib.error,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        EOFError,
        RuntimeError,
    ) as error:
        raise LandechoError(
            f"{path} is damaged, or is not a Landecho model ({error}). Copy it again, or train it again."
        ) from None


def _unpacked(document: dict[str, Any], archive: zipfile.ZipFile) -> Model:
    def value_of(field: Any) -> Any:
        if isinstance(field, dict):
            return np.load(io.BytesIO(archive.read(field["array"])), allow_pickle=False).astype(float)
        return tuple(field) if isinstance(field, list) else field

    targets = {}
    for target in document["targets"]:
        equation = Equation(**{name: value_of(field) for name, field in target["predictor"].items()})
        domain = Domain(**{name: value_of(field) for name, field in target["domain"].items()})
        if target["form"] != "linear" or not {equation.response_scale, *equation.scales} <= set(SCALES):
            raise ValueError("it holds an unknown kind of predictor")
        # Using both once shows whether their arrays fit together.
        if not np.isfinite(equation.predict(equation.fills[None])).all():
            raise ValueError("its equation gives no number")
        domain.excludes(domain.low[None])
        targets[target["name"]] = Predictor(
            equation, domain, bool(target["per_hectare"]), float(target["least_observed"])
        )
    return Model(targets, document["recipe"] and Recipe.from_json(document["recipe"]), document["summary"])
