import pytest

from tests.fakes.shops import running_sites


@pytest.fixture(scope="module")
def visitor():
    with running_sites() as visitor:
        yield visitor
