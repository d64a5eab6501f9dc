# Settings for the Snakemake workflow catalog. The Snakefile imports kau, so install the package before running it.
usage:
  mandatory-flags:
    desc: Install the kau package first, as the README describes.
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
