import psycopg
import pytest
from psycopg.pq import TransactionStatus

pytestmark = pytest.mark.anyio

WAYS = ["cancel", "scope", "twice"]


@pytest.fixture
def url(postgres_url):
    with psycopg.connect(postgres_url) as connection:
        connection.execute("drop table if exists accounts")
        connection.execute("create table accounts as select 5 as a, 5 as b")
    return postgres_url


@pytest.fixture
async def connection(url):
    connection = await psycopg.AsyncConnection.connect(url, autocommit=True)
    yield connection
    await connection.close()


async def test_query(cancel_anywhere, connection):
    async with cancel_anywhere(by=WAYS):
        await connection.execute("select 1, pg_sleep(0.01)")
    if not connection.closed:
        assert await (await connection.execute("select 2")).fetchone() == (2,)


async def test_transaction(cancel_anywhere, connection):
    async with cancel_anywhere(by=WAYS), connection.transaction():
        await connection.execute("update accounts set a = a - 1")
        await connection.execute("update accounts set b = b + 1")
    assert connection.closed or connection.info.transaction_status == TransactionStatus.IDLE


def test_sync_transaction(cancel_anywhere, url):
    connection = psycopg.connect(url, autocommit=True)
    try:
        with cancel_anywhere(), connection.transaction():
            connection.execute("update accounts set a = a - 1")
            connection.execute("update accounts set b = b + 1")
        assert connection.info.transaction_status == TransactionStatus.IDLE
    finally:
        connection.close()
