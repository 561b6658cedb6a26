import os
import subprocess
import sys

from evaluation.footage import pan

from outframe.media import open_clip, write_video


def test_a_job_list_names_the_same_files_in_an_ascii_locale(tmp_path):
    write_video(tmp_path / "fête.mp4", pan(count=2), rate=25)
    jobs = 'command,input,output,box\ninpaint,fête.mp4,été/東.mp4,"8,8,9,9"\n'
    (tmp_path / "jobs.csv").write_text(jobs, "utf-8")
    command = [sys.executable, "-m", "outframe", "batch", "jobs.csv", "--workers", "1"]
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}
    subprocess.run(command, cwd=tmp_path, env=ascii_only, check=True, timeout=300)
    assert open_clip(tmp_path / "été" / "東.mp4").frame_count == 2
