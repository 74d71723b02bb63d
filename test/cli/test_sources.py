from pathlib import Path

import pytest

from fs_pcseg_ros.scenes import CATEGORIES

PERSON = CATEGORIES.index("person")


@pytest.mark.usefixtures("files")
def test_teach_all_reads_a_list_of_classes_and_makes_no_doubles(cli):
    Path("classes.txt").write_text(f"# people\n\n{PERSON}\ttall person\n250 ghost\n")
    arguments = "teach-all", "lesson.npz", "--classes", "classes.txt"
    printed = cli(*arguments)
    assert "| tall person | 1 " in printed and "enough of 'ghost'" in printed and "Stored 1 new example " in printed
    assert "Stored 0 new examples" in cli(*arguments)


@pytest.mark.parametrize(
    ("text", "cause"), [("table 7", "line 1 must be"), ("7 a\n7 b", "a second time"), ("", "names no class")]
)
def test_teach_all_names_the_fault_in_a_list_of_classes(cli, text, cause):
    Path("classes.txt").write_text(text)
    assert cause in cli("teach-all", "frames", "--classes", "classes.txt", fails=True)
