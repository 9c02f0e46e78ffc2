"""Edmonds's primal-dual method, for given degrees on a sparse graph, in integers.

Any multipliers will do as a start: an edge is taken if its reduced cost is negative, and its slack
is the size of that cost. An alternating tree then grows from each node with the wrong degree, along
edges without slack, while the multipliers in the trees move at unit speed. When two trees meet, the
edges between their roots are flipped and both are taken down. An odd cycle in a tree shrinks to a
blossom, whose multiplier is that of an inequality in `blossoms`. Its teeth are the taken edges that
leave it, except that one edge, its base, counts the other way.

Edge e has the halves 2e and 2e + 1, one at each end. Nothing here is trusted: `matching_bound`
checks the multipliers.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush

import numpy as np

from graphmetric.arrays import Ints
from graphmetric.data.pairs import count_degrees
from graphmetric.inference.grid import Exact

EVENTS_PER_YIELD = 256
"""Most events are so quick that a look at the clock after each would show."""


@dataclass(eq=False, slots=True)
class Part:
    """A node, or a blossom: a cycle of parts, of which the first holds the base.

    Attributes:
        label: One of its nodes. A blossom takes over the label of its largest child, so that
            shrinking and expanding it touch only the nodes of the others.
        size: The number of its nodes.
        links: For each child, the half by which the cycle leaves it.
        inner_base: The base that the edges inside still fit. They are flipped only on expanding.
        depth: The sum of the multipliers of the blossoms in it with its label, itself included.
        tree: The key of its tree.
        entry: The half by which that tree reached it.
        speed: Of its multiplier: 1 or −1 in a tree, and else 0.
        since: The time up to which `dual` and the slacks are booked.
    """

    label: int
    size: int = 1
    children: Sequence["Part"] = ()
    links: Sequence[int] = ()
    base: int = -1
    inner_base: int = -1
    dual: int = 0
    depth: int = 0
    tree: int = -1
    entry: int = -1
    speed: int = 0
    since: int = 0


class Matcher:
    """The edges taken so far, and the multipliers for which they are the cheapest.

    The last node is the outside, which is in no tree and absorbs any path that reaches it. Costs
    and multipliers must be even, so that trees meet at whole times.

    Attributes:
        missing: The edges that each node lacks. A surplus is negative.
        taken: For each edge, and then for two stubs that stand for a surplus and a missing edge.
        slacks: Of the edges, before the blossoms around both ends are taken off.
        depths: For each node, those blossoms' multipliers, less the `depth` of the outermost.
        labels: For each node, the label of the outermost part around it.
        members: For each label, the nodes of its outermost part. Those of any blossom are in a row.
        tops: For each label, its outermost part.
        trees: The parts that are or were in each tree, by its root or its edge from the outside.
        events: A heap of the times at which an edge may run out of slack or a blossom must expand.
        queued: For each edge, the time of its first event.
    """

    def __init__(self, ends: Ints, reduced: Exact, degrees: Ints) -> None:
        n, taken = len(degrees), reduced < 0
        self.missing = (degrees - count_degrees(ends[taken], n)).tolist()
        self.taken, self.slacks = [*taken.tolist(), False, True], np.abs(reduced).tolist()
        self.labels, self.depths = list(range(n)), [0] * n
        self.stubs = ends.size
        self.node_at = [self.labels[node] for node in ends.ravel().tolist()] + [0] * 4
        order = np.argsort(ends.ravel(), kind="stable").tolist()
        stops = count_degrees(ends, n).cumsum().tolist()
        self.halves = [order[start:stop] for start, stop in itertools.pairwise([0, *stops])]
        self.leaves = [Part(node) for node in range(n)]
        self.tops, self.members = self.leaves.copy(), [[node] for node in range(n)]
        self.outside = self.leaves[-1]
        self.now, self.tickets = 0, itertools.count()
        self.trees: dict[int, list[Part]] = {}
        self.queued: list[float] = [math.inf] * len(ends)
        self.events: list[tuple[int, int, int, Part | None]] = []
        # Ties need no search. Those to the outside come last in the list, and are tried first.
        for edge in np.flatnonzero(reduced == 0)[::-1].tolist():
            i, j = self.node_at[2 * edge : 2 * edge + 2]
            if self.missing[i] > 0 and self.missing[j] > 0:
                self.taken[edge] = True
                self.missing[i] -= 1
                self.missing[j] -= 1

    @property
    def is_stuck(self) -> bool:
        """Whether `run` found that the graph has no such degrees.

        The speeds are then a ray of multipliers, along which the bound grows for ever.
        """
        return bool(self.trees or self.outside.speed)

    def run(self, *, fix_outside: bool) -> Iterator[int]:
        """Put the degrees right, and yield now and then how many are still to do."""
        node = self.outside.label
        for root in range(node):
            self._plant(root)
        yield from self._grow(lambda: len(self.trees))
        if fix_outside and self.missing[node] and not self.trees:
            # Now its multiplier moves, and a tree grows from each edge that loses all slack.
            self.outside.speed, self.outside.since = 1 if self.missing[node] > 0 else -1, self.now
            self._watch([node])
            yield from self._grow(lambda: abs(self.missing[node]))
            if not self.missing[node]:
                self.halt()

    def _grow(self, to_do: Callable[[], int]) -> Iterator[int]:
        for count in itertools.count():
            if not (to_do() and self.events):
                return
            if count % EVENTS_PER_YIELD == 0:
                yield to_do()
            self.now, _, half, blossom = heappop(self.events)
            if blossom is not None:
                if blossom.speed < 0 and blossom.since + blossom.dual == self.now:
                    self._expand(blossom)
            elif self.queued[half >> 1] == self.now:
                self.queued[half >> 1] = math.inf
                if self._due(half) == self.now:
                    self._cross(half)
                else:
                    self._queue([half])

    def halt(self) -> None:
        """Book the multipliers of any trees that are left."""
        for part in itertools.chain([self.outside], *self.trees.values()):
            self._stop(part)
        self.trees.clear()

    def unwind(self) -> tuple[list[int], list[Part]]:
        """Open every blossom, which puts `taken` right, and ends the search.

        Returns the blossoms, and the nodes in an order in which each blossom begins at its label.
        """
        parts = [self.tops[label] for label in dict.fromkeys(self.labels)]
        order = [node for part in parts for node in self.members[part.label]]
        for part in parts:
            if part.children:
                self._split(part)
                parts += part.children
        return order, [part for part in parts if part.children]

    def _top(self, half: int) -> Part:
        return self.tops[self.labels[self.node_at[half]]]

    def _sign(self, part: Part, half: int) -> int:
        """How much slack the edge loses when the part's multiplier rises by 1."""
        return -1 if (half == part.base if part.children else self.taken[half >> 1]) else 1

    def _due(self, half: int) -> int | None:
        """When the edge runs out of slack, if it does."""
        i, j = self.node_at[half], self.node_at[half ^ 1]
        near, far = self.tops[self.labels[i]], self.tops[self.labels[j]]
        if near is far:
            return None
        here = near.speed and near.speed * self._sign(near, half)
        there = far.speed and far.speed * self._sign(far, half ^ 1)
        if here + there <= 0:
            return None
        slack = self.slacks[half >> 1] - self.depths[i] - near.depth - self.depths[j] - far.depth
        return (slack + here * near.since + there * far.since) // (here + there)

    def _queue(self, halves: list[int]) -> None:
        queued = self.queued
        for half in halves:
            if (due := self._due(half)) is not None and due < queued[half >> 1]:
                queued[half >> 1] = due
                heappush(self.events, (due, next(self.tickets), half, None))

    def _watch(self, nodes: list[int]) -> None:
        """Queue the edges by which these nodes leave their outermost parts."""
        labels, node_at, halves = self.labels, self.node_at, self.halves
        self._queue([h for i in nodes for h in halves[i] if labels[node_at[h ^ 1]] != labels[i]])

    def _plant(self, root: int) -> None:
        """Start a tree at a node whose degree is wrong. A stub stands in for one edge of that."""
        if missing := self.missing[root]:
            self.missing[root] -= 1 if missing > 0 else -1
            self._enter(self.leaves[root], self.stubs + 2 * (missing > 0), root)

    def _start(self, part: Part, entry: int, tree: int) -> None:
        """Put the part in a tree, at the speed that keeps its entry without slack."""
        part.tree, part.entry, part.since = tree, entry, self.now
        part.speed = -self._sign(part, entry)
        self.trees.setdefault(tree, []).append(part)

    def _enter(self, part: Part, entry: int, tree: int) -> None:
        self._start(part, entry, tree)
        self._schedule(part)

    def _schedule(self, part: Part) -> None:
        if part.children and part.speed < 0:  # only its base loses slack
            heappush(self.events, (self.now + part.dual, next(self.tickets), -1, part))
            self._queue([part.base])
        else:
            self._watch(self.members[part.label])

    def _stop(self, part: Part) -> None:
        """Book the change in the part's multiplier, and take it out of its tree."""
        change, part.speed = part.speed * (self.now - part.since), 0
        part.dual += change
        if part.children:
            part.depth += change
            if part.base < self.stubs:
                self.slacks[part.base >> 1] += 2 * change
        elif change:
            slacks, taken = self.slacks, self.taken
            for half in self.halves[part.label]:
                slacks[half >> 1] += change if taken[half >> 1] else -change

    def _cross(self, half: int) -> None:
        """Follow an edge that has run out of slack."""
        near, far = self._top(half), self._top(half ^ 1)
        if not near.speed or (near is self.outside and far.speed):
            half, near, far = half ^ 1, far, near
        if far is self.outside:
            self._augment([half])
        elif not far.speed:
            self._enter(far, half ^ 1, ~half if near is self.outside else near.tree)
        elif far.tree == near.tree:
            self._end_within(self._shrink(half))
        else:
            self._augment([half, half ^ 1])

    def _end_within(self, blossom: Part) -> None:
        """If a new blossom holds a root that is two edges off its degree, put both right."""
        root = blossom.tree
        if root >= 0 and self.missing[root] and self.leaves[root] in blossom.children:
            is_short = self.missing[root] > 0
            self.missing[root] -= 1 if is_short else -1
            stub = self.stubs + 1 + 2 * (not is_short)  # as it is once the path is flipped
            self.node_at[stub] = root
            self._augment([stub])

    def _augment(self, halves: list[int]) -> None:
        """Flip an edge, and the paths from these halves of it to their roots."""
        lasts = [self._top(half) for half in halves]
        parts = [part for last in lasts for part in self.trees.pop(last.tree) if part.speed]
        # Other trees have not queued the edges to which these parts were giving slack.
        freed = self._giving_slack(parts)
        for part in parts:
            self._stop(part)
        self._flip(halves[0])
        for part, half in zip(lasts, halves, strict=True):
            while True:
                _reroute(part, half, part.entry)
                self._flip(part.entry)
                if (above := self._above(part)) is part:
                    break
                half, part = part.entry ^ 1, above
        if halves[0] >= self.stubs:
            self._split(lasts[0])  # a stub cannot stay a base
            freed += [node for part in lasts[0].children for node in self.members[part.label]]
        self._watch(freed)
        self._queue([part.base for part in parts if 0 <= part.base < self.stubs])
        for root in [last.tree for last in lasts if last.tree >= 0]:
            self._plant(root)

    def _flip(self, half: int) -> None:
        if half >= self.stubs:
            return
        edge, outside = half >> 1, self.outside
        if self.node_at[half | 1] == outside.label:
            gain = self._sign(outside, half)
            self.missing[outside.label] -= gain
            # What the outside has yet to book will be booked with the other sign.
            self.slacks[edge] -= 2 * gain * outside.speed * (self.now - outside.since)
        self.taken[edge] ^= True

    def _giving_slack(self, parts: list[Part]) -> list[int]:
        """The nodes of all the parts but the rising blossoms, which give slack only to a base."""
        others = (part for part in parts if not part.children or part.speed < 0)
        return [node for part in others for node in self.members[part.label]]

    def _above(self, part: Part) -> Part:
        """The part's parent in the tree. The root is its own."""
        above = part if part.entry >= self.stubs else self._top(part.entry ^ 1)
        return part if above is self.outside else above

    def _shrink(self, half: int) -> Part:
        """Make a blossom of the cycle that the edge closes in the tree."""
        down, up = [self._top(half)], [self._top(half ^ 1)]
        seen = {*down, *up}
        for path in itertools.cycle((down, up)):
            if (fork := self._above(path[-1])) is not path[-1]:
                path.append(fork)
                if fork in seen:
                    break
                seen.add(fork)
        down, up = down[: down.index(fork)][::-1], up[: up.index(fork)]
        children = [fork, *down, *up]
        links = [*(part.entry ^ 1 for part in down), half, *(part.entry for part in up)]
        unwatched = self._giving_slack(children)
        for child in children:
            self._stop(child)
        self._start(blossom := self._merge(children, links, fork.entry), fork.entry, fork.tree)
        self._watch(unwatched)
        return blossom

    def _merge(self, children: Sequence[Part], links: Sequence[int], base: int) -> Part:
        largest = max(children, key=lambda child: child.size)
        members = self.members[largest.label]
        for child in children:
            if child is not largest:
                self._relabel(child, largest.label, child.depth - largest.depth)
                members += self.members[child.label]
        blossom = Part(
            largest.label, len(members), children, links, base, base, depth=largest.depth
        )
        self.tops[blossom.label] = blossom
        return blossom

    def _relabel(self, part: Part, label: int, change: int) -> None:
        labels, depths = self.labels, self.depths
        for node in self.members[part.label]:
            labels[node] = label
            depths[node] += change

    def _split(self, blossom: Part) -> None:
        """Make the children outermost, and flip the edges between them to fit the base."""
        for child in blossom.children:
            self.tops[child.label] = child
            if child.label == blossom.label:
                del self.members[child.label][child.size :]
            else:
                self._relabel(child, child.label, blossom.depth - child.depth)
        if blossom.base == blossom.inner_base:
            return
        route = self._route(blossom, blossom.base, is_flipped=True)
        for child, first, second in route:
            _reroute(child, first, second)
        for _, entry, _ in route[1:]:
            self.taken[entry >> 1] ^= True
        children, links, place = (
            blossom.children,
            blossom.links,
            blossom.children.index(route[0][0]),
        )
        blossom.children = [*children[place:], *children[:place]]
        blossom.links, blossom.inner_base = [*links[place:], *links[:place]], blossom.base

    def _route(self, blossom: Part, half: int, *, is_flipped: bool) -> list[tuple[Part, int, int]]:
        """The way from a half to a split blossom's inner base: each child, with halves in and out.

        `is_flipped` says that the half's own edge is flipped already.
        """
        children, links, child = blossom.children, blossom.links, self._top(half)
        place, sign = children.index(child), self._sign(child, half)
        if (-sign if is_flipped and not child.children else sign) != self._sign(
            child, links[place]
        ):
            parts, outs = [*children[place:], children[0]], list(links[place:])
        else:
            parts, outs = list(children[place::-1]), [link ^ 1 for link in links[:place][::-1]]
        ins = [half, *(out ^ 1 for out in outs)]
        return list(zip(parts, ins, [*outs, blossom.inner_base], strict=True))

    def _expand(self, blossom: Part) -> None:
        """Undo a blossom whose multiplier has fallen to 0, and keep the tree's way through it."""
        self._stop(blossom)
        self._split(blossom)
        route = self._route(blossom, blossom.entry, is_flipped=False)
        if len(route) > len(blossom.children):  # the cycle would close again at once
            again = self._merge(blossom.children, blossom.links, blossom.entry)
            self._enter(again, blossom.entry, blossom.tree)
            return
        for child, entry, _ in route:
            self._start(child, entry, blossom.tree)
        for child in blossom.children:
            self._schedule(child)


def _reroute(part: Part, first: int, second: int) -> None:
    """A flipped path passes a blossom by its base and one other half, which becomes the base."""
    if part.children:
        part.base = second if first == part.base else first
