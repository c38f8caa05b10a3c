#!/usr/bin/env bash
# Both jobs on simulated data, in the current folder, with the commands that are on PATH.
set -euo pipefail

echo "== A proximity graph: 4,000 molecules in joined letters, with 10% spurious crosslinks"
simulate-graph --shape letters --spurious 0.1 --truth truth.tsv -o edges.tsv
embed edges.tsv -o coords.tsv
score-recon coords.tsv --truth truth.tsv | tee layout-scores.tsv
plot-recon coords.tsv --truth truth.tsv -o layout.png

echo
echo "== RNA tomography: 200 genes, with 1,000 counts a gene on each of three axes"
simulate-volume -o truth.h5
project-volume truth.h5 --depth 1000 | ctfactomo -o recon.h5
score-recon recon.h5 --truth truth.h5 | tee volume-scores.tsv
plot-recon recon.h5 -o volume.png
plot-recon recon.h5 -o volume.html

echo
echo "Pictures: layout.png, volume.png and volume.html in $PWD"
