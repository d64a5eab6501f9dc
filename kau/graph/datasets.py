"""The sources of data sets, and the retrieval of their train, validation and test files."""

import logging
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, Self

from pydantic import Field, model_validator

from kau.graph.formats.columns import ColumnSelection
from kau.graph.generator import GeneratorConfig, generate_graph
from kau.support.config import BaseConfig
from kau.support.errors import KauError
from kau.support.files import write_atomically, write_text

Part = Literal["train", "valid", "test"]
SPLIT_NAMES: tuple[Part, ...] = ("train", "valid", "test")
_CONNECT_TIMEOUT_SECONDS = 5
"""The timeout for establishing a download's connection."""
_READ_TIMEOUT_SECONDS = 60
"""The timeout for receiving more data during a download."""


class DatasetSize(BaseConfig):
    """The approximate numbers of entities and triples of a data set."""

    entities: int = Field(ge=1)
    triples: int = Field(ge=1)


class DatasetSource(BaseConfig):
    """The origin of a data set. Exactly one of `url`, `folder` and `generate` must be set."""

    url: str | None = None
    """The URL of a directory that contains train.txt, valid.txt and test.txt."""
    sha256: dict[Part, str] = {}
    """The checksums of the three files. Required with `url`."""
    folder: str | None = None
    """A local directory that contains the three files."""
    generate: GeneratorConfig | None = None
    columns: str = "hrt"
    """The order of head, relation and tail, such as `htr`, or their column names or positions, such as `1,3,2`."""
    size: DatasetSize | None = None
    """The approximate size, which determines the resources that jobs request."""

    @model_validator(mode="after")
    def _validate_origin(self) -> Self:
        if sum(origin is not None for origin in (self.url, self.folder, self.generate)) != 1:
            raise ValueError("give exactly one of url, folder and generate")
        try:
            ColumnSelection.parse(self.columns)
        except KauError as error:
            raise ValueError(str(error)) from None
        if self.url and set(self.sha256) != set(SPLIT_NAMES):
            raise ValueError("a url needs the sha256 of train, valid and test")
        return self


def fetch_dataset(name: str, source: DatasetSource, output_directory: Path) -> None:
    """Write train.txt, valid.txt and test.txt: generated, copied from `$KAU_DATA/<name>`, or downloaded.

    Raises `KauError` if a file is unavailable or does not match its checksum.
    """
    if source.generate:
        for part_name, triples in generate_graph(source.generate).items():
            write_text(
                output_directory / f"{part_name}.txt", "".join(f"e{h}\tr{r}\te{t}\n" for h, r, t in triples.tolist())
            )
        return
    for part in SPLIT_NAMES:
        _fetch_file(name, source, part, output_directory)


def _fetch_file(name: str, source: DatasetSource, part: Part, output_directory: Path) -> None:
    import pooch
    import requests

    root = os.environ.get("KAU_DATA")
    url = f"{source.url}/{part}.txt"
    local_file = Path(root or "", name, f"{part}.txt")
    if root and not local_file.is_file():
        instructions = _describe_manual_download(name, source, root)
        raise KauError(f"KAU_DATA is set, but there is no {local_file}.\n{instructions}")
    downloader = (
        (lambda _, path, __: shutil.copyfile(local_file, path))
        if root
        else pooch.HTTPDownloader(timeout=(_CONNECT_TIMEOUT_SECONDS, _READ_TIMEOUT_SECONDS))
    )
    pooch.get_logger().setLevel(logging.WARNING)
    with write_atomically(output_directory / f"{part}.txt") as target, TemporaryDirectory() as directory:
        try:
            shutil.copyfile(pooch.retrieve(url, source.sha256[part], path=directory, downloader=downloader), target)
        except requests.RequestException as error:
            status = "" if error.response is None else f" {error.response.status_code}"
            instructions = _describe_manual_download(name, source, "DIRECTORY")
            raise KauError(f"could not download {url} ({type(error).__name__}{status}).\n{instructions}") from None
        except ValueError:
            origin = local_file if root else url
            raise KauError(f"{origin} does not have the checksum of {name}'s file, {source.sha256[part]}") from None


def _describe_manual_download(name: str, source: DatasetSource, root: str) -> str:
    files = "".join(f"\n  {source.url}/{part}.txt -> {Path(root, name, part)}.txt" for part in SPLIT_NAMES)
    return f"Save these files as shown, and run again with KAU_DATA={root}:{files}"
