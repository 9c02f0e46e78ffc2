"""A battery of your own: a folder with a certificate NAME.gmc for each problem."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from graphmetric.arrays import as_number
from graphmetric.battery.baseline import digest
from graphmetric.battery.problem_files import read_problem
from graphmetric.battery.recipes import list_kinds
from graphmetric.battery.selection import Case, Words, as_terms, matches, without
from graphmetric.errors import InputError
from graphmetric.files.opening import FilePath
from graphmetric.formulations.problem import Problem, require_problem
from graphmetric.limits import CHECK_RTOL, RTOL
from graphmetric.text import listed, note, shown
from graphmetric.verifier import Verification, verify

Problems = Mapping[str, Problem | FilePath] | Iterable[Problem | Case | FilePath]
NOT_IN_FILE_NAMES = frozenset('/\\:*?"<>|')


def load(folder: FilePath, select: Words = (), exclude: Words = ()) -> list[Case]:
    """One case for each NAME.gmc in a folder, in the order of their names.

    Each file is verified in exact arithmetic. `select` and `exclude` are as in `cases`.

    Wide bounds still give true verdicts, but more undecided ones. A problem's kinds are its
    formulation, its options and "wide"; unequal class weights are "costs". Wider problems run
    without being asked for.

    Raises:
        InputError: If a file is damaged or its bounds do not hold, or if nothing is selected.
    """
    if not os.path.isdir(folder):
        raise InputError(f"{folder} is not a folder")
    paths = sorted(Path(folder).absolute().iterdir(), key=lambda path: path.stem)
    # Hidden files are other programs', such as the ._NAME.gmc that macOS leaves.
    found = [_as_case(p) for p in paths if p.suffix.lower() == ".gmc" and p.name[0] != "."]
    if not found:
        raise InputError(f"{folder} holds no certificate NAME.gmc: `graphmetric prove` writes them")
    matching = partial(_matching, cases=found)
    wanted = {case for term in as_terms(select) or ["*"] for case in matching(term)}
    kept = without([case for case in found if case in wanted], exclude, matching)
    return [_verified(case) for case in kept]


def prove(
    problems: Problems, folder: FilePath, rtol: float = RTOL, *, time_limit: float | None = None
) -> dict[str, Verification]:
    """Solve problems into a folder for `load`, and skip those that it already proves.

    A file that is damaged, or is another problem's, is replaced.

    Args:
        problems: A dict from names to problems; or a list of problems, cases and files for
            `read_problem`. A file is named by its stem, and a bare problem by a hash.
        folder: It is made if need be.
        rtol: The relative gap within which the bounds should meet.
        time_limit: Seconds for each problem. The bounds that it reaches by then are kept.

    Returns:
        By name, what each file proves.
    """
    return {name: proof for name, proof, _ in prove_each(problems, folder, rtol, time_limit)}


def prove_each(
    problems: Problems, folder: FilePath, rtol: float, time_limit: float | None
) -> Iterator[tuple[str, Verification, bool]]:
    """Each problem's name, what its file proves, and whether that file was there before."""
    from graphmetric.oracle.certificate import check_certifiable, write_certificate
    from graphmetric.solvers.solve import solve

    rtol, named = as_number(rtol, "rtol", high=1), _named(problems)
    for problem in named.values():
        check_certifiable(problem)
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise InputError(f"{folder} is not a folder")
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, problem in named.items():
        path = Path(folder, f"{name}.gmc")
        old = _proof_in(path, problem, rtol)
        if old is None or not old.certified:
            solution = solve(problem, rtol, time_limit=time_limit)
            if old is None or solution.upper - solution.lower < old.upper - old.lower:
                write_certificate(solution, path)
                yield name, verify(path, problem, rtol=rtol), False
                continue
        yield name, old, True


def kinds_of(problem: Problem) -> tuple[str, ...]:
    """The kinds that can be read off a problem: its formulation and its options."""
    options = {
        "margin": problem.margin > 0 and problem.formulation in ("complete", "incomplete"),
        "l2": problem.l2,
        "diagonal": problem.diagonal,
        "class_weight": len(set(problem.class_weights)) > 1,
        "trace": problem.trace,
        "loss": problem.is_squared,
        "learn_threshold": problem.learn_threshold,
    }
    return list_kinds(
        problem.formulation, ["wide"] * (problem.n_features > problem.n_nodes), options
    )


@contextmanager
def _naming(path: FilePath) -> Iterator[None]:
    """Say which of many files an error is about."""
    try:
        yield
    except InputError as error:
        if os.fspath(path) in str(error):
            raise
        raise type(error)(f"{path}: {error}") from None


def _as_case(path: Path) -> Case:
    with _naming(path):
        problem = read_problem(path)
    return Case(path.stem, kinds_of(problem), "own", path, partial(read_problem, path))


def _matching(term: str, cases: list[Case]) -> list[Case]:
    if not (found := [case for case in cases if matches(term, case.name, case.kinds)]):
        kinds = sorted({kind for case in cases for kind in case.kinds})
        raise InputError(
            f"no problem in {cases[0].certificate.parent} matches {term!r}: it has the kinds "
            f"{', '.join(kinds)}, and the names {listed([case.name for case in cases])}"
        )
    return found


def _verified(case: Case) -> Case:
    with _naming(case.certificate):
        proof = verify(case.certificate, case.problem, rtol=CHECK_RTOL)
    if not proof.confirmed:
        raise InputError(f"{case.certificate} is refuted: {'; '.join(proof.faults)}")
    lower, upper = case.bounds  # read now, so that they are those of the file that was verified
    if not proof.certified:
        note(
            "%s proves only %g <= optimum <= %g, so verdicts may be undecided",
            case.certificate,
            lower,
            upper,
        )
    return case


def _named(problems: Problems) -> dict[str, Problem]:
    if isinstance(problems, str | os.PathLike | Problem):
        problems = [problems]
    entries = problems.items() if isinstance(problems, Mapping) else ((None, p) for p in problems)
    named: dict[str, Problem] = {}
    for given, entry in entries:
        name, problem = _read(entry)
        name = name if given is None else str(given)
        if not name.isprintable() or name[:1] in ("", ".") or NOT_IN_FILE_NAMES & set(name):
            raise InputError(f"{shown(name)} cannot name a file on every system")
        if name.casefold() in map(str.casefold, named):  # one file, on macOS and Windows
            raise InputError(f"two problems are named {shown(name)}")
        named[name] = problem
    if not named:
        raise InputError("prove needs one or more problems")
    return named


def _read(entry: Any) -> tuple[str, Problem]:
    if isinstance(entry, Case):
        return entry.name, entry.problem
    if isinstance(entry, str | os.PathLike):
        with _naming(entry):
            return Path(entry).stem, read_problem(entry)
    require_problem(entry, "prove")
    return f"{entry.formulation}-{digest(entry)}", entry


def _proof_in(path: Path, problem: Problem, rtol: float) -> Verification | None:
    """What the file proves of this very problem, or None if it is of no use."""
    if not path.exists():
        return None
    with suppress(InputError):
        if (proof := verify(path, problem, rtol=rtol)).confirmed:
            return proof
    note("%s is damaged, or is another problem's: it is replaced", path)
    return None
