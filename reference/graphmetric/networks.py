"""Structured networks beyond the names in `gm`: other structures, algorithms and results."""

from graphmetric.inference.cliques import union_of_cliques
from graphmetric.inference.costs import ProductCosts
from graphmetric.inference.distribution import match_degree_distribution
from graphmetric.inference.evaluation import RocCurve
from graphmetric.inference.network import Network
from graphmetric.inference.points import PointCosts
from graphmetric.inference.relaxation import Relaxation
from graphmetric.inference.structures import structure_of
from graphmetric.inference.tours import chain, cycle
from graphmetric.inference.trees import spanning_forest, spanning_tree
from graphmetric.learning.cutting import StructuredFit
from graphmetric.learning.extragradient import dual_extragradient
from graphmetric.learning.prediction import Prediction
from graphmetric.learning.relaxation_cost import RelaxationCost, relaxation_cost
from graphmetric.learning.selection import Selection
from graphmetric.learning.subgradient import SlidesStep, slides_step, worst_offender_descent
from graphmetric.learning.transduction import TransductiveFit

__all__ = [
    "Network",
    "PointCosts",
    "Prediction",
    "ProductCosts",
    "Relaxation",
    "RelaxationCost",
    "RocCurve",
    "Selection",
    "SlidesStep",
    "StructuredFit",
    "TransductiveFit",
    "chain",
    "cycle",
    "dual_extragradient",
    "match_degree_distribution",
    "relaxation_cost",
    "slides_step",
    "spanning_forest",
    "spanning_tree",
    "structure_of",
    "union_of_cliques",
    "worst_offender_descent",
]
