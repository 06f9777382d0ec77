import pytest
from servers import MissingProgram, postgres_server, redis_server


@pytest.fixture
def anyio_backend():
    return "asyncio"


def serve(server):
    try:
        with server() as url:
            yield url
    except MissingProgram as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def redis_url():
    yield from serve(redis_server)


@pytest.fixture(scope="session")
def postgres_url():
    yield from serve(postgres_server)
