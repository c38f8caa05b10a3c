from typing import Annotated

from typer import Argument

from tomokit_tools._options import Output

EXAMPLE = r"""
printf 'a b count component\nx u 1 c1\nx v 2 c1\ny u 1 c2\n' > cells.txt
indirect-paths cells.txt --shard 1/2 -o part1
indirect-paths cells.txt --shard 2/2 -o part2
merge-shards part1 part2
"""


def main(
    shards: Annotated[
        list[str] | None, Argument(metavar="SHARD...", help="Paths, or - for stdin (the default).", show_default=False)
    ] = None,
    output: Output = None,
) -> None:
    """Join the outputs of --shard I/N runs.

    Reads all N shards of one job, in any order, as files or one after another on stdin. Writes byte for byte what the
    command would have written without --shard.

    A shard that is missing, repeated or cut off is refused, and so is one made from another input, with other options
    or by another version. A shard that had nothing to do is still needed.
    """
    from tomokit.shards import merge_shards

    merge_shards(shards or ["-"], output)
