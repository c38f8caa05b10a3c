"""Options that mean the same in every command."""

from typing import Annotated

from typer import Argument, Option

Input = Annotated[str, Argument(metavar="INPUT", help="A path, or - for stdin (the default).", show_default=False)]
Output = Annotated[
    str | None, Option("-o", "--output", metavar="FILE", help="Write here, whole or not at all, instead of to stdout.")
]
Seed = Annotated[int, Option(min=0, metavar="N", help="Seed of the random numbers.")]
Dims = Annotated[int, Option(min=2, max=3, metavar="2|3", help="Number of dimensions.")]
Header = Annotated[
    bool | None,
    Option("--header/--no-header", help="Say whether the first row is a header.", show_default="judged from the row"),
]
ShardOption = Annotated[
    str | None,
    Option(
        "--shard", metavar="I/N", help="Do only the Ith of N parts, counted from 1; merge-shards joins the outputs."
    ),
]
