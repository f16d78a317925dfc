"""The public API. Names load on first use, so that `bench --help` never imports torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from benchmark.api.backbone import Backbone as Backbone
    from benchmark.api.dataset import Crop as Crop
    from benchmark.api.dataset import Data as Data
    from benchmark.api.dataset import Dataset as Dataset
    from benchmark.api.files import Files as Files
    from benchmark.api.folders import File as File
    from benchmark.api.folders import Folder as Folder
    from benchmark.api.hierarchy import Hierarchy as Hierarchy
    from benchmark.api.hooks import hookimpl as hookimpl
    from benchmark.api.images import ImageSet as ImageSet
    from benchmark.api.images import Splits as Splits
    from benchmark.api.loss import Batch as Batch
    from benchmark.api.loss import Objective as Objective
    from benchmark.api.loss import Phase as Phase
    from benchmark.api.loss import Range as Range
    from benchmark.api.loss import Regularizer as Regularizer
    from benchmark.api.loss import Task as Task
    from benchmark.api.maths.contract import LinearContract as LinearContract
    from benchmark.api.maths.geometry import class_means as class_means
    from benchmark.api.maths.geometry import masked_pearson as masked_pearson
    from benchmark.api.maths.geometry import pairwise_distances as pairwise_distances
    from benchmark.api.maths.geometry import unit_rows as unit_rows
    from benchmark.api.maths.tree import ancestor_log_probabilities as ancestor_log_probabilities
    from benchmark.api.maths.tree import sum_by_node as sum_by_node
    from benchmark.api.maths.tree import tree_correlation as tree_correlation
    from benchmark.api.protocol import Context as Context
    from benchmark.api.protocol import DatasetSpec as DatasetSpec
    from benchmark.api.protocol import Metric as Metric
    from benchmark.api.protocol import Model as Model
    from benchmark.api.protocol import Protocol as Protocol
    from benchmark.api.protocol import Stage as Stage
    from benchmark.api.recipe import Recipe as Recipe
    from benchmark.api.tracker import Subject as Subject
    from benchmark.api.tracker import Tracker as Tracker
    from benchmark.errors import InputError as InputError
    from benchmark.errors import MissingData as MissingData
    from benchmark.errors import Skip as Skip
    from benchmark.errors import all_of as all_of
    from benchmark.errors import unknown as unknown
    from benchmark.library import load_model as load_model
    from benchmark.library import make_loss as make_loss
    from benchmark.library import run as run

_NAMES_BY_MODULE = {
    "api.backbone": ["Backbone"],
    "api.dataset": ["Crop", "Data", "Dataset"],
    "api.files": ["Files"],
    "api.folders": ["File", "Folder"],
    "api.hierarchy": ["Hierarchy"],
    "api.hooks": ["hookimpl"],
    "api.images": ["ImageSet", "Splits"],
    "api.loss": ["Batch", "Objective", "Phase", "Range", "Regularizer", "Task"],
    "api.maths.contract": ["LinearContract"],
    "api.maths.geometry": ["class_means", "masked_pearson", "pairwise_distances", "unit_rows"],
    "api.maths.tree": ["ancestor_log_probabilities", "sum_by_node", "tree_correlation"],
    "api.protocol": ["Context", "DatasetSpec", "Metric", "Model", "Protocol", "Stage"],
    "api.recipe": ["Recipe"],
    "api.tracker": ["Subject", "Tracker"],
    "errors": ["InputError", "MissingData", "Skip", "all_of", "unknown"],
    "library": ["load_model", "make_loss", "run"],
}
MODULE_OF = {
    name: f"benchmark.{module}" for module, names in _NAMES_BY_MODULE.items() for name in names
}
__all__ = sorted(MODULE_OF)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "testing":
            return import_module("benchmark.testing")
        if name not in MODULE_OF:
            raise AttributeError(f"module 'benchmark' has no attribute {name!r}")
        return getattr(import_module(MODULE_OF[name]), name)
