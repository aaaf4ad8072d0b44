import secrets
from dataclasses import asdict
from datetime import datetime
from pathlib import PurePosixPath
from typing import Annotated, Any, Self

from fastapi import File, Form, Path, Query, UploadFile
from pydantic import BaseModel, Field, ValidationError

from kgrec import limits
from kgrec.bundle.job_files import JobFiles
from kgrec.bundle.storage import Storage
from kgrec.errors import InvalidInput, first_problem
from kgrec.files.options import ImportOptions
from kgrec.recipes.request import TrainingRequest
from kgrec.store import jobs, versions

from ..inputs import router_for
from ..runtime import RuntimeDep

router = router_for("admin")

Number = Annotated[int, Path(ge=0, lt=2**31)]


class JobReply(BaseModel):
    id: int
    kind: jobs.Kind
    state: jobs.State
    trigger: jobs.Trigger
    request: dict[str, Any]
    stage: str | None = None
    progress: float = Field(default=0, description="Of the stage, from 0 to 1.")
    seconds_left: float | None = Field(default=None, description="In the stage.")
    curves: dict[str, list[tuple[int, float]]] = Field(default={}, description="Steps and values, by name.")
    attempts: int
    result: dict[str, Any]
    error: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def of(cls, job: jobs.Job) -> Self:
        shown = job.progress | ({"seconds_left": None} if job.finished_at else {})
        return cls(
            **asdict(job) | {"progress": 0} | shown | ({"progress": 1} if job.state == "succeeded" else {})
        )


class Jobs(BaseModel):
    jobs: list[JobReply]


class VersionReply(BaseModel):
    version: str
    active: bool
    pruned: bool = Field(description="Its bundle is gone, so it cannot be activated.")
    created_at: datetime
    data_revision: int
    events: int
    settings: dict[str, Any]
    metrics: dict[str, float] = Field(description="On held-out events, before the final refit.")
    timings: dict[str, float] = Field(description="Seconds.")
    notes: list[str]


class Models(BaseModel):
    active: str | None
    held: bool = Field(description="After a rollback: nothing retrains by itself until someone asks.")
    models: list[VersionReply]


@router.post("/admin/retrain", status_code=202)
def retrain(runtime: RuntimeDep, request: TrainingRequest | None = None) -> JobReply:
    """Queue a training whose result becomes active. A like job that is waiting is returned instead."""
    return JobReply.of(jobs.enqueue(runtime.database, "train", (request or TrainingRequest()).model_dump()))


@router.post("/admin/import", status_code=202)
def import_files(
    runtime: RuntimeDep,
    files: Annotated[list[UploadFile], File(alias="file", min_length=1, max_length=limits.UPLOAD_FILES)],
    options: Annotated[str, Form(description="JSON, with the options of `kgrec import`.")] = "{}",
) -> JobReply:
    """Queue an import of the uploaded files, which may be any that `kgrec import` reads."""
    try:
        checked = ImportOptions.model_validate_json(options)
    except ValidationError as error:
        raise InvalidInput(f"options: {first_problem(error)}") from None
    upload, names = f"upload-{secrets.token_hex(8)}", [_plain_name(file.filename) for file in files]
    if len(set(names)) < len(names):
        raise InvalidInput("file: two files have the same name")
    shelf = JobFiles(Storage(runtime.settings), upload)
    for name, file in zip(names, files, strict=True):
        shelf.receive(name, file.file)
    request = {"upload": upload, "files": names, "options": checked.model_dump(mode="json")}
    return JobReply.of(jobs.enqueue(runtime.database, "import", request))


@router.get("/admin/jobs")
def list_jobs(runtime: RuntimeDep, limit: Annotated[int, Query(ge=1, le=limits.K)] = 20) -> Jobs:
    """Newest first."""
    return Jobs(jobs=list(map(JobReply.of, jobs.newest_first(runtime.database, limit))))


@router.get("/admin/jobs/{job_id}")
def get_job(job_id: Number, runtime: RuntimeDep) -> JobReply:
    return JobReply.of(jobs.get(runtime.database, job_id))


@router.delete("/admin/jobs/{job_id}")
def cancel_job(job_id: Number, runtime: RuntimeDep) -> JobReply:
    return JobReply.of(jobs.cancel(runtime.database, job_id))


@router.get("/admin/models")
def list_models(runtime: RuntimeDep) -> Models:
    """Every version, newest first."""
    with runtime.database.connect() as connection:
        active, held = versions.choice(connection)
    models = [
        VersionReply(**asdict(found) | {"version": str(found.version), "pruned": found.checksum is None})
        for found in versions.newest_first(runtime.database)
    ]
    return Models(active=None if active is None else str(active), held=held, models=models)


@router.post("/admin/models/{version}/activate")
def activate_model(version: Number, runtime: RuntimeDep) -> Models:
    """Serve this version. An older one is held until someone activates or asks for another."""
    versions.activate(runtime.database, version)
    return list_models(runtime)


def _plain_name(filename: str | None) -> str:
    """The reader goes by a file's name, which must not lead out of the upload's folder."""
    name = PurePosixPath((filename or "").replace("\\", "/")).name
    return "".join(c if c.isalnum() or c in "._- " else "_" for c in name)[-60:].lstrip(". ") or "upload"
