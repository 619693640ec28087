"""The part of the model file that holds quantities."""

from typing import Any

import numpy as np

from landecho.model.attributes import Attributes
from landecho.model.domain import Domain
from landecho.model.equation import Equation
from landecho.model.error_size import ErrorSize
from landecho.model.estimate import Estimate, Member, TreeMean
from landecho.model.packing import Packer, Unpacker
from landecho.model.quantity_model import Predictor, QuantityModel, Rules
from landecho.model.tending_rule import TendingRule


def packed_quantities(model: QuantityModel, packer: Packer) -> dict[str, Any]:
    def estimate(each: Estimate) -> dict[str, Any]:
        return {"members": list(map(packer.fields, each.members)), "weights": each.weights}

    targets = {
        name: vars(target)
        | {"estimate": estimate(target.estimate), "equation": packer.fields(target.equation)}
        | {"by_stratum": {stratum: estimate(each) for stratum, each in target.by_stratum.items()}}
        | {"rules": vars(target.rules), "errors": vars(model.errors[name])}
        for name, target in model.targets.items()
    }
    return {
        "targets": targets,
        "domains": list(map(packer.fields, model.domains)),
        "attributes": vars(model.attributes),
        "tending": model.tending and vars(model.tending) | {"equation": packer.fields(model.tending.equation)},
    }


def unpacked_quantities(part: dict[str, Any], unpacker: Unpacker, shared: dict[str, Any]) -> QuantityModel:
    def member(packed: dict[str, Any]) -> Any:
        found: Member = (TreeMean if "trees" in packed else Equation)(**unpacker.fields(packed))
        if not found.is_sound():
            raise ValueError("it holds a predictor that gives no number")
        return found

    def estimate(packed: dict[str, Any]) -> Estimate:
        return Estimate(tuple(map(member, packed["members"])), tuple(map(float, packed["weights"])))

    targets = {
        name: Predictor(
            estimate(each["estimate"]),
            {stratum: estimate(packed) for stratum, packed in each["by_stratum"].items()},
            member(each["equation"]),
            Rules(**unpacker.fields(each["rules"])),
            float(each["least_observed"]),
            bool(each["saw_bare"]),
        )
        for name, each in part["targets"].items()
    }
    if not targets:
        raise ValueError("it predicts nothing")
    tending, attributes = part["tending"], part["attributes"]
    levels = {name: tuple(each) for name, each in attributes["levels"].items()}
    model = QuantityModel(
        targets=targets,
        domains=tuple(Domain(**unpacker.fields(each)) for each in part["domains"]),
        errors={name: ErrorSize(**each["errors"]) for name, each in part["targets"].items()},
        attributes=Attributes(tuple(attributes["numeric"]), levels),
        tending=tending
        and TendingRule(**unpacker.fields(tending | {"equation": None}) | {"equation": member(tending["equation"])}),
        **shared,
    )
    # Using it once shows whether its parts fit together.
    model.apply({name: each.low[k : k + 1] for each in model.domains for k, name in enumerate(each.names)}, np.ones(1))
    return model
