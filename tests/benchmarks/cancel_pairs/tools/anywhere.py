"""Run the case under cancel_anywhere. pytest is given this file by its path."""

import pytest
from tools.chosen import PAIR, set_up

if PAIR.sync:

    def test_case(cancel_anywhere):
        with set_up() as case:
            with cancel_anywhere():
                case.operation()
            case.check()

else:

    @pytest.mark.asyncio
    async def test_case(cancel_anywhere):
        async with set_up() as case:
            async with cancel_anywhere(by="scope" if PAIR.scope else "cancel"):
                await case.operation()
            if case.check:
                await case.check()
