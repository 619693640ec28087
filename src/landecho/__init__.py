"""Land-cover maps and forest inventories from laser scans and images, with known accuracy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from landecho.version import __version__ as __version__

if TYPE_CHECKING:
    from landecho.cloud.custom_metrics import ZonePoints
    from landecho.errors import LandechoError
    from landecho.formats.images import Image
    from landecho.formats.rasters import Raster
    from landecho.jobs.assess import assess
    from landecho.jobs.calibrate import calibrate
    from landecho.jobs.cluster import cluster
    from landecho.jobs.compare import compare
    from landecho.jobs.demo import demo
    from landecho.jobs.denoise import denoise
    from landecho.jobs.density import Density, density
    from landecho.jobs.ground import ground
    from landecho.jobs.info import info
    from landecho.jobs.inventory import inventory
    from landecho.jobs.inventory_results import Inventory
    from landecho.jobs.landcover import Landcover, landcover
    from landecho.jobs.majority import majority
    from landecho.jobs.metrics import metrics
    from landecho.jobs.normalize import normalize
    from landecho.jobs.pca import pca
    from landecho.jobs.predict import predict
    from landecho.jobs.rasterize import rasterize
    from landecho.jobs.recode import recode
    from landecho.jobs.sample import sample
    from landecho.jobs.segment import segment
    from landecho.jobs.sieve import sieve
    from landecho.jobs.tally import tally
    from landecho.jobs.texture import texture
    from landecho.jobs.thin import thin
    from landecho.jobs.train import train
    from landecho.jobs.trees import Trees, trees
    from landecho.jobs.vectorize import vectorize
    from landecho.learn.classes.estimator import Classifier
    from landecho.model.model import Model

__all__ = [
    "Classifier",
    "Density",
    "Image",
    "Inventory",
    "Landcover",
    "LandechoError",
    "Model",
    "Raster",
    "Trees",
    "ZonePoints",
    "assess",
    "calibrate",
    "cluster",
    "compare",
    "demo",
    "denoise",
    "density",
    "ground",
    "info",
    "inventory",
    "landcover",
    "majority",
    "metrics",
    "normalize",
    "pca",
    "predict",
    "rasterize",
    "recode",
    "sample",
    "segment",
    "sieve",
    "tally",
    "texture",
    "thin",
    "train",
    "trees",
    "vectorize",
]

# Names load on first use, so that each command imports only what it needs. The rest are jobs, named as their modules.
_MODULES = {
    "Classifier": "learn.classes.estimator",
    "Density": "jobs.density",
    "Image": "formats.images",
    "Inventory": "jobs.inventory_results",
    "Landcover": "jobs.landcover",
    "LandechoError": "errors",
    "Model": "model.model",
    "Raster": "formats.rasters",
    "Trees": "jobs.trees",
    "ZonePoints": "cloud.custom_metrics",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'landecho' has no attribute {name!r}")
    return getattr(import_module(f"landecho.{_MODULES.get(name, f'jobs.{name}')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
