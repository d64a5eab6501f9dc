#!/usr/bin/env bash
# Snakemake runs this in the conda environment that it has created. Jobs must run the kau that planned them, so the
# package is installed as a link to it.
set -euo pipefail
site_packages=$(python -c "import sysconfig; print(sysconfig.get_path('purelib'))")
ln -sfn "$KAU_PACKAGE_DIRECTORY" "$site_packages/kau"
