"""Shards of a volume whose genes are fitted independently: one piece a gene."""

import base64
import dataclasses
import json

import numpy as np

from tomokit.io.hdf5 import write_hdf5
from tomokit.io.output import Target
from tomokit.shards import Shard, write_shard
from tomokit.tomo.rows import ComputedRows
from tomokit.tomo.values import Step, Volume


def write_gene_shard(volume: Volume | None, shard: Shard, target: Target, *, total: int, data: str) -> None:
    """`volume` holds this shard's genes, in single precision, and its one step lists those that are `unconverged`."""
    common, pieces = {}, []
    if volume is not None:
        mask = base64.b64encode(np.packbits(volume.mask).tobytes()).decode()
        [step] = volume.history
        common = {"shape": volume.mask.shape, "mask": mask, "scale": volume.scale, "voxel_size": volume.voxel_size}
        common["step"] = dataclasses.asdict(step)
        unconverged = set(step.parameters["unconverged"])
        pieces = [
            json.dumps([gene, gene in unconverged]).encode() + b"\n" + row.astype("<f4").tobytes()
            for gene, row in zip(volume.genes, volume.values, strict=True)
        ]
    write_shard(shard, pieces, target, kind="genes", total=total, data=data, common=json.dumps(common).encode())


def join_shards(common: bytes, pieces: list[bytes], target: Target) -> None:
    frame = json.loads(common)
    bits = np.frombuffer(base64.b64decode(frame["mask"]), np.uint8)
    mask = np.unpackbits(bits, count=np.prod(frame["shape"])).reshape(frame["shape"]).astype(bool)
    labels = [json.loads(piece[: piece.index(b"\n")]) for piece in pieces]
    rows = [np.frombuffer(piece, "<f4", offset=piece.index(b"\n") + 1) for piece in pieces]
    frame["step"]["parameters"]["unconverged"] = [gene for gene, unconverged in labels if unconverged]
    volume = Volume(
        genes=[gene for gene, _ in labels],
        mask=mask,
        voxel_size=tuple(frame["voxel_size"]),
        scale=frame["scale"],
        history=(Step(**frame["step"]),),
        values=ComputedRows((len(rows), len(rows[0])), lambda genes: np.array([rows[gene] for gene in genes])),
    )
    write_hdf5(volume, target)
