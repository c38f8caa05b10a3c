from tomokit_tools._options import Input, Output
from tomokit_tools._reconstruct import NetworkOptions

EXAMPLE = """
simulate-volume | project-volume --depth 100 | denoise-sections | ipf --smooth -o recon.h5
"""


def main(source: Input = "-", *, network: NetworkOptions, output: Output = None) -> None:
    """Shrink the counting noise in sections.

    Reads and writes sections (HDF5). Each gene's three profiles are replaced by their expected values, given its
    counts and the way that sections vary together across all genes. Weak genes are shrunk most, and missing sections
    are filled in. The raw values stay in the file.

    The noise is judged by how each gene's three totals disagree, so tables that were normalised work too, and exact
    sums pass unchanged. ctfactomo does this step by itself.
    """
    from tomokit.io.hdf5 import read_hdf5, write_hdf5
    from tomokit.tomo.denoise import denoise_sections
    from tomokit.tomo.values import Sections

    sections = read_hdf5(source, Sections)
    write_hdf5(denoise_sections(sections, network=network.read(sections.genes)), output)
