from msgspec.structs import replace
from PySide6.QtGui import QDesktopServices

from tablemill.model.jobs import Status
from tablemill.model.tracking import TrackedRun
from tablemill.project.history import History
from tablemill.project.jobs import JobRecords
from tests.support import create


def test_a_job_shows_its_metrics_and_says_why_the_page_cannot_open(farm, start_window, monkeypatch):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    records = JobRecords(History(farm.private_folder), farm._scratch)
    job = records.start(create(farm, "SELECT 1"), 1, lambda: 0)
    run = TrackedRun("id", 0, "first", {"depth": "<b>3</b>"}, {"loss": None, "r2": 0.25})
    records.save(replace(job, status=Status.SUCCESS, tracked_runs=(run,)))
    analyst = start_window(farm.path)
    analyst.choose("All jobs")
    rows = analyst.find("Metrics and parameters")
    shown = [[rows.topLevelItem(at).text(n).strip() for n in range(4)] for at in range(rows.topLevelItemCount())]
    assert shown == [
        ["first", "Metric", "loss", "NaN"],
        ["", "Metric", "r2", "0.25"],
        ["", "Parameter", "depth", "<b>3</b>"],
    ]
    analyst.click("Open in MLflow")
    assert analyst.sees("MLflow store is gone")
    (farm.private_folder / "mlflow").mkdir()
    (farm.private_folder / "mlflow/mlflow.db").touch()
    analyst.click("Open in MLflow")
    assert analyst.sees("Add mlflow on a transformation's Packages card")
    assert opened == []
