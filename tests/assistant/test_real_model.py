"""The benchmark on a real small model. `pytest -m slow -s` shows its figures."""

import subprocess
from pathlib import Path

import pytest

from tablemill.assistant.settings import ModelServer
from tests.assistant.benchmark import report
from tests.programs import free_port, plain_environment, python_environment

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


@pytest.fixture
def real_model():
    programs, port = python_environment("gguf", "huggingface_hub", "xllamacpp"), free_port()
    command = [programs / "python", Path(__file__).with_name("serve_model.py"), MODEL, programs.parent, str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=plain_environment()) as server:
        try:
            assert any(line.startswith("serving") for line in server.stdout)
            yield ModelServer(f"http://127.0.0.1:{port}/v1", MODEL)
        finally:
            server.kill()


@pytest.mark.slow
def test_a_real_model_gets_some_tasks_right(real_model):
    assert report(real_model)["right_with_retries"] > 0
