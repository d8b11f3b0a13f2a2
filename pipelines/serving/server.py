"""Predictions over HTTP, on loopback. Requests that arrive together share a batch."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from ledger.errors import SeamsError
from ledger.workspace import Workspace
from pipelines.serving.predicting import Predictor

MAX_BYTES = 8 * 2**20
MAX_ROWS = 1024

Rows = list[dict[str, Any]]


class Batcher:
    """Runs the model on one thread. Whatever queues up meanwhile goes into the next batch."""

    def __init__(self, run: Callable[[Rows], Rows]) -> None:
        self._run = run
        self._waiting: asyncio.Queue[tuple[Rows, asyncio.Future[Rows]]] = asyncio.Queue()

    async def submit(self, rows: Rows) -> Rows:
        answer = asyncio.get_running_loop().create_future()
        self._waiting.put_nowait((rows, answer))
        return await asyncio.shield(answer)

    async def work(self) -> None:
        while True:
            batch = [await self._waiting.get()]
            while not self._waiting.empty() and sum(len(rows) for rows, _ in batch) < MAX_ROWS:
                batch.append(self._waiting.get_nowait())
            try:
                results = iter(await asyncio.to_thread(self._run, [row for rows, _ in batch for row in rows]))
            except Exception as error:  # One failed batch must not stop the server.
                for _, answer in batch:
                    answer.set_exception(error)
            else:
                for rows, answer in batch:
                    answer.set_result([next(results) for _ in rows])


def make_app(predictor: Predictor, max_bytes: int, max_rows: int) -> Starlette:
    batcher = Batcher(predictor)

    async def predict(request: Request) -> JSONResponse:
        rows = await _rows_of(request, max_bytes)
        if len(rows) > max_rows:
            raise HTTPException(413, f"The request has {len(rows):,} rows; the limit is {max_rows:,}.")
        try:
            parsed = [predictor.parse(row, number) for number, row in enumerate(rows, 1)]
        except SeamsError as error:
            raise HTTPException(400, str(error)) from None
        return JSONResponse(
            {"checkpoint": predictor.checkpoint.id, "predictions": await batcher.submit(parsed)}
        )

    async def health(request: Request) -> JSONResponse:
        return JSONResponse(
            {"checkpoint": predictor.checkpoint.id, "max_bytes": max_bytes, "max_rows": max_rows}
        )

    async def refuse(request: Request, error: Any) -> JSONResponse:
        return JSONResponse({"error": error.detail}, error.status_code)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        worker = asyncio.create_task(batcher.work())
        yield
        worker.cancel()

    return Starlette(
        routes=[Route("/predict", predict, methods=["POST"]), Route("/health", health)],
        # A web page could otherwise reach this server through a name that it points at loopback.
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])],
        exception_handlers={HTTPException: refuse},
        lifespan=lifespan,
    )


def serve(
    workspace: Workspace,
    *,
    checkpoint: str | None = None,
    port: int = 8600,
    max_bytes: int = MAX_BYTES,
    max_rows: int = MAX_ROWS,
    ready: Callable[[str], None] = print,
) -> None:
    """Answer `POST /predict` until interrupted. `ready` is given the address. Port 0 takes a free one."""
    app = make_app(Predictor(workspace, checkpoint), max_bytes, max_rows)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise SeamsError(
            f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
        ) from error
    with listener:
        ready(f"http://127.0.0.1:{listener.getsockname()[1]}")
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


async def _rows_of(request: Request, max_bytes: int) -> list[Any]:
    body, size = bytearray(), 0
    async for chunk in request.stream():
        size += len(chunk)
        if size <= max_bytes:
            body += chunk
        elif size > 8 * max_bytes:  # Up to here the rest is read and dropped, so that the client hears why.
            break
    if size > max_bytes:
        raise HTTPException(413, f"The request is larger than the limit of {max_bytes:,} bytes.")
    try:
        data = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"The body is not JSON: {error}.") from None
    rows = data.get("rows", [data]) if isinstance(data, dict) else data
    if not isinstance(rows, list):
        raise HTTPException(400, 'Send {"rows": [{"prompt": ..., "response": ...}]}.')
    return rows
