import pytest

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.io.class_lists import read_class_list


def read(tmp_path, text):
    (tmp_path / "classes.csv").write_text(text)
    return read_class_list(tmp_path / "classes.csv", needs_labels=True)


@pytest.mark.parametrize(
    "text",
    [
        "1 wall\n7 chair, office\n",
        'label,name\n"1","wall"\n7,"chair, office"\n',
        "Classes of 2026\n\nId;Class\n1.0;wall\n7.0;chair, office\n",
        "wall\t1\nchair, office\t7\n",
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == {1: "wall", 7: "chair, office"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1,wall,grey\n7,table,brown\n", "two columns"), ("label,name\nn/a,wall\n7,table\n", "'n/a,wall'")],
)
def test_an_unclear_list_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)
