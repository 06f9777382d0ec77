import aiofiles
import aiofiles.tempfile
import pytest

pytestmark = pytest.mark.anyio

WAYS = ["cancel", "scope", "twice"]


@pytest.mark.xfail(reason="The file is left to the garbage collector")
async def test_open(cancel_anywhere, tmp_path):
    async with cancel_anywhere(by=WAYS), aiofiles.open(tmp_path / "notes", "w") as file:
        await file.write("hello")


@pytest.mark.xfail(reason="The directory is left to the garbage collector")
async def test_temporary_directory(cancel_anywhere, tmp_path):
    async with cancel_anywhere(by=WAYS), aiofiles.tempfile.TemporaryDirectory(dir=tmp_path):
        pass
    assert list(tmp_path.iterdir()) == []
