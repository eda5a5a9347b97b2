"""Joins the tables of a simulation's blocks: in memory or, if they are too large for it, on disk."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as parquet

from neuroactr.io.output import atomic_path
from neuroactr.tasks.sweep import Grid

_MOST_BYTES = 1 << 31  # that are held in memory when there is a file to write to
_COPIES = 4  # of a table, while it is joined and reported


class Collection:
    """One table of a simulation. `finish` is given all of it or, if it goes to `path`, a block at a time."""

    def __init__(
        self,
        grid: Grid,
        path: Path | None,
        files: ExitStack,
        finish: Callable[[pd.DataFrame], pd.DataFrame] = lambda table: table,
    ) -> None:
        self.thinning = 1  # `table` has one agent in this many
        self._grid, self._path, self._files, self._finish = grid, path, files, finish
        self._blocks: list[pd.DataFrame] = []
        self._writer: parquet.ParquetWriter | None = None

    def add(self, block: pd.DataFrame, agents: int) -> None:
        """Take the rows of the next `agents`."""
        if self._path and not self._blocks:
            size = int(block.memory_usage().sum()) * self._grid.agents // agents
            self.thinning = 1 + size // min(psutil.virtual_memory().available // _COPIES, _MOST_BYTES)
        if self.thinning > 1:
            self._write(block := self._finish(block))
            block = block[self._grid.place(block["agent"]) % self.thinning == 0]
        self._blocks.append(block)

    def _write(self, block: pd.DataFrame) -> None:
        assert self._path
        table = pa.Table.from_pandas(block, self._writer and self._writer.schema, preserve_index=False)
        if self._writer is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            path = self._files.enter_context(atomic_path(self._path))
            self._writer = self._files.enter_context(parquet.ParquetWriter(path, table.schema))
        self._writer.write_table(table)

    @property
    def file(self) -> Path | None:
        """Where the whole table is, if `table` is a sample."""
        return self._path if self._writer else None

    def table(self) -> pd.DataFrame:
        if not self._blocks:  # in a process that has handed them on
            return pd.DataFrame()
        joined = pd.concat(self._blocks, ignore_index=True)
        return joined if self._writer else self._finish(joined)
