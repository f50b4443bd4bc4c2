import pytest

from pcbench.sweep.store import Store


def writing(content):
    return lambda folder: (folder / "file").write_text(content)


def content(entry):
    return (entry.folder / "file").read_text()


def test_an_entry_is_made_once_for_each_identity(tmp_path):
    store = Store(tmp_path)
    store.obtain("things", {"a": 1, "b": 2}, writing("first"))
    assert content(store.obtain("things", {"b": 2, "a": 1}, writing("second"))) == "first"
    assert content(store.obtain("things", {"a": 1, "b": 3}, writing("third"))) == "third"


def test_an_interrupted_write_leaves_nothing(tmp_path):
    def interrupted(folder):
        writing("half")(folder)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Store(tmp_path).obtain("things", {}, interrupted)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize("name", ["file", "entry.json"])
@pytest.mark.parametrize("damage", [lambda path: path.write_text("fi"), lambda path: path.unlink()])
def test_a_damaged_entry_is_made_again(tmp_path, name, damage):
    store = Store(tmp_path)
    damage(store.obtain("things", {}, writing("first")).folder / name)
    entry = store.obtain("things", {}, writing("second"))
    assert content(entry) == "second"


def test_the_first_of_two_writers_wins(tmp_path):
    store = Store(tmp_path)

    def overtaken(folder):
        writing("slow")(folder)
        store.obtain("things", {}, writing("fast"))

    entry = store.obtain("things", {}, overtaken)
    assert content(entry) == "fast"
    assert entry.checksums == store.obtain("things", {}, writing("late")).checksums
