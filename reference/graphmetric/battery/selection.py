"""A problem of the battery with its proved bounds, and the ways to choose some."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from graphmetric.arrays import Floats
from graphmetric.battery import bare_proofs, catalogue
from graphmetric.battery.draws import Draws
from graphmetric.battery.recipes import Recipe
from graphmetric.errors import GraphMetricError, InputError
from graphmetric.formulations.problem import Problem
from graphmetric.oracle.known_bounds import tie
from graphmetric.verifier.reader import read_fields
from graphmetric.verifier.statement import difference, fingerprint, state

TIERS = ("quick", "full", "medium")
Words = str | Iterable[str]


@dataclass(frozen=True, eq=False)
class Case:
    """A named problem whose optimum is known: `lower` ≤ optimum ≤ `upper`.

    Attributes:
        kinds: Its formulation, what is special about its data, and its options.
        tier: "quick", "full" if only the full tier holds it, or "medium". From `load`, "own".
        stored: The file that keeps its proof.
    """

    name: str
    kinds: tuple[str, ...]
    tier: str
    stored: Path = field(repr=False)
    _build: Callable[[], Problem] = field(repr=False)

    @cached_property
    def problem(self) -> Problem:
        return self._build()

    @cached_property
    def certificate(self) -> Path:
        """The proof of the bounds, for `verify`. In the medium tier it is a temporary file."""
        if self.stored.suffix == bare_proofs.SUFFIX:
            return bare_proofs.join(self.stored, self.problem)
        return self.stored

    @property
    def lower(self) -> float:
        return float(self._proof["lower"])

    @property
    def upper(self) -> float:
        return float(self._proof["upper"])

    @property
    def bounds(self) -> tuple[float, float]:
        """(lower, upper), which `check` takes for this problem and refuses for any other."""
        return tie(self.problem, self.lower, self.upper)

    @property
    def factor(self) -> Floats:
        """L of one optimal M = LᵀL. There may be others."""
        entries, q = self._proof["factor"], self.problem.n_features
        return np.diag(entries) if self.problem.diagonal else entries.reshape(q, q).copy()

    @cached_property
    def _proof(self) -> dict[str, Any]:
        fields = read_fields(self.certificate)
        if fault := difference(fingerprint(fields), fingerprint(state(self.problem))):
            raise GraphMetricError(f"the certificate of {self.name} is out of date: its {fault}")
        return fields


def _of_recipe(recipe: Recipe, tier: str) -> Case:
    name, suffix = recipe.name, bare_proofs.SUFFIX if tier == "medium" else ".gmc"
    stored = Path(__file__).with_name("proofs") / f"{name}{suffix}"
    return Case(name, recipe.kinds, tier, stored, partial(_drawn, name))


def _drawn(name: str) -> Problem:
    """By name, since a process pool could not copy a recipe."""
    return RECIPES[name].build(Draws(name))


BY_TIER = [
    ("quick", catalogue.QUICK),
    ("full", catalogue.FULL_ONLY),
    ("quick", catalogue.WIDER_QUICK),
    ("full", catalogue.WIDER_FULL_ONLY),
    ("medium", catalogue.MEDIUM),
]
RECIPES = {recipe.name: recipe for _, recipes in BY_TIER for recipe in recipes}
CASES = {recipe.name: _of_recipe(recipe, tier) for tier, recipes in BY_TIER for recipe in recipes}
KINDS = tuple(sorted({k for each in catalogue.QUICK + catalogue.FULL_ONLY for k in each.kinds}))
"""The kinds of the problems that the quick and full tiers hold by default."""

OPT_IN_KINDS = tuple(sorted({k for each in CASES.values() for k in each.kinds} - set(KINDS)))
"""The kinds that only wider problems have, or those of the medium tier."""


def case(name: str) -> Case:
    """The problem of this name."""
    if name not in CASES:
        raise _unknown(name)
    return CASES[name]


def cases(tier: str = "quick", select: Words = (), exclude: Words = ()) -> list[Case]:
    """The problems of a tier that match some term of `select`, and none of `exclude`.

    A term is a kind, a name, or a name with `*` in it. Join terms with `+` to ask for all of them,
    as in "complete+diagonal". A wider problem is selected only by a term with a word that fits
    wider problems alone, such as "lmnn", "trace+diagonal" or "wider".

    The quick tier's problems have at most 276 pairs and 8 features, and the largest of the full
    tier have 19,900 pairs or 40 features. Each is drawn from the SHAKE-256 stream of its name, so
    it is the same on every platform, and is compared bit for bit with a certificate whose bounds
    meet within 1e-8. `python -m graphmetric.battery.rebuild` writes those anew.

    The kinds name the formulation, the sampling design and the options that are set: "plain" means
    none but LMNN's pull, and "weights" that each row has its own. The rest describe the data:

    - "separable": the optimum is 0. "noisy": no metric explains every label.
    - "low-rank": the constraint M ⪰ 0 binds.
    - "tied": pairs with the same difference have different labels. "duplicates": each point occurs
      twice.
    - "badly-scaled": the units range from 1e-9 to 1e9. "offset": the points lie 1e7 from the
      origin. "outlier": one node is far away.
    - "collinear": a column is constant, or depends on others exactly or nearly. "one-hot": every
      edge stays inside a category.
    - "one-class": no pair is linked, or every pair is. "sparse": there are few edges.
    - "wide": there are more features than nodes. "large": there are 100 to 400 nodes.
    - "fractional": at the optimal M, a fractional rival beats every true network.

    The medium tier shares no problem with the others. Its columns are of one scale and its optima
    exceed 0.01, so that a relative gap means something in single precision. Its "synthetic"
    problems have noisy labels from a hidden metric. Its "real" ones link each class of
    scikit-learn's wine, breast cancer, digits or diabetes table, standardised and rounded to
    multiples of 1/1024, which single precision holds exactly. Their proofs are joined with the data
    and verified on first use, so a changed table is an error. Nothing is downloaded or solved.

    Args:
        tier: "quick"; "full", which includes the quick tier; or "medium", for stochastic solvers.
        select: A term or several. The default is every problem but the wider ones.
        exclude: A term or several.

    Raises:
        InputError: If a term is unknown, or a selected one or the whole selection finds nothing.
    """
    if tier not in TIERS:
        raise InputError(f"the tier must be 'quick', 'full' or 'medium'; got {tier!r}")
    wanted = set().union(*(_selected(term, tier) for term in as_terms(select) or ["*"]))
    return without([each for name, each in CASES.items() if name in wanted], exclude, matching)


def without(selected: list[Case], exclude: Words, require: Callable[[str], object]) -> list[Case]:
    """The cases that no term matches. `require` raises for a term that is unknown.

    A kind of the battery is always known, though a folder may happen to have none of it.
    """
    for term in as_terms(exclude):
        if not any(matches(term, "", each.kinds) for each in CASES.values()):
            require(term)
        selected = [each for each in selected if not matches(term, each.name, each.kinds)]
    if not selected:
        raise InputError("every selected problem is excluded, so nothing would be tested")
    return selected


def _selected(term: str, tier: str) -> set[str]:
    found = [CASES[name] for name in matching(term)]
    if not any(all(map(_is_wider, matching(word))) for word in term.split("+")):
        found = [each for each in found if not _is_wider(each.name)]
    if not found:
        raise InputError(f"only wider problems are all of {term!r}: ask for '{term}+wider'")
    held = ("quick", "full") if tier == "full" else (tier,)
    if names := {each.name for each in found if each.tier in held}:
        return names
    other = min((each.tier for each in found), key=TIERS.index)
    raise InputError(f"no problem of the {tier} tier matches {term!r}: ask for the {other} tier")


def _is_wider(name: str) -> bool:
    return "wider" in CASES[name].kinds


def matches(term: str, name: str, kinds: Collection[str]) -> bool:
    """Whether a term asks for the problem of this name and these kinds."""
    return term == name or all(word in kinds or fnmatchcase(name, word) for word in term.split("+"))


def as_terms(words: Words) -> list[str]:
    """One term, or several, which may also be joined by commas."""
    groups = [words] if isinstance(words, str) else words
    return [term.strip() for group in groups for term in str(group).split(",")]


def matching(term: str) -> set[str]:
    """The names, in any tier, that a term matches. There is at least one."""
    if names := {name for name, each in CASES.items() if matches(term, name, each.kinds)}:
        return names
    if "+" not in term:
        raise _unknown(term)
    for word in term.split("+"):
        matching(word)  # raises if this word is the unknown one
    raise InputError(f"no problem of the battery is all of {term!r}")


def _unknown(word: str) -> InputError:
    close = get_close_matches(word, [*KINDS, *OPT_IN_KINDS, *CASES], 1)
    hint = (
        f"did you mean {close[0]!r}?" if close else "see `graphmetric battery --list --tier full`"
    )
    return InputError(f"the battery has no problem or kind {word!r}: {hint}")
