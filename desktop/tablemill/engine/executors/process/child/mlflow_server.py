"""Serves MLflow's page to the browser that has the token.

MLflow has no token of its own, and whoever can register a model can have a transformation run its code.
"""

import os
import secrets
import sys
from importlib import import_module
from typing import Any

from tablemill.engine.executors.process.child import environment, protocol

_ASSISTANT = "/ajax-api/3.0/mlflow/assistant"  # it looks for language models as soon as the page opens


def main(host: str, port: int, token: str) -> None:
    environment.prepare()
    import uvicorn
    from starlette.requests import HTTPConnection
    from starlette.responses import PlainTextResponse, RedirectResponse, Response

    mlflow = import_module("mlflow.server.fastapi_app").app
    cookie = f"tablemill-mlflow-{port}"  # a browser shares cookies between ports

    def is_token(text: str) -> bool:
        return secrets.compare_digest(text.encode(), token.encode())

    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        request = HTTPConnection(scope)
        answer: Response
        if is_token(request.query_params.get("token", "")):
            answer = RedirectResponse("/")  # the browser keeps the part after the #
            answer.set_cookie(cookie, token, httponly=True)
        elif scope["path"].startswith(_ASSISTANT):
            answer = PlainTextResponse("MLflow's assistant is off.", 403)
        elif is_token(request.cookies.get(cookie, "")):
            answer = mlflow
        else:
            answer = PlainTextResponse("Open this page from a job in Tablemill.", 403)
        await answer(scope, receive, send)

    # MLflow's own start-up would tidy up after its other servers, down to their Docker containers.
    uvicorn.run(guarded, host=host, port=port, lifespan="off", ws="none", log_level="warning")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), os.environ.pop(protocol.TOKEN_VARIABLE))
