"""Files of format 1 must open in every later version, and their keys are the fields of these classes."""

import io
import json
import zipfile
from dataclasses import MISSING, fields
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest

import landecho

STORED = {
    "features.recipe:Recipe": "sets custom floor ceiling returns ground_classes drop_overlap denoise cell plot_area "
    "tree_height channels channel_mapping calibrate reference_range intensity_levels",
    "features.image_recipe:ImageRecipe": "bands named unit pixel_size textures segmented segmentation",
    "features.texture:Texture": "low high window levels shifts names convention",
    "features.segmentation:Segmentation": "means spreads weights scale shape compactness window halo",
    "formats.labels:Legend": "label names given_codes parent_label parents",
    "model.classifier:Scaling": "chosen means spreads flagged",
    "model.forms.blend:Blend": "members weights",
    "model.forms.grouped:Grouped": "clusters shares",
    "model.forms.linear:Linear": "weights intercepts",
    "model.forms.machine:Machine": "vectors starts coefficients intercepts gamma",
    "model.forms.neighbours:Neighbours": "points classes worth count",
    "model.forms.quadratic:Quadratic": "rotations centres scales constants radius side",
    "model.tending_rule:TendingRule": "equation indirect threshold uncertain outgrown height profile site agreement "
    "visit_above",
}


@pytest.mark.parametrize("name", STORED)
def test_stored_fields_keep_their_names_and_new_ones_have_defaults(name):
    own, stored = fields(resolve_name(f"landecho.{name}")), set(STORED[name].split())
    needed = {each.name for each in own if each.default is each.default_factory is MISSING}
    assert needed <= stored <= {each.name for each in own}


def test_a_file_written_by_hand_predicts_what_it_says(tmp_path):
    """The mean of 2 + 3 * sqrt(h), and of a tree that gives 10 up to h = 5 and else 20. Only the former for pine."""
    with zipfile.ZipFile(path := tmp_path / "v.landecho", "w") as archive:

        def arrays(dtype, **given):
            for name, values in given.items():
                np.save(stream := io.BytesIO(), np.array(values, dtype))
                archive.writestr(f"arrays/{name}.npy", stream.getvalue())
            return {name: {"array": f"arrays/{name}.npy"} for name in given}

        shared = {"predictors": ["h"], "response_scale": "none", "ratio": 1.0} | arrays(float, fills=[4])
        equation = shared | {"scales": ["sqrt"]}
        equation |= arrays(float, shifts=[0], least=[0], coefficients=[2, 3], covariance=np.eye(2), limits=[0, 99])
        trees = {"form": "trees", "boosted": False}
        trees |= arrays("f4", edges=[[5] + [np.inf] * 254], values=[-5, 5], baseline=[15])
        trees |= arrays("i4", roots=[0], nodes=[[0, ~0, ~1]], leaf_starts=[0, 1, 2], outputs=[0, 0])
        target = {
            "estimate": {"members": [equation, shared | {"trees": trees}], "weights": [0.5, 0.5]},
            "by_stratum": {"kind=pine": {"members": [equation], "weights": [1.0]}},
            "equation": equation,
            "rules": {
                "per_hectare": False,
                "of_trees": False,
                "amount": False,
                "cap": 16.0,
                "parts": [],
                "weight": None,
            },
            "least_observed": 1.0,
            "saw_bare": False,
            "errors": {"scale": 1.0, "power": 0.0, "floor": 1.0, "correlation": 0.5},
        }
        domain = {"names": ["h"], "radius": 9.0} | arrays(float, low=[1], high=[10], spread=[3], samples=[[0], [3]])
        attributes = {"numeric": [], "levels": {"kind": ["oak", "pine"]}}
        quantities = {"targets": {"v": target}, "domains": [domain], "attributes": attributes, "tending": None}
        document = {"format": 1, "landecho": "0.1.0", "quantities": quantities, "summary": {}}
        archive.writestr("model.json", json.dumps(document | dict.fromkeys(["recipe", "image", "classes"])))
    found = landecho.predict(path, pd.DataFrame({"h": [4, 9, 9, 16], "kind": ["oak", "oak", "Pine", "oak"]}))
    assert found["v_predicted"].tolist() == [9, 15.5, 11, 16]
    assert found["extrapolated"].tolist() == [0, 0, 0, 1]
