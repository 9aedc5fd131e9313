"""Saving a model never costs anyone their own files."""

import pytest

from spark_credal import InputError, WeightedNCCModel

pytestmark = pytest.mark.deployment


@pytest.mark.connect
@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("data/part-00000.txt", "rose"),
        ("metadata/part-00000.txt", '{"class":"org.apache.spark.ml.feature.Tokenizer"}'),
    ],
)
def test_a_folder_that_only_looks_like_a_stage_is_kept(garden_model, tmp_path, file, text):
    theirs = tmp_path / "run[1]" / file
    theirs.parent.mkdir(parents=True)
    theirs.write_text(text)
    with pytest.raises(InputError, match="something other than a saved model"):
        garden_model.write().overwrite().save(str(tmp_path / "run[1]"))
    assert theirs.read_text() == text


@pytest.mark.connect
@pytest.mark.parametrize("name", ["notes.txt", ".git", "_notes.txt", "data/_notes.txt"])
def test_a_file_that_was_put_beside_a_model_is_kept(garden_model, tmp_path, name):
    garden_model.save(str(tmp_path))
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="something other than a saved model"):
        garden_model.write().overwrite().save(str(tmp_path))
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.connect
def test_a_folder_of_hidden_files_is_not_taken_for_empty(garden_model, tmp_path):
    (tmp_path / ".git").write_text("mine")
    with pytest.raises(InputError, match="something other than a saved model"):
        garden_model.write().overwrite().save(str(tmp_path))
    assert (tmp_path / ".git").read_text() == "mine"


@pytest.mark.parametrize("name", ["run [1] {größe} 5%", "_model", ".model"])
def test_any_name_saves_overwrites_and_loads(garden_model, tmp_path, name):
    path = str(tmp_path / name)
    garden_model.save(path)
    garden_model.copy().setCostMatrix("IV").write().overwrite().save(path)
    assert WeightedNCCModel.load(path).getCostMatrix() == "IV"
