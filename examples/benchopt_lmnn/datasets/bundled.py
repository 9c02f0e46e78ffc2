import numpy as np
from benchopt import BaseDataset
from sklearn import datasets, preprocessing


class Dataset(BaseDataset):
    """Up to so many rows of a table that comes with scikit-learn."""

    name = "bundled"
    parameters = {"table": ["wine", "breast_cancer"], "rows": [200], "scaled": [True, False]}

    def get_data(self):
        X, y = getattr(datasets, f"load_{self.table}")(return_X_y=True)
        kept = np.random.default_rng(0).permutation(len(y))[: self.rows]
        return {"X": preprocessing.scale(X[kept]) if self.scaled else X[kept], "y": y[kept]}
