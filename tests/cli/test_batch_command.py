from cli.commands import outframe


def test_a_misspelt_folder_is_not_taken_for_a_job_list(tmp_path):
    result = outframe("batch", tmp_path / "clps", "expand", "-o", tmp_path / "wide")
    assert result.status == 1
    assert "clps does not exist" in result.err
