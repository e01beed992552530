"""The forms of images' names, each unique in its collection, and of objects' keys.

/photos/a.jpg              a file of this machine, read where it lies
s3://bucket/a.jpg          an object in a source bucket
//laptop/photos/a.jpg      a file that the command line uploaded from that host
ref:listing-17             a caller's own id
upload:<id>:a.jpg          any other upload; two pictures may well come under one file name
"""

import re
import secrets
import socket


def is_bucket(source: str) -> bool:
    return source.startswith("s3://")


def this_host() -> str:
    return re.sub(r"[^\w.-]", "-", socket.gethostname())[:100] or "client"


def for_path(host: str | None, path: str) -> str:
    return f"//{host}/{path.removeprefix('/')}" if host and not is_bucket(path) else path


def for_ref(ref: str) -> str:
    return f"ref:{ref}"


def for_upload(id: str, path: str) -> str:
    return f"upload:{id}:{path}"


def thumbnail_key(folder: str, image: int) -> str:
    return f"{folder}/thumbnails/{image // 4096}/{image}.jpg"


def new_original_key(folder: str) -> str:
    """Random, as the bytes are stored before there is any row to name them after."""
    token = secrets.token_hex(12)
    return f"{folder}/originals/{token[:2]}/{token}"
