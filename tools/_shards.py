"""The --shard option, which also records the command's other options so that foreign shards can be told."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING

import typer

from tomokit_tools._options import ShardOption

if TYPE_CHECKING:
    from tomokit.shards import Shard

_NO_EFFECT = {"shard", "output", "report", "threads", "quiet"}


@dataclass(frozen=True)
class ShardOptions:
    context: typer.Context
    shard: ShardOption = None

    def chosen_shard(self) -> "Shard | None":
        if self.shard is None:
            return None
        from tomokit.shards import Shard

        options = {p.name for p in self.context.command.params if p.param_type_name == "option"} - _NO_EFFECT
        settings = {name: value for name, value in self.context.params.items() if name in options}
        try:
            return Shard.parse(
                self.shard, json.dumps([self.context.command.name, settings], sort_keys=True, default=str)
            )
        except ValueError as error:
            raise typer.BadParameter(str(error), param_hint="--shard") from error
