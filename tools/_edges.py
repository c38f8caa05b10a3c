"""The options of every command that reads an edge table."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from tomokit_tools._options import Header
from tomokit_tools._shards import ShardOptions

if TYPE_CHECKING:
    from tomokit.graph.assembly import Sides
    from tomokit.graph.values import Graph
    from tomokit.groups import Groups
    from tomokit.io.input import Origin

By = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Treat each value of this column as a graph of its own.", show_default="component"),
]


@dataclass(frozen=True)
class EdgeFormat:
    columns: Annotated[
        str | None,
        Option(metavar="A,B[,COUNT]", help="The edge table's id columns and count, by name or by number from 1."),
    ] = None
    header: Header = None
    bipartite: Annotated[bool, Option("--bipartite", help="Each id column has its own ids, even if equal.")] = False
    unipartite: Annotated[bool, Option("--unipartite", help="There is one kind of node, as in Hi-C.")] = False
    side_prefixes: Annotated[
        str | None, Option(metavar="P,Q", help="Ids of side a begin with P and of side b with Q, in either column.")
    ] = None
    by: By = None

    def column_list(self) -> list[str] | None:
        names = None if self.columns is None else [name.strip() for name in self.columns.split(",")]
        if names and (len(names) not in (2, 3) or not all(names)):
            raise BadParameter("give two id columns and an optional count, as A,B or A,B,COUNT", param_hint="--columns")
        return names

    def sides(self) -> "Sides":
        if self.bipartite + self.unipartite + (self.side_prefixes is not None) > 1:
            raise BadParameter("give only one of --bipartite, --unipartite and --side-prefixes")
        if self.side_prefixes is None:
            return "bipartite" if self.bipartite else "unipartite" if self.unipartite else None
        one, _, other = self.side_prefixes.partition(",")
        if not one or not other or one == other:
            raise BadParameter("give two different prefixes, as P,Q", param_hint="--side-prefixes")
        return one, other


@dataclass(frozen=True)
class EdgeOptions(EdgeFormat, ShardOptions):
    def read(self, origin: "Origin") -> "Groups[Graph]":
        """The graphs that this run is to work on."""
        columns, sides, shard = self.column_list(), self.sides(), self.chosen_shard()
        from tomokit.io.edges import read_edges

        return read_edges(origin, columns=columns, header=self.header, sides=sides, by=self.by, shard=shard)
