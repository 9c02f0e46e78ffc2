"""From metric-learn's fitted LMNN to a verdict. It needs `pip install ".[examples]"`."""

import warnings

from metric_learn import LMNN
from sklearn.datasets import load_wine

import graphmetric as gm

warnings.filterwarnings("ignore", "'force_all_finite' was renamed")

X, y = load_wine(return_X_y=True)  # the classes are 0, 1 and 2, as _select_targets needs
learner = LMNN().fit(X, y)

# Pose the learner's own program. It does not keep its targets, and breaks ties in its own way.
problem = gm.lmnn(X, y, pull=learner.regularization, targets=learner._select_targets(X, y))
print(gm.check(problem, factor=learner.components_, rtol=1e-2))
