import pytest

from kinectviz import KinectVizError
from kinectviz.util.text_files import open_text, read_text

ROWS = "0.125;-1.5;2.25\n" * 4000


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("pad", ["", " "])
@pytest.mark.parametrize(
    "text",
    [
        "fps=5",
        'effect = "é.glsl"',
        "# Größe in µm, 5 € “so”\n" + ROWS,
        ROWS[:999] + "é" + ROWS,
        "p.v*=(a[0]||b)?{}:;",
        '# €\nview = "cloud"\n',
        "# 90°\nfps=5",
        'take-name = "Zoë"',
        ROWS * 5 + "é\n",
    ],
    ids=range(9),
)
def test_every_encoding_gives_the_same_text(tmp_path, text, pad, encoding):
    (tmp_path / "a").write_bytes((text + pad).replace("\n", "\r\n").encode(encoding))
    assert read_text(tmp_path / "a", 2**21) == text + pad


@pytest.mark.parametrize("pad", ["", " "])
@pytest.mark.parametrize(
    ("remark", "encoding"), [("舞台、照明。", "cp932"), ("šťastný", "cp1250"), ("舞台", "gbk")]
)
def test_a_comment_in_another_code_page_leaves_the_rest_readable(tmp_path, remark, encoding, pad):
    (tmp_path / "a").write_bytes(f"#{pad} {remark}\n{ROWS[:160]}".encode(encoding))
    assert read_text(tmp_path / "a", 2**20).endswith(ROWS[:160])


def test_binary_data_is_refused(tmp_path):
    (tmp_path / "a").write_bytes(bytes(range(256)) + bytes(64))
    with pytest.raises(KinectVizError, match="right file"):
        read_text(tmp_path / "a", 2**20)


def test_a_long_file_that_begins_in_ascii_goes_on_in_utf_8(tmp_path):
    (tmp_path / "a").write_bytes(f"{ROWS * 2}Zoë".encode())
    with open_text(tmp_path / "a", 2**20) as file:
        assert file.read().endswith("Zoë")


@pytest.mark.parametrize(("data", "text"), [(b"", ""), (b"fps=5\r\n\x1a", "fps=5\n")])
def test_an_empty_file_and_one_from_dos_are_text(tmp_path, data, text):
    (tmp_path / "a").write_bytes(data)
    assert read_text(tmp_path / "a", 2**20) == text
