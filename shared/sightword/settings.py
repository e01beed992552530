"""Every setting, read from `SIGHTWORD_*` variables."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, PositiveFloat, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from sightword.errors import Invalid

Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]


class Source(BaseModel, extra="forbid"):
    """A part of a bucket that may be ingested. Without an endpoint, it is on the library's own S3 server."""

    prefix: str = Field(pattern=r"^s3://[^/]+")
    endpoint: str | None = None
    access_key: str | None = Field(None, repr=False)
    secret_key: str | None = Field(None, repr=False)


def _parse_sources(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return json.loads(value) if value.lstrip().startswith("[") else [{"prefix": p.strip()} for p in value.split(",")]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SIGHTWORD_", env_ignore_empty=True, frozen=True)

    home: Folder = Field(default_factory=lambda: platformdirs.user_data_path("sightword", False))
    cache: Folder = Field(default_factory=lambda: platformdirs.user_cache_path("sightword", False))
    database_url: str | None = Field(None, repr=False)
    weights: Folder | None = None
    weights_from: Literal["hub", "store"] = "hub"
    encoder: Literal["standard", "fast"] = "standard"
    device: Literal["cpu", "cuda"] = "cpu"
    precision: Literal["auto", "int8", "bf16", "fp32"] = "auto"
    cores: PositiveInt | None = None
    max_pixels: PositiveInt = 400_000_000
    max_file_bytes: PositiveInt = 2**30
    max_request_bytes: PositiveInt = 8 * 2**30
    max_request_files: PositiveInt = 10_000
    max_archive_entries: PositiveInt = 100_000
    max_archive_ratio: PositiveInt = 100
    max_backlog: PositiveInt = 2_000_000
    broker_url: str | None = Field(None, repr=False)
    lease_seconds: PositiveFloat = 15
    s3_url: str | None = None
    s3_access_key: str | None = Field(None, repr=False)
    s3_secret_key: str | None = Field(None, repr=False)
    s3_bucket: str = "sightword"
    sources: Annotated[list[Source], NoDecode, BeforeValidator(_parse_sources)] = []
    url: str | None = None
    api_key: str | None = Field(None, repr=False)


def load_settings(**overrides: Any) -> Settings:
    try:
        return Settings(**overrides)
    except ValidationError as error:
        problems = (f"SIGHTWORD_{str(each['loc'][0]).upper()}: {each['msg']}." for each in error.errors())
        raise Invalid(" ".join(problems)) from None
