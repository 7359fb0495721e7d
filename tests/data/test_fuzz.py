"""Mangled manifests, XML and run files give a result or one line, never another exception."""

import random

import pytest

from gpucontour.data.imageclef import read_annotation
from gpucontour.data.manifest import read_manifest
from gpucontour.data.runfile import read_run
from gpucontour.errors import DataError

MANIFEST = 'path,label,background,organ,plant\n1.jpg,"Érable, red",sheet,leaf,1\nd\\2.jpg,b,natural,stem,2\n'
XML = (
    '<?xml version="1.0" encoding="UTF-8"?><Image><FileName>1.jpg</FileName><Type>Scan</Type>'
    "<Genus>Acer</Genus><Species>opalus</Species><Content>Leaf</Content></Image>"
)
RUN = "1.jpg Acer opalus 1 0.8\n1.jpg Érable 2 1e-3\n2.jpg Olea 1 1\n"
PIECES = [b"", b"9" * 5000, "²\u2028".encode(), *(bytes([byte]) for byte in b"\"',;\t\r\n\0\\/<>& .-0\xff\xc3")]


@pytest.mark.parametrize(
    ("read", "text"), [(read_manifest, MANIFEST), (read_annotation, XML), (read_run, RUN)], ids=["csv", "xml", "run"]
)
def test_mangled_files(tmp_path, read, text):
    (tmp_path / "1.jpg").touch()
    rng, refused, rounds = random.Random(0), 0, 250
    for _ in range(rounds):
        data = bytearray(text.encode())
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(data) + 1)
            data[start : start + rng.choice((0, 1, 1, 8))] = rng.choice(PIECES)
        (tmp_path / "file").write_bytes(data)
        try:
            read(tmp_path / "file")
        except DataError as error:
            assert str(error).startswith(str(tmp_path / "file")) and "\n" not in str(error)
            refused += 1
    assert 0 < refused < rounds
