"""Packs a scratch user's files so that they can be unpacked in another folder."""

import io
import tarfile

ROOT = b"@ROOT@"


def pack(root, tops, archive):
    with tarfile.open(archive, "x:gz") as tar:
        for path in sorted(path for top in tops for path in (root / top).rglob("*")):
            member = tarfile.TarInfo(path.relative_to(root).as_posix())
            content = b"" if path.is_dir() else path.read_bytes().replace(bytes(root), ROOT)
            member.type, member.size = tarfile.DIRTYPE if path.is_dir() else tarfile.REGTYPE, len(content)
            tar.addfile(member, io.BytesIO(content))


def unpack(archive, root):
    with tarfile.open(archive) as tar:
        for member in tar:
            path = root / member.name
            (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
            if member.isfile():
                path.write_bytes(tar.extractfile(member).read().replace(ROOT, bytes(root)))
