import pytest

from tests.support.files import BROKEN, CART, MENDED, git, write


@pytest.fixture
def repo(shop):
    """A clean commit on main, apart from one old error in legacy.py."""
    write(shop, {"shop/cart.py": CART.replace(BROKEN, MENDED), "legacy.py": 'OLD: int = "old"\n'})
    git(shop, "init", "-q", "-b", "main")
    git(shop, "config", "user.name", "Test")
    git(shop, "config", "user.email", "test@example.com")
    git(shop, "add", ".")
    git(shop, "commit", "-qm", "Start")
    return shop
