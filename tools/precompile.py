EXAMPLE = """
tomokit precompile
"""


def main() -> None:
    """Compile every kernel ahead of its first use.

    Each command otherwise compiles the kernels that it needs the first time it runs. They are stored in TOMOKIT_CACHE
    if that is set, else inside the installed package, else in ~/.cache/tomokit.

    On a cluster, run this as the owner of the install, once on each type of CPU. All users then find the kernels, and
    need no write access. Kernels that are already stored are left alone.
    """
    from tomokit.runtime.precompile import precompile

    precompile()
