"""Every setting, read from `SIGHTWORD_*` variables."""

from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import AfterValidator, Field, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from sightword.errors import Invalid

Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SIGHTWORD_", env_ignore_empty=True, frozen=True)

    home: Folder = Field(default_factory=lambda: platformdirs.user_data_path("sightword", False))
    cache: Folder = Field(default_factory=lambda: platformdirs.user_cache_path("sightword", False))
    database_url: str | None = Field(None, repr=False)
    weights: Folder | None = None
    encoder: Literal["standard", "fast"] = "standard"
    precision: Literal["auto", "int8", "bf16", "fp32"] = "auto"
    cores: PositiveInt | None = None
    max_pixels: PositiveInt = 400_000_000
    max_file_bytes: PositiveInt = 2**30
    url: str | None = None
    api_key: str | None = Field(None, repr=False)


def load_settings(**overrides: Any) -> Settings:
    try:
        return Settings(**overrides)
    except ValidationError as error:
        problems = (f"SIGHTWORD_{str(each['loc'][0]).upper()}: {each['msg']}." for each in error.errors())
        raise Invalid(" ".join(problems)) from None
