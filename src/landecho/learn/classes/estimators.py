"""The methods that scikit-learn fits. Importing it takes a second or two, so only they do."""

import numpy as np
from sklearn import config_context
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from threadpoolctl import ThreadpoolController

from landecho.learn.classes.freezing import Bins, frozen_boosting, frozen_forest, frozen_logistic, frozen_machine
from landecho.learn.classes.problem import Fit, Problem

_THREAD_POOLS = ThreadpoolController()
_MOST_FOR_SVM = 20_000  # its time grows with the square


def random_forest(problem: Problem) -> Fit:
    parameters, bins = problem.parameters, Bins.of(problem.features, problem.classes)
    forest = (ExtraTreesClassifier if parameters.get("extra") else RandomForestClassifier)(
        parameters.get("trees", 100),
        max_depth=parameters.get("depth"),
        min_samples_leaf=parameters.get("leaf", 1),
        max_features=min(parameters["features"], len(problem.features)) if "features" in parameters else "sqrt",
        random_state=problem.seed,
    )
    with config_context(assume_finite=True, skip_parameter_validation=True):
        forest.fit(bins.rounded(problem.features), problem.classes)
    return Fit(problem.balanced(frozen_forest(forest, bins)), {})


def boosting(problem: Problem) -> Fit:
    parameters, bins = problem.parameters, Bins.of(problem.features, problem.classes)
    booster = HistGradientBoostingClassifier(
        max_iter=parameters.get("trees", 100),
        max_depth=parameters.get("depth"),
        learning_rate=parameters.get("rate", 0.1),
        min_samples_leaf=parameters.get("leaf", int(np.clip(problem.counts.min() // 2, 2, 20))),
        l2_regularization=1.0,
        early_stopping=False,  # its random hold-out would part the pixels of a polygon
        class_weight="balanced" if problem.balance else None,
        random_state=problem.seed,
    )
    with _THREAD_POOLS.limit(limits=1, user_api="openmp"):  # the folds already take the cores
        booster.fit(bins.rounded(problem.features), problem.classes)
    return Fit(frozen_boosting(booster, bins), {})


def svm(problem: Problem) -> Fit:
    parameters, part = problem.parameters, problem.at_most(_MOST_FOR_SVM)
    machine = SVC(
        C=parameters.get("cost", 1.0),
        gamma=parameters.get("gamma", 1 / len(problem.features)),
        max_iter=parameters.get("iterations", -1),
        class_weight="balanced" if problem.balance else None,
        cache_size=100,
        random_state=problem.seed,
    )
    machine.fit(part.features.T, part.classes)
    return Fit(frozen_machine(machine), {} if part is problem else {"fitted_on": len(part.classes)})


def logistic(problem: Problem) -> Fit:
    regression = LogisticRegression(
        C=problem.parameters.get("cost", 1.0),
        max_iter=problem.parameters.get("iterations", 500),
        class_weight="balanced" if problem.balance else None,
    )
    return Fit(frozen_logistic(regression.fit(problem.features.T.astype(float), problem.classes)), {})
