import secrets
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Annotated, Any, cast

from fastapi import File, Form, Path, Query, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from kgrec.bundle.job_files import JobFiles
from kgrec.bundle.storage import Storage
from kgrec.errors import InvalidInput, first_problem
from kgrec.files.options import ImportOptions
from kgrec.schema import limits
from kgrec.schema.recipes.request import TrainingRequest
from kgrec.schema.replies import Job, Jobs, Models, Sources
from kgrec.schema.requests import JobsQuery
from kgrec.service.http.inputs import router_for
from kgrec.service.serving.deadline import within
from kgrec.service.serving.runtime import RuntimeDep
from kgrec.store import jobs, sources, versions

router = router_for("admin")

Number = Annotated[int, Path(ge=0, lt=2**31)]
NOT_STARTED: dict[str, Any] = {"stage": None, "progress": 0, "seconds_left": None, "curves": {}}


@router.post("/admin/retrain", status_code=202)
def retrain(runtime: RuntimeDep, request: TrainingRequest | None = None) -> Job:
    """Queue a training whose result becomes active. A like job that is waiting is returned instead."""
    return _shown(jobs.enqueue(runtime.database, "train", (request or TrainingRequest()).model_dump()))


@router.post("/admin/import", status_code=202)
async def import_files(
    runtime: RuntimeDep,
    files: Annotated[list[UploadFile], File(alias="file", min_length=1, max_length=limits.UPLOAD_FILES)],
    options: Annotated[str, Form(description="JSON, with the options of `kgrec import`.")] = "{}",
) -> Job:
    """Queue an import of the uploaded files, which may be any that `kgrec import` reads."""
    try:
        checked = ImportOptions.model_validate_json(options)
    except ValidationError as error:
        raise InvalidInput(f"options: {first_problem(error)}") from None
    upload, names = f"upload-{secrets.token_hex(8)}", [_plain_name(file.filename) for file in files]
    if len(set(names)) < len(names):
        raise InvalidInput("file: two files have the same name")
    storage = await within(limits.READ_SECONDS, run_in_threadpool(Storage, runtime.settings))
    shelf = JobFiles(storage, upload)
    for name, file in zip(names, files, strict=True):
        await run_in_threadpool(shelf.receive, name, file.file)
    request = {"upload": upload, "files": names, "options": checked.model_dump(mode="json")}
    return _shown(await runtime.writer.run(jobs.enqueue, "import", request))


@router.get("/admin/sources")
def list_sources(runtime: RuntimeDep) -> Sources:
    """List the imports that the worker repeats. They are declared only with `kgrec sources add`."""
    declared: list[Any] = [
        _fields_of(source) | {"location": source.shown, "state": source.state}
        for source in sources.every(runtime.database)
    ]
    return Sources(sources=declared)


@router.get("/admin/jobs")
def list_jobs(query: Annotated[JobsQuery, Query()], runtime: RuntimeDep) -> Jobs:
    """List the jobs, newest first."""
    return Jobs(jobs=list(map(_shown, jobs.newest_first(runtime.database, query.limit))))


@router.get("/admin/jobs/{job_id}")
def get_job(job_id: Number, runtime: RuntimeDep) -> Job:
    return _shown(jobs.get(runtime.database, job_id))


@router.delete("/admin/jobs/{job_id}")
def cancel_job(job_id: Number, runtime: RuntimeDep) -> Job:
    return _shown(jobs.cancel(runtime.database, job_id))


@router.get("/admin/models")
def list_models(runtime: RuntimeDep) -> Models:
    """List every version, newest first."""
    with runtime.database.connect() as connection:
        active, held = versions.choice(connection)
    models: list[Any] = [
        _fields_of(found) | {"version": str(found.version), "pruned": found.checksum is None}
        for found in versions.newest_first(runtime.database)
    ]
    return Models(active=None if active is None else str(active), held=held, models=models)


@router.post("/admin/models/{version}/activate")
def activate_model(version: Number, runtime: RuntimeDep) -> Models:
    """Serve this version. An older one is held until someone activates or asks for another."""
    versions.activate(runtime.database, Storage(runtime.settings), version)
    return list_models(runtime)


def _shown(job: jobs.Job) -> Job:
    progress = NOT_STARTED | job.progress
    if job.finished_at:
        progress["seconds_left"] = None
    if job.state == "succeeded":
        progress["progress"] = 1
    return cast(Job, _fields_of(job) | progress)


def _fields_of(record: jobs.Job | sources.Source | versions.Version) -> dict[str, Any]:
    """Return its fields, with times in ISO 8601. FastAPI drops the fields that the route's type lacks."""
    return {
        name: to_jsonable_python(datetime.fromtimestamp(value, UTC))
        if name.endswith("_at") and value
        else value
        for name, value in asdict(record).items()
    }


def _plain_name(filename: str | None) -> str:
    """The reader goes by a file's name, which must not lead out of the upload's folder."""
    name = PurePosixPath((filename or "").replace("\\", "/")).name
    return "".join(c if c.isalnum() or c in "._- " else "_" for c in name)[-60:].lstrip(". ") or "upload"
