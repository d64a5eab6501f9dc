# The versions of requirements.txt. Snakemake is not on conda-forge, so it comes from PyPI with the smaller libraries.
# conda env create --file envs/environment.yaml && conda activate kau && pip install --no-deps .
name: kau
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  # conda selects the CUDA build if the host has a GPU driver, or if CONDA_OVERRIDE_CUDA names a CUDA version.
  - pytorch=2.13.0
  - numpy=2.4.6
  - scipy=1.17.1
  - matplotlib-base=3.11.2
  - pip
  - pip:
      - filelock==4.7.0
      - llvmlite==0.50.0
      - numba==0.68.1
      - pandas==3.1.2
      - platformdirs==4.16.0
      - pooch==1.9.0
      - psutil==7.2.2
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pygments==2.21.1
      - pyoxigraph==0.5.14
      - pyyaml==6.0.5
      - rich==15.0.0
      - safetensors==0.8.0
      - snakemake==9.27.2
      - snakemake-executor-plugin-cluster-generic==1.0.9
      - snakemake-executor-plugin-slurm==2.8.0
      - tabulate==0.10.0
      - typer==0.35.0
