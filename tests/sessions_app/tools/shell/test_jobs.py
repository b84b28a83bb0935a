from tests.support.waiting import eventually


def start(caller, command):
    return caller.call("bash", command=command, description="Serve", run_in_background=True).job


def test_a_job_outlives_its_turn_and_gives_each_piece_of_output_once(chat, folder):
    job = start(chat, "echo first; until [ -e go ]; do sleep 0.02; done; echo second; exit 4")
    eventually(job.output_path.read_text)
    assert chat.call("job_output", job_id=job.pk).result == f"first\nJob {job.pk} is running."
    (folder / "go").touch()
    step = chat.call("job_output", job_id=str(job.pk), wait=True)
    assert step.result == f"second\nJob {job.pk} is finished.\n[exit code: 4]"


def test_long_unread_output_gives_its_head_and_tail(tools):
    job = start(tools, "seq 200000")
    told = tools.call("job_output", job_id=job.pk, wait=True).result
    assert told.startswith("1\n2\n")
    assert "Output truncated" in told
    assert "\n200000\n" in told
    assert f'call read with file_path "output:job-{job.pk}.log" and offset 24001' in told
    assert "\n9000\n" in tools.call("read", file_path=f"output:job-{job.pk}.log", offset=24001).result


def test_a_job_is_listed_and_killed(tools):
    job = start(tools, "sleep 600")
    assert tools.call("job_list").result == f"{job.pk} [running] Serve"
    assert tools.call("job_kill", job_id=job.pk).result == f"Job {job.pk} is stopped."
    assert "had already ended" in tools.call("job_kill", job_id=job.pk).result


def test_another_chats_job_is_out_of_reach(chat, make_chat, owner, folder):
    job, other = start(chat, "echo private"), make_chat(owner, folder)
    for tool in ("job_output", "job_kill"):
        assert other.call(tool, job_id=job.pk).result.startswith(f"Error: This chat has no job {job.pk}.")
