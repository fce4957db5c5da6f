import pytest

from tests.support.tiny_release import tiny_release


@pytest.fixture
def subject(tmp_path):
    return tiny_release(tmp_path.resolve() / "release")
