"""Retraining, with real Prefect, Dask and MLflow servers on loopback."""

import json
import os
import signal

import httpx
import pandas as pd
import pytest

from leafscout.lifecycle.demo import write_demo
from tests.making import free_port, leafscout, run, started, wait_for, workspace

pytestmark = pytest.mark.slow
RETRAIN = "python", "flows/retrain.py"


def decisions(root):
    return [json.loads(line) for line in (root / ".leafscout" / "decisions.jsonl").read_text().splitlines()]


def model_in_use(root, unseen):
    return leafscout(root, "diagnose", unseen, "--out", root.parent / "out", "--no-report").split("Model: ")[1]


def test_a_season_of_retraining(tmp_path, unseen):
    gate = "promotion={gate_share: 0.5, min_diseased: 4, min_healthy: 2, max_f1_loss: 0.15}"
    root = workspace(tmp_path, "season", "methods=[patches]", "validation.scheme=k_fold", "validation.folds=2", gate)
    run(root, "dvc", "remote", "add", "--default", "store", tmp_path / "store")
    port = free_port()

    def states():
        runs = httpx.post(f"http://127.0.0.1:{port}/api/flow_runs/filter", json={"sort": "START_TIME_ASC"}).json()
        return [one["state_type"] for one in runs if one["deployment_id"] and one["end_time"]]

    # A schedule fires, takes in a batch and makes the first champion; the next tick does nothing.
    write_demo(root / "data" / "inbox" / "june", each=4, seed=2, fields=["north"])
    with started(root, *RETRAIN, "--cron", "* * * * *", "--timezone", "Asia/Tokyo", "--port", port) as server:
        wait_for(lambda: server.poll() or len(states()) >= 2, 400)
        assert states()[:2] == ["COMPLETED", "COMPLETED"]
        notes = httpx.post(f"http://127.0.0.1:{port}/api/artifacts/filter", json={}).text
        assert all(text in notes for text in ("Took in june: 12 photos", "6 new photos joined", "nothing to do"))
        api = f"http://127.0.0.1:{port}/api/flows/filter"
        pages = [{"Origin": f"http://127.0.0.1:{port}"}, {"Origin": "https://site.invalid"}, {"Host": "site.invalid"}]
        assert [httpx.post(api, headers=page).status_code for page in pages] == [200, 403, 403]
        server.terminate()
        server.wait(60)
        with pytest.raises(httpx.ConnectError):
            states()
    assert [entry["promoted"] for entry in decisions(root)] == [True]
    assert "up to date" in run(root, "dvc", "status")
    assert "in sync" in run(root, "dvc", "status", "--cloud")
    assert not run(root, "git", "status", "--porcelain")

    # Shuffled labels are added, and the run is killed once DVC has begun to replace its outputs.
    table = pd.read_csv(root / "data" / "raw" / "photos.csv").query("split != 'gate'")
    table = table.assign(**{key: f"{root}/data/raw/" + table[key] for key in ("photo", "annotation")})
    shuffled = table[["label", "annotation"]].sample(frac=1, random_state=0).assign(photo=table.photo.to_numpy())
    shuffled.to_csv(tmp_path / "shuffled.csv", index=False)
    leafscout(root, "add", tmp_path / "shuffled.csv")
    shards = (root / "data" / "patches" / "index.json").read_text()
    with started(root, *RETRAIN):
        wait_for(lambda: (root / "data" / "patches" / "index.json").read_text() != shards)
    assert model_in_use(root, unseen).startswith("champion (version 1)")

    # The next run recovers, and refuses the challenger.
    assert "Version 2 is not promoted" in run(root, *RETRAIN)
    assert model_in_use(root, unseen).startswith("champion (version 1)")
    assert "the data differs" in leafscout(root, "compare", "champion", "challenger")
    assert "leafscout promote 1" in leafscout(root, "promote", "2")
    assert model_in_use(root, unseen).startswith("champion (version 2)")
    leafscout(root, "promote", "1")

    (root / "data" / "inbox" / "empty").mkdir()
    output = run(root, *RETRAIN)
    assert "Left empty in the inbox" in output
    assert "nothing to do" in output

    # An experiment logs to the same store, and promotes nothing.
    identity = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    run(root, "dvc", "exp", "run", "--temp", "--name", "strict", "-S", "patches.threshold=0.9", **identity)
    assert "patches.threshold" in leafscout(root, "compare", "2", "strict")
    run(root, "dvc", "exp", "apply", "strict", **identity)
    assert "holds patches.threshold=0.9, as the experiment strict does" in run(root, *RETRAIN, status=1)
    assert model_in_use(root, unseen).startswith("champion (version 1)")


def test_dask_with_a_worker_killed_gives_the_scores_of_dvc_repro_on_remote_servers(tmp_path, unseen):
    from distributed import Client

    plain, root = (workspace(tmp_path, name, "methods=[patches, classifier]") for name in ("plain", "cluster"))
    run(plain, "dvc", "repro", "evaluate")
    (servers := tmp_path / "servers").mkdir()
    dask, prefect, mlflow = free_port(), free_port(), free_port()
    remote = {
        "LEAFSCOUT_DASK": f"tcp://127.0.0.1:{dask}",
        "PREFECT_API_URL": f"http://127.0.0.1:{prefect}/api",
        "MLFLOW_TRACKING_URI": f"http://127.0.0.1:{mlflow}",
        "PREFECT_HOME": str(servers),
    }
    worker = "dask", "worker", remote["LEAFSCOUT_DASK"], "--host", "127.0.0.1", "--nthreads", "1", "--no-dashboard"
    with (
        started(
            servers,
            "dask",
            "scheduler",
            "--host",
            "127.0.0.1",
            "--port",
            dask,
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ),
        started(servers, *worker, "--dashboard-address", "127.0.0.1:0", **remote) as victim,
        started(servers, *worker, "--dashboard-address", "127.0.0.1:0", **remote),
        started(servers, "prefect", "server", "start", "--host", "127.0.0.1", "--port", prefect, "--no-ui", **remote),
        started(
            servers, "mlflow", "server", "--port", mlflow, "--workers", "1", MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"
        ),
    ):
        for url in (remote["PREFECT_API_URL"], remote["MLFLOW_TRACKING_URI"]):
            wait_for(lambda url=url: httpx.get(f"{url}/health").is_success)
        with Client(remote["LEAFSCOUT_DASK"]) as client:
            client.wait_for_workers(2, 60)
        with started(root, *RETRAIN, **remote) as flow:
            wait_for(lambda: flow.poll() or list(root.glob(".leafscout/jobs/fit_patches/*/result.pickle")))
            os.killpg(victim.pid, signal.SIGKILL)
            assert len(list(root.glob(".leafscout/jobs/fit_patches/*/result.pickle"))) < 12
            assert flow.wait(400) == 0
        assert (root / "reports" / "metrics.json").read_text() == (plain / "reports" / "metrics.json").read_text()
        assert not (root / "mlflow.db").exists()
        script = (
            "import sys, mlflow, pandas; photos = pandas.DataFrame({'photo': [open(sys.argv[1], 'rb').read()]}); "
            "print('said', mlflow.pyfunc.load_model('models:/leafscout@champion').predict(photos).diagnosis[0])"
        )
        assert "said rust" in run(servers, "python", "-c", script, unseen / "north/rust/1_0.jpg", **remote)

        # A deployment reaches a work pool, and a failure shows as one.
        run(root, "prefect", "work-pool", "create", "station", "--type", "process", **remote)
        run(root, *RETRAIN, "--cron", "0 2 * * *", "--timezone", "America/Lima", "--pool", "station", **remote)
        (deployment,) = httpx.post(f"{remote['PREFECT_API_URL']}/deployments/filter", json={}).json()
        assert (deployment["work_pool_name"], deployment["schedules"][0]["schedule"]["timezone"]) == (
            "station",
            "America/Lima",
        )
        with (root / "params.yaml").open("a") as stream:
            stream.write("oops: 1\n")
        run(root, "prefect", "deployment", "run", "retrain/cluster", **remote)
        run(servers, "prefect", "worker", "start", "--pool", "station", "--run-once", **remote)
        runs = httpx.post(f"{remote['PREFECT_API_URL']}/flow_runs/filter", json={}).json()
        assert ["oops: unknown key" in one["state"]["message"] for one in runs if one["state_type"] == "FAILED"] == [
            True
        ]
