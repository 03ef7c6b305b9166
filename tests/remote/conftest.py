import pytest

from tests.remote.places import EVERYWHERE, SERVERS, place_of


@pytest.fixture(params=EVERYWHERE)
def place(request, project):
    return place_of(request, project, request.param)


@pytest.fixture(params=SERVERS)
def server(request, project):
    return place_of(request, project, request.param)


@pytest.fixture
def pg(request, project):
    return place_of(request, project, "postgresql")


@pytest.fixture
def maria(request, project):
    return place_of(request, project, "mariadb")
