"""Jobs that keep running on a server, and a look at them."""

from harness import counter, job, wait_until

STREAMING = "job.mode = STREAMING, checkpoint.interval = 200"
PACED = STREAMING + ", read_limit.rows_per_second = 200"
ENDLESS = job(counter(10**9, "plugin_output = ids"), env=PACED)


def await_job(server, job_id, condition):
    """Its details, once they meet the condition."""
    seen = {}

    def is_met():
        seen.update(server.call("GET", f"/jobs/{job_id}"))
        assert seen["status"] != "FAILED", seen["failure"]
        return condition(seen)

    wait_until(is_met)
    return seen


def running(server, text, **parameters):
    job_id = server.submit(text, **parameters)
    await_job(server, job_id, lambda own: own["status"] == "RUNNING")
    return job_id


def polled(web, rows, fields, options=""):
    """A source that gives the same rows again and again."""
    web.answer = lambda _: rows
    return web.block(f"poll_interval_millis = 20, schema {{ fields {{ {fields} }} }}\n{options}")
