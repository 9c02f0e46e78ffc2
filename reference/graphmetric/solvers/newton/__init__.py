"""The linear algebra of a Newton step, which the interior-point and smoothing methods share."""
