"""SQLAlchemy on aiosqlite: a query that a cancel scope stops leaves a task that never ends."""

import asyncio
import sys
import tempfile

import anyio
from sqlalchemy import text
from sqlalchemy.ext.asyncio import create_async_engine

SLOW = """with recursive n(i) as (select 1 union all select i + 1 from n where i < 1000000)
select count(*) from n"""


async def main(folder):
    engine = create_async_engine(f"sqlite+aiosqlite:///{folder}/example.db")
    async with engine.connect() as db:
        await db.execute(text("select 1"))
    with anyio.move_on_after(0.02):
        async with engine.connect() as db:
            await db.execute(text(SLOW))
    await engine.dispose()
    await asyncio.sleep(3)
    left = asyncio.all_tasks() - {asyncio.current_task()}
    print("Pending 3 s after dispose():", [task.get_coro().__qualname__ for task in left])
    return bool(left)


with tempfile.TemporaryDirectory() as folder:
    sys.exit(int(asyncio.run(main(folder))))
