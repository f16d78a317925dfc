import io
import shutil
import tarfile
import zipfile

import pytest

from benchmark import Folder, InputError
from pictures import fill, put


def tar_of(path, **members):
    with tarfile.open(path, "w") as archive:
        for name, target in members.items():
            member = tarfile.TarInfo(name)
            if target:
                member.type, member.linkname = tarfile.SYMTYPE, target
            archive.addfile(member, io.BytesIO())
    return path


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_an_archive_reads_as_its_folder_and_a_cut_one_is_refused(tmp_path, kind):
    root = fill(tmp_path / "root", {"crème brûlée": 30, "__MACOSX": 1, ".git": 1})
    put(root / "crème brûlée" / "Thumbs.db", b"")
    archive = tmp_path / shutil.make_archive(tmp_path / "all", kind, root)

    (on_disk,), (packed,) = Folder.open(root).folders, Folder.open(archive).folders
    assert (packed.name, len(packed.files)) == ("crème brûlée", 30)
    assert [file.read() for file in packed.files] == [file.read() for file in on_disk.files]

    archive.write_bytes(archive.read_bytes()[: archive.stat().st_size // 2])
    with pytest.raises(InputError, match=f"{archive.name} is damaged or half downloaded"):
        Folder.open(archive)


def test_a_member_that_leads_out_of_its_archive_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("../outside.png", b"")
    for path in (tmp_path / "a.zip", tar_of(tmp_path / "a.tar", **{"a/../../outside.png": None})):
        with pytest.raises(InputError, match="leads out of the archive"):
            Folder.open(path)


def test_a_link_in_an_archive_reads_nothing_outside_it(tmp_path):
    private = put(tmp_path / "private", b"private")
    (link,) = Folder.open(tar_of(tmp_path / "a.tar", link=str(private))).files
    with pytest.raises(InputError, match="nor a link to one in the archive"):
        link.read()


def test_a_folder_that_links_to_itself_is_refused(tmp_path):
    (fill(tmp_path, {"a": 1}) / "a" / "loop").symlink_to(tmp_path)
    with pytest.raises(InputError, match="loop is a link to a folder that holds it"):
        list(Folder.open(tmp_path).levels(5))
