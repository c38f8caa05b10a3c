"""Tables as bytes, whole or damaged, for the readers' tests."""

import io

from hypothesis import strategies as st

from tomokit.io.input import Source

PIECES = [b"", b"\n", b"\r", b"\t", b",", b";", b" ", b'"', b"#", b"-", b".", b"0", b"\0", b"\xff", b"nan", b"1e999"]
PIECES += [b"9" * 20, b"x", b"node", b"side", b"count", b"component", b"~1"]


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def source(content):
    return Source(io.BytesIO(as_bytes(content)), "in.tsv").unpacked()


def damaged(*samples):
    """Any bytes, and the samples with a few stretches replaced by what readers find hard."""

    def edited(sample, edits):
        for place, size, piece in edits:
            at = place % (len(sample) + 1)
            sample = sample[:at] + piece + sample[at + size :]
        return sample

    edit = st.tuples(st.integers(0, 999), st.sampled_from([0, 0, 1, 1, 3, 9, 999]), st.sampled_from(PIECES))
    near = st.builds(edited, st.sampled_from(list(map(as_bytes, samples))), st.lists(edit, min_size=1, max_size=4))
    return st.one_of(near, near, st.lists(st.sampled_from(PIECES)).map(b"".join), st.binary())
