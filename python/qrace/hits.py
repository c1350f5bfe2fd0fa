"""Sums lists of hits into a grid of cells for each event."""

import math
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from qrace.errors import InputError
from qrace.readers import Lists, Table, Unusable, numeric, regular


class Binned:
    """Hits come as a list in each event, as a padded array, or as a table with a row for each hit."""

    def __init__(
        self,
        table: Table,
        bins: Mapping[str, tuple[float, float, int]],
        value: str | None,
        event: str | None,
        notes: list[str],
    ) -> None:
        self._table = table
        self._event = event
        self.used: set[str] = set()
        columns = {name: self._read(name) for name in [*bins, *([value] if value else [])]}
        first = next(iter(columns.values()))
        if event:
            self._find_events(event, notes)
        elif isinstance(first, Lists):
            self._count, self._row = len(first.counts), np.repeat(np.arange(len(first.counts)), first.counts)
        else:
            raise InputError("these are hits with a row each; name the column that tells their event, with event")
        for name, column in columns.items():
            is_list = isinstance(column, Lists)
            if is_list == bool(event) or not (
                np.array_equal(column.counts, first.counts) if is_list else len(column) == len(self._row)
            ):
                raise InputError(f'"{name}" does not have one value for each hit')
        values = {name: column.values if isinstance(column, Lists) else column for name, column in columns.items()}
        self.cells = self._sum(bins, values, values[value] if value else np.ones(len(self._row), np.float32), notes)

    def _read(self, text: str) -> Any:
        place = None if text in self._table else re.fullmatch(r"(.+)\[(\d+)\]", text)
        name = place[1] if place else text
        if name not in self._table:
            raise InputError(f'there is no column "{name}"; the columns are {", ".join(self._table)[:1000]}')
        self.used.add(name)
        try:
            column = self._table[name]()
            values = numeric(column.values if isinstance(column, Lists) else column)
            if place:
                if values.ndim < 2 or int(place[2]) >= values.shape[-1]:
                    raise Unusable(f"has the shape {values.shape}, and so no place {place[2]} on its last axis")
                values = values[..., int(place[2])]
            if values.ndim > (1 if isinstance(column, Lists) else 2):
                raise Unusable(f'has several numbers for each hit; choose one, as in "{name}[0]"')
        except Unusable as reason:
            raise InputError(f'"{name}" {reason}') from None
        if isinstance(column, Lists):
            return Lists(column.counts, values)
        return Lists(np.full(len(values), values.shape[1]), values.ravel()) if values.ndim == 2 else values

    def _find_events(self, event: str, notes: list[str]) -> None:
        """A table of events, with a column of the same name, also lists those that have no hit."""
        of_hit = self._read(event)
        if isinstance(of_hit, Lists):
            raise InputError(f'"{event}" does not have one value for each hit')
        self.used.remove(event)
        twins = [name for name in self._table if name != event and os.path.basename(name) == os.path.basename(event)]
        self._ids = {os.path.dirname(name): regular(self._table[name]()) for name in twins}
        self._ids = {group: ids for group, ids in self._ids.items() if len(np.unique(ids)) == len(ids)}
        self._events = np.unique(np.concatenate([of_hit, *self._ids.values()]))
        self._count, self._row = len(self._events), np.searchsorted(self._events, of_hit)
        self._hit_of_event = np.full(self._count, -1)
        self._hit_of_event[self._row] = np.arange(len(self._row))
        if (empty := np.count_nonzero(self._hit_of_event < 0)) > 0:
            notes.append(f"{empty:,} of {self._count:,} events have no hit")

    def _sum(
        self, bins: Mapping[str, tuple[float, float, int]], values: Mapping[str, Any], amounts: Any, notes: list[str]
    ) -> Any:
        for name, (low, high, count) in bins.items():
            if not (low < high and math.isfinite(high - low) and count == int(count) >= 1):
                raise InputError(f'the bins of "{name}" must be a low end, a higher one, and a count of at least 1')
        shape = (self._count, *(int(count) for *_, count in bins.values()))
        if 4 * math.prod(shape) > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
            raise InputError(f"cells of the shape {shape} do not fit in this machine's memory; use fewer bins")
        is_hit = amounts != 0  # The rest is padding.
        for name, column in values.items():
            if (bad := is_hit & ~np.isfinite(column)).any():
                raise InputError(f'"{name}" is not finite in a hit of event {self._row[bad.argmax()]}; drop such hits')
        inside, places = is_hit.copy(), [self._row]
        for name, (low, high, count) in bins.items():
            inside &= (values[name] >= low) & (values[name] <= high)
            inner_edges = np.linspace(low, high, int(count) + 1)[1:-1]
            places.append(np.searchsorted(inner_edges, values[name], side="right"))
        if outside := np.count_nonzero(is_hit & ~inside):
            share = np.abs(amounts[~inside]).sum() / np.abs(amounts).sum()
            notes.append(f"{outside:,} hits lie outside the bins, with {share:.3%} of the total")
        cells = np.zeros(math.prod(shape), np.float32)
        np.add.at(cells, np.ravel_multi_index(places, shape)[inside], amounts[inside].astype(np.float32))
        return cells.reshape(shape)

    def for_each_event(self, name: str, column: Any) -> Any:
        """Another column, with a row for each row of `cells`."""
        if isinstance(column, Lists):
            raise Unusable("differs between the hits of an event")
        column = numeric(column)
        if not self._event:
            if len(column) != self._count:
                raise Unusable(f"has {len(column):,} rows, for {self._count:,} events")
            return column
        if name == self._event:
            return self._events
        if (ids := self._ids.get(os.path.dirname(name))) is not None:
            if not len(column) == len(ids) == self._count:
                raise Unusable("lacks some of the events")
            return column[np.argsort(ids)]
        if len(column) == len(self._row) and self._hit_of_event.min() >= 0:
            if np.array_equal(column[self._hit_of_event][self._row], column, equal_nan=True):
                return column[self._hit_of_event]
        elif len(column) != len(self._row) and self._events.dtype.kind in "iu":
            first = self._events[0]
            if first in (0, 1) and self._events[-1] - first == len(column) - 1:  # The ids count its rows.
                return column[self._events - first]
        raise Unusable("does not have one value for each event")
