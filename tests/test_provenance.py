import subprocess

from kau.study.provenance import get_commit


def test_commit_is_dirty_for_changed_code_but_not_redrawn_results(tmp_path):
    def run_git(*command):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *identity, *command], cwd=tmp_path, text=True).strip()

    code_path, table_path = tmp_path / "code.py", tmp_path / "results/table.csv"
    table_path.parent.mkdir()
    code_path.touch()
    table_path.touch()
    assert get_commit(tmp_path) is None
    run_git("init")
    assert get_commit(tmp_path) is None
    run_git("add", ".")
    run_git("commit", "--message", "Start")
    table_path.write_text("redrawn")
    assert get_commit(tmp_path) == run_git("rev-parse", "HEAD")
    code_path.write_text("changed")
    assert get_commit(tmp_path) == run_git("rev-parse", "HEAD") + "-dirty"
