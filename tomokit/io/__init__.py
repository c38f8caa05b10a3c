"""Bytes to typed values and back: the readers and writers behind the commands.

Readers take a path, or `-` for stdin, and raise `tomokit.errors.DataError` with the file, line and cause. Writers take
a path, which is replaced whole or not at all, or None for stdout. `read_edges` and `read_layouts` give `Groups`, with a
value for each cell or sample; `.only` is the value of a plain table.
"""

from typing import TYPE_CHECKING

from tomokit.runtime.exports import lazy_exports

if TYPE_CHECKING:
    from tomokit.groups import Groups
    from tomokit.io.annotations import join_labels, join_tally
    from tomokit.io.edges import read_edges, write_edges
    from tomokit.io.export import export_volume
    from tomokit.io.gene_sets import read_gene_sets
    from tomokit.io.hdf5 import read_hdf5, write_hdf5
    from tomokit.io.layouts import read_layouts, write_layouts
    from tomokit.io.masks import read_mask
    from tomokit.io.networks import read_network
    from tomokit.io.scoring import read_errors
    from tomokit.io.section_tables import read_gene_map, read_section_table
    from tomokit.io.spots import read_spots, write_spots
    from tomokit.io.strips import read_strips, write_strips
    from tomokit.io.tables import write_table
    from tomokit.shards import merge_shards
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = [
    "Groups",
    "export_volume",
    "join_labels",
    "join_tally",
    "merge_shards",
    "read_edges",
    "read_errors",
    "read_gene_map",
    "read_gene_sets",
    "read_hdf5",
    "read_layouts",
    "read_mask",
    "read_network",
    "read_section_table",
    "read_spots",
    "read_strips",
    "write_edges",
    "write_hdf5",
    "write_layouts",
    "write_spots",
    "write_strips",
    "write_table",
]
