"""Edmonds's primal-dual method, for given degrees on a sparse graph, in integers.

Any multipliers will do as a start: an edge is taken if its reduced cost is negative, and its slack
is the size of that cost. A tree then grows from a node with the wrong degree, along edges without
slack, while the multipliers in the tree move at unit speed. It ends at another such node, and the
edges on the way are flipped. An odd cycle in the tree shrinks to a blossom, whose multiplier is
that of an inequality in `blossoms`. Its teeth are the taken edges that leave it, except that one
edge, its base, counts the other way.

Edge e has the halves 2e and 2e + 1, one at each end. Nothing here is trusted: the caller checks the
edges and the bound.
"""

import heapq
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from graphmetric.arrays import Ints
from graphmetric.inference.grid import Exact


@dataclass(eq=False, slots=True)
class Part:
    """A node, or a blossom: a cycle of parts, of which the first holds the base.

    Attributes:
        links: For each child, the half by which the cycle leaves it.
        entry: The half by which the tree reached it.
        speed: Of its multiplier: 1 or −1 in the tree, and 0 outside.
        since: The time up to which `dual` and the slacks are booked.
    """

    nodes: list[int]
    children: list["Part"] = field(default_factory=list)
    links: list[int] = field(default_factory=list)
    parent: "Part | None" = None
    base: int = -1
    dual: int = 0
    entry: int = -1
    speed: int = 0
    since: int = 0


class Matcher:
    """The edges taken so far, and the multipliers for which they are the cheapest.

    Attributes:
        taken: For each edge, and then for two stubs that stand for a surplus and a missing edge.
        slacks: Of the edges, before `depths` is taken off at both ends.
        depths: For each node, the sum of the multipliers of the blossoms around it.
    """

    def __init__(self, ends: Ints, reduced: Exact, degrees: Ints) -> None:
        n, taken = len(degrees), reduced < 0
        self.missing = (degrees - np.bincount(ends[taken].ravel(), minlength=n)).tolist()
        self.taken, self.slacks = [*taken.tolist(), False, True], np.abs(reduced).tolist()
        self.stubs, self.node_at = ends.size, [*ends.ravel().tolist(), 0, 0, 0, 0]
        self.halves: list[list[int]] = [[] for _ in range(n)]
        for half, node in enumerate(self.node_at[: self.stubs]):
            self.halves[node].append(half)
        self.leaves = [Part([node]) for node in range(n)]
        self.tops, self.depths = self.leaves.copy(), [0] * n
        self.now, self.tickets = 0, itertools.count()
        self.tree: list[Part] = []
        self.events: list[tuple[int, int, int, Part | None]] = []

    def blossoms(self) -> Iterator[Part]:
        """Those with a multiplier above 0."""
        parts = list(dict.fromkeys(self.tops))
        for part in parts:
            parts += part.children
            if part.children and part.dual > 0:
                yield part

    def mend(self, root: int) -> bool:
        """Bring the root one edge nearer to its degree. False means that the graph cannot."""
        self.now, self.tree, self.events = 0, [], []
        self._enter(self.leaves[root], self._use_stub(root))
        while self.events:
            self.now, _, half, blossom = heapq.heappop(self.events)
            if blossom is not None:
                if blossom.speed < 0:
                    self._expand(blossom)
            elif (due := self._due(half)) == self.now:
                if self._cross(half):
                    return True
            elif due is not None:
                heapq.heappush(self.events, (due, next(self.tickets), half, None))
        return False

    def _use_stub(self, node: int) -> int:
        is_short = self.missing[node] > 0
        self.missing[node] -= 1 if is_short else -1
        return self.stubs + 2 * is_short

    def _wear(self, part: Part, half: int) -> int:
        """How much slack the edge loses when the part's multiplier rises by 1."""
        return -1 if (half == part.base if part.children else self.taken[half >> 1]) else 1

    def _due(self, half: int) -> int | None:
        """When the edge runs out of slack, if it does."""
        i, j = self.node_at[half], self.node_at[half ^ 1]
        near, far = self.tops[i], self.tops[j]
        if near is far:
            return None
        here = near.speed and near.speed * self._wear(near, half)
        there = far.speed and far.speed * self._wear(far, half ^ 1)
        if here + there <= 0:
            return None
        slack = self.slacks[half >> 1] - self.depths[i] - self.depths[j]
        return (slack + here * near.since + there * far.since) // (here + there)

    def _watch(self, part: Part) -> None:
        """Schedule the edges that leave the part."""
        tops, node_at = self.tops, self.node_at
        top = tops[part.nodes[0]]
        for node in part.nodes:
            for half in self.halves[node]:
                if tops[node_at[half ^ 1]] is not top and (due := self._due(half)) is not None:
                    heapq.heappush(self.events, (due, next(self.tickets), half, None))

    def _start(self, part: Part, entry: int) -> None:
        """Put the part in the tree, at the speed that keeps its entry without slack."""
        part.entry, part.speed, part.since = entry, -self._wear(part, entry), self.now
        self.tree.append(part)

    def _enter(self, part: Part, entry: int) -> None:
        self._start(part, entry)
        self._schedule(part)

    def _schedule(self, part: Part) -> None:
        if part.children and part.speed < 0:  # only its base loses slack
            heapq.heappush(self.events, (self.now + part.dual, next(self.tickets), -1, part))
            heapq.heappush(self.events, (self.now, next(self.tickets), part.base, None))
        else:
            self._watch(part)

    def _stop(self, part: Part) -> None:
        """Book the change in the part's multiplier, and take it out of the tree."""
        change, part.speed = part.speed * (self.now - part.since), 0
        part.dual += change
        if change and part.children:
            depths = self.depths
            for node in part.nodes:
                depths[node] += change
            if part.base < self.stubs:
                self.slacks[part.base >> 1] += 2 * change
        elif change:
            for half in self.halves[part.nodes[0]]:
                self.slacks[half >> 1] += change if self.taken[half >> 1] else -change

    def _cross(self, half: int) -> bool:
        """Follow an edge without slack, and say whether that mended the root."""
        if not self.tops[self.node_at[half]].speed:
            half ^= 1
        part = self.tops[self.node_at[half ^ 1]]
        if part.speed:
            part = self._shrink(half)
            ends = [child.nodes[0] for child in part.children if self.missing[child.nodes[0]]]
        else:
            self._enter(part, half ^ 1)
            ends = part.nodes if self.missing[part.nodes[0]] * part.speed < 0 else []
        if ends:
            self._augment(part, ends[0])
        return bool(ends)

    def _above(self, part: Part) -> Part:
        """The part's parent in the tree. The root is its own."""
        return part if part.entry >= self.stubs else self.tops[self.node_at[part.entry ^ 1]]

    def _shrink(self, half: int) -> Part:
        """Make a blossom of the cycle that the edge closes in the tree."""
        down, up = [self.tops[self.node_at[half]]], [self.tops[self.node_at[half ^ 1]]]
        seen = {*down, *up}
        for path in itertools.cycle((down, up)):
            if (fork := self._above(path[-1])) is not path[-1]:
                path.append(fork)
                if fork in seen:
                    break
                seen.add(fork)
        down, up = down[: down.index(fork)][::-1], up[: up.index(fork)]
        links = [*(part.entry ^ 1 for part in down), half, *(part.entry for part in up)]
        blossom = Part([], [fork, *down, *up], links, base=fork.entry)
        unwatched = [part for part in blossom.children if not part.children or part.speed < 0]
        for child in blossom.children:
            self._stop(child)
            child.parent = blossom
            blossom.nodes += child.nodes
        self._raise(blossom)
        self._start(blossom, fork.entry)
        for child in unwatched:
            self._watch(child)
        return blossom

    def _raise(self, part: Part) -> None:
        part.parent, tops = None, self.tops
        for node in part.nodes:
            tops[node] = part

    def _route(self, blossom: Part, half: int) -> list[tuple[Part, int, int]]:
        """The way from a half to the blossom's base: each child, with the halves in and out."""
        child = self.leaves[self.node_at[half]]
        while child.parent is not None and child.parent is not blossom:
            child = child.parent
        children, links = blossom.children, blossom.links
        place = children.index(child)
        if self._wear(child, half) != self._wear(child, links[place]):
            parts, outs = children[place:] + children[:1], links[place:]
        else:
            parts, outs = children[place::-1], [link ^ 1 for link in links[:place][::-1]]
        ins = [half, *(out ^ 1 for out in outs)]
        return list(zip(parts, ins, [*outs, blossom.base], strict=True))

    def _expand(self, blossom: Part) -> None:
        """Undo a blossom whose multiplier has fallen to 0, and keep the tree's way through it."""
        route = self._route(blossom, blossom.entry)
        self._stop(blossom)
        if len(route) > len(blossom.children):  # the cycle would close again at once
            blossom.base = blossom.entry
            self._enter(blossom, blossom.entry)
            return
        for child in blossom.children:
            self._raise(child)
        for child, entry, _ in route:
            self._start(child, entry)
        for child in blossom.children:
            self._schedule(child)

    def _augment(self, last: Part, node: int) -> None:
        """Flip the edges from the root to this node, which lies in the part `last`."""
        half = self._use_stub(node) + 1
        self.node_at[half] = node
        passes = [(part := last, half, part.entry)]
        while part.entry < self.stubs:
            half, part = part.entry ^ 1, self._above(part)
            passes.append((part, half, part.entry))
        flips = [half for _, half, _ in passes[1:]]
        for part in self.tree:
            self._stop(part)
        for part, first, second in passes:
            if part.children:
                half = second if first == part.base else first
                route = self._route(part, half)
                passes += route
                flips += [entry for _, entry, _ in route[1:]]
                place, part.base = part.children.index(route[0][0]), half
                part.children = part.children[place:] + part.children[:place]
                part.links = part.links[place:] + part.links[:place]
        for half in flips:
            self.taken[half >> 1] ^= True
        for child in last.children:  # a stub cannot stay a base
            self._raise(child)
